//! Tells text that people wrote from text that a machine drew.
//!
//! Nothing is masked for looking random alone. These tests only settle what a rule has found.

use crate::english::{rare_pairs, reads_as_name};
use crate::lines::in_name;

/// A longer run of letters is no word, though it can be a passphrase.
const MAX_WORD_BYTES: usize = 20;

/// The [`words`] of a text, last first.
#[inline]
pub(crate) fn words_backwards(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[..=rest.iter().rposition(u8::is_ascii_alphabetic)?];
        let start_of = |class: fn(&u8) -> bool| rest.iter().rposition(|byte| !class(byte));
        let start = match start_of(u8::is_ascii_lowercase) {
            Some(at) if at + 1 == rest.len() => start_of(u8::is_ascii_uppercase).map(|at| at + 1),
            Some(at) => Some(at + usize::from(!rest[at].is_ascii_uppercase())),
            None => None,
        };
        rest.split_off(start.unwrap_or(0)..)
    })
}

/// The last of the [`words`] of a text, or nothing.
pub(crate) fn last_word(text: &[u8]) -> &[u8] {
    words_backwards(text).next().unwrap_or_default()
}

/// The runs of letters in a text, split at changes of case: `AWSSecret_key2` has three.
#[inline]
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let upper = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let lower = rest[upper..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let length = if upper > 1 && lower > 0 { upper - 1 } else { upper + lower };
        rest.split_off(..length)
    })
}

/// Whether a text reads as words, like `task-runner-v2` or `getUserName`.
pub(crate) fn is_wordy(text: &[u8]) -> bool {
    let mixed_case = has(text, u8::is_ascii_lowercase) && has(text, u8::is_ascii_uppercase);
    let is_plain_part = |part: &[u8]| {
        part.len() <= 12
            && (part.iter().all(u8::is_ascii_lowercase) || part.iter().all(u8::is_ascii_uppercase))
    };
    let (mut letters, mut readable, mut switches) = (0, 0, 0);
    for part in text.split(|byte| !byte.is_ascii_alphanumeric()) {
        let pairs = part.array_windows();
        switches += pairs.filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit()).count();
        for word in words(part) {
            letters += word.len();
            let shouted = mixed_case && word.last().is_some_and(u8::is_ascii_uppercase);
            if is_plain_part(part) || (!shouted && is_pronounceable(word)) {
                readable += word.len();
            }
        }
    }
    readable * 3 >= letters * 2 && letters > 0 && switches <= 2 + text.len() / 16
}

/// Whether every part of a text is a word or a number. One random text in a thousand is
/// [wordy](is_wordy), so this stricter test is used where a mistake would leak a key.
pub(crate) fn is_all_words(text: &[u8]) -> bool {
    let is_words = |part: &[u8]| {
        let letters =
            &part[..part.iter().rposition(u8::is_ascii_alphabetic).map_or(0, |at| at + 1)];
        let is_plain = letters.len() <= 12 && words(letters).count() <= 1;
        let is_camel =
            || words(letters).all(|word| is_pronounceable(word) && word[1].is_ascii_lowercase());
        // Before a long number, letters that no one could say are no word.
        let is_drawn = || {
            part.len() >= letters.len() + 6
                && letters.len() >= 6
                && rare_pairs(letters) * 3 > letters.len()
        };
        part.len() <= 3
            || (!has(letters, u8::is_ascii_digit) && (is_plain || is_camel()) && !is_drawn())
    };
    is_wordy(text) && text.split(|byte| !byte.is_ascii_alphanumeric()).all(is_words)
}

fn is_pronounceable(word: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    (3..=MAX_WORD_BYTES).contains(&word.len())
        && has(word, is_vowel)
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

/// Whether a text could have been drawn at random: no spaces, and no words.
pub(crate) fn is_random(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_graphic) && has(text, u8::is_ascii_alphabetic) && !is_wordy(text)
}

/// The words of at least `least` letters in a text that could be English.
fn english_words(text: &[u8], least: usize) -> impl Iterator<Item = &[u8]> {
    words(text)
        .filter(move |word| word.len() >= least && rare_pairs(word) == 0 && is_pronounceable(word))
}

/// Whether a text is a name in code, like `JKBigInteger`, `auth.PBKDF2SHA1PasswordHasher` or
/// `TLS_KRB5_WITH_RC4_128_MD5`.
pub(crate) fn is_identifier(text: &[u8]) -> bool {
    let is_one_word = || text.len() <= MAX_WORD_BYTES && !has(text, u8::is_ascii_digit);
    let has_words = || words(text).nth(1).is_some() || is_one_word();
    text.iter().all(in_name)
        && (is_snake_case(text) || names_algorithm(text) || (has_words() && reads_as_name(text)))
}

/// `mlkem768x25519-sha256` or `Curve25519DH`
pub(crate) fn names_algorithm(text: &[u8]) -> bool {
    const MARKS: [&[u8]; 6] = [b"sha256", b"sha384", b"sha512", b"x25519", b"e25519", b"nistp"];
    let is_marked = |mark: &[u8]| text.windows(mark.len()).any(|it| it.eq_ignore_ascii_case(mark));
    text.split(|byte| !byte.is_ascii_alphanumeric()).all(|part| part.len() < 16)
        && MARKS.into_iter().any(is_marked)
}

