//! The text that is searched for, in all the ways in which it can be written.

use std::collections::BTreeSet;
use std::ops::Range;
use std::str::FromStr;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use regex::{Regex, bytes};

const MOST_CHARACTERS: usize = 1000;
/// The escapes that could stand for a plain character, or start a colour within a word.
const ESCAPE_IN_A_WORD: &str = r"\\/|\\u(?:001[bB]|00[^01]|0[^0]|[^0])";
/// What may stand between two words: white space, a shell's continued line, or a list's comma.
const BETWEEN_WORDS: &str = r#"(?:\s|\\\r?\n|["']\s*,\s*["'])+"#;

/// A literal text, which matches in any letter case, with accents composed or apart, and with any
/// white space between its words.
#[derive(Debug, Clone)]
pub struct TextPattern {
    decoded: Regex,
    /// A quick test on raw JSON. If `decoded` is found in a value, one of these matches that
    /// value's JSON.
    encoded: [bytes::Regex; 2],
}

/// A text cannot be searched for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected 1 to {MOST_CHARACTERS} characters")]
pub struct InvalidText;

impl FromStr for TextPattern {
    type Err = InvalidText;

    fn from_str(text: &str) -> Result<Self, InvalidText> {
        if !(1..=MOST_CHARACTERS).contains(&text.chars().count()) {
            return Err(InvalidText);
        }
        let forms = BTreeSet::from([
            ComposingNormalizerBorrowed::new_nfc().normalize(text).into_owned(),
            DecomposingNormalizerBorrowed::new_nfd().normalize(text).into_owned(),
            text.to_owned(),
        ]);
        let any_of = |part: fn(&str) -> &str| {
            let patterns = Vec::from_iter(forms.iter().map(|form| in_any_case(part(form))));
            format!("(?i){}", patterns.join("|"))
        };
        let compile = || {
            let word = bytes::Regex::new(&any_of(longest_unescaped_word))?;
            let encoded = [word, bytes::Regex::new(ESCAPE_IN_A_WORD)?];
            Ok(Self { decoded: Regex::new(&any_of(|whole| whole))?, encoded })
        };
        compile().map_err(|_: regex::Error| InvalidText)
    }
}

impl TextPattern {
    pub(super) fn find(&self, text: &str) -> Option<Range<usize>> {
        self.decoded.find(text).map(|found| found.range())
    }

    pub(super) fn may_be_in_json(&self, json: &[u8]) -> bool {
        self.encoded.iter().any(|pattern| pattern.is_match(json))
    }
}

fn longest_unescaped_word(text: &str) -> &str {
    let parts = text.split(|it: char| it < ' ' || it.is_whitespace() || it == '"' || it == '\\');
    parts.max_by_key(|part| part.len()).unwrap_or_default()
}

/// `(?i)` pairs single letters. This adds German's `ß` and `SS`, and Turkish's two kinds of `i`.
fn in_any_case(text: &str) -> String {
    let letter = |letter: char| match letter {
        'ß' | 'ẞ' => "ss".to_owned(),
        'S' => "s".to_owned(),
        'i' | 'I' | 'İ' | 'ı' => "[iİı]".to_owned(),
        _ if letter.is_whitespace() => BETWEEN_WORDS.to_owned(),
        _ => regex::escape(letter.encode_utf8(&mut [0; 4])),
    };
    let mut letters = Vec::from_iter(text.chars().map(letter));
    letters.dedup_by(|one, next| one == next && one == BETWEEN_WORDS);
    letters.concat().replace("ss", "(?:ss|ß)")
}