/// Four or more short parts in one case, with `_` between them. Keys in groups have a `-`.
pub(crate) fn is_snake_case(text: &[u8]) -> bool {
    let parts = || text.split(|byte| *byte == b'_');
    parts().count() > 3
        && parts().all(|part| {
            (1..=10).contains(&part.len())
                || (part.len() <= 14 && part.iter().all(u8::is_ascii_lowercase))
        })
        && !(has(text, u8::is_ascii_lowercase) && has(text, u8::is_ascii_uppercase))
}

/// Whether a text is hex with a letter in it, perhaps in groups, as hashes and UUIDs are.
pub(crate) fn is_hex(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
        && has(text, u8::is_ascii_alphabetic)
}

pub(crate) fn is_uuid(text: &[u8]) -> bool {
    text.len() == 36
        && text.split(|byte| *byte == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
        && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}

/// Whether a machine surely drew a text: it is hex, or keeps changing between kinds of character.
pub(crate) fn is_generated(text: &[u8]) -> bool {
    let class = |byte: &u8| {
        u8::from(byte.is_ascii_lowercase())
            + 2 * u8::from(byte.is_ascii_uppercase())
            + 3 * u8::from(byte.is_ascii_digit())
    };
    // A capital before a small letter only starts a word.
    let changes = text
        .array_windows()
        .filter(|[a, b]| {
            !matches!((class(a), class(b)), (0, _) | (_, 0) | (2, 1)) && class(a) != class(b)
        })
        .count();
    let is_long_mix = |part: &[u8]| {
        part.len() >= 20 && count_digits(part) > 4 && has(part, u8::is_ascii_alphabetic)
    };
    let is_varied = changes * 8 >= text.len().max(16)
        || text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_long_mix);
    let long_words = words(text)
        .filter(|word| word.len() >= 5 && word[1].is_ascii_lowercase() && is_pronounceable(word));
    let is_english = || {
        english_words(text, 5).map(<[u8]>::len).sum::<usize>() * 3 >= text.len().max(18)
            || is_spelt_out(text)
            || changes * 4 < text.len()
                && long_words.map(<[u8]>::len).sum::<usize>() * 3 >= text.len() * 2
    };
    (is_hex(text) && has(text, u8::is_ascii_digit))
        || (is_varied && !is_english() && !is_identifier(text) && !is_all_words(text))
}

/// Letters of both cases and digits, which hashes and most ids are not written in.
pub(crate) fn is_mixed(text: &[u8]) -> bool {
    [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase]
        .iter()
        .all(|class| has(text, class))
}

/// Whether a text has many kinds of sign, with brackets that do not pair up as those of code do.
pub(crate) fn is_jumble(text: &[u8]) -> bool {
    let kinds = b"!#$%&*+<>?@^|~".iter().filter(|sign| text.contains(sign)).count();
    let mut open = Vec::new();
    let is_unpaired = |byte: &u8| match byte {
        b'(' | b'[' | b'{' => {
            open.push(*byte);
            false
        }
        b')' => open.pop().is_some_and(|last| last != b'('),
        b']' | b'}' => open.pop().is_some_and(|last| last != byte - 2),
        _ => false,
    };
    kinds > 2 && !has(text, |byte| b" \\".contains(byte)) && text.iter().any(is_unpaired)
}

/// A name without the `$1` by which a bundler tells it from another.
pub(crate) fn without_number(name: &[u8]) -> &[u8] {
    match name {
        [name @ .., b'$', b'0'..=b'9'] => name,
        _ => name,
    }
}

pub(crate) fn count_digits(text: &[u8]) -> usize {
    text.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// Whether a text is letters alone, most of them in three or more capitalised words.
fn is_spelt_out(text: &[u8]) -> bool {
    let is_word = |word: &&[u8]| matches!(word, [b'A'..=b'Z', b'a'..=b'z', _, _, ..]);
    let whole = || words(text).filter(is_word).filter(|word| is_pronounceable(word));
    count_digits(text) == 0
        && whole().count() > 2
        && whole().map(<[u8]>::len).sum::<usize>() * 2 > text.len()
        && whole().map(rare_pairs).sum::<usize>() < 3
}

/// Whether a text only stands in for a value, like `****` or `xxxx-xxxx`.
pub(crate) fn is_filler(text: &[u8]) -> bool {
    text.iter().all(|byte| b"xXYZ*.-_#? ".contains(byte) || "•●…".as_bytes().contains(byte))
}

/// Whether `text` holds a `part` that is too short to be worth a searcher.
pub(crate) fn holds<const N: usize>(text: &[u8], part: &[u8; N]) -> bool {
    text.array_windows().any(|window| window == part)
}

#[inline]
pub(crate) fn has(text: &[u8], class: impl Fn(&u8) -> bool) -> bool {
    text.iter().any(class)
}
