//! Tells text that people wrote from text that a machine drew.
//!
//! Nothing is masked for looking random alone. These tests only settle what a rule has found.

/// The [`words`] of a text, last first.
pub(crate) fn words_backwards(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[..=rest.iter().rposition(u8::is_ascii_alphabetic)?];
        let lower = rest.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count();
        let before = rest[..rest.len() - lower].iter().rev();
        let upper = before
            .take(if lower > 0 { 1 } else { usize::MAX })
            .take_while(|byte| byte.is_ascii_uppercase());
        rest.split_off(rest.len() - lower - upper.count()..)
    })
}

/// The last of the [`words`] of a text, or nothing.
pub(crate) fn last_word(text: &[u8]) -> &[u8] {
    words_backwards(text).next().unwrap_or_default()
}

/// The runs of letters in a text, split at changes of case: `AWSSecret_key2` has three.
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
    (3..=20).contains(&word.len())
        && has(word, is_vowel)
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

/// Whether a text could have been drawn at random: no spaces, and no words.
pub(crate) fn is_random(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_graphic) && has(text, u8::is_ascii_alphabetic) && !is_wordy(text)
}

/// For each letter, the letters that commonly follow it in English words.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeijlorsuy",
    "acehiklorstuy",
    "abdegiloprsuy",
    "abcdefgilmnopqrstvwxy",
    "aefilorstuy",
    "aeghilnorsu",
    "aeiortuy",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "eilst",
    "abcdefgilopstuy",
    "abdeilmopsuy",
    "abcdefgiklmnopstuvy",
    "abcdfgiklmnoprstuvwxy",
    "adehiloprstuy",
    "u",
    "acdefgiklmnoprstuvy",
    "acehiklmnopqstuwy",
    "acefhilmoprstuwy",
    "abcdefgilmnoprst",
    "aeio",
    "aehinors",
    "ceipt",
    "eimnopst",
    "ae",
];

/// Whether two letters commonly stand in this order.
fn follows([a, b]: &[u8; 2]) -> bool {
    FOLLOWERS[usize::from(a.to_ascii_lowercase() - b'a')]
        .as_bytes()
        .contains(&b.to_ascii_lowercase())
}

/// How many neighbours in a run of letters seldom stand in that order.
fn rare_pairs(letters: &[u8]) -> usize {
    letters.array_windows().filter(|pair| !follows(pair)).count()
}

/// The words of at least `least` letters in a text that could be English.
fn english_words(text: &[u8], least: usize) -> impl Iterator<Item = &[u8]> {
    words(text).filter(move |word| {
        word.len() >= least && word.array_windows().all(follows) && is_pronounceable(word)
    })
}

/// Whether a text is a long run of letters that no one could say.
pub(crate) fn is_unspeakable(text: &[u8]) -> bool {
    text.len() >= 12
        && text.iter().all(u8::is_ascii_alphabetic)
        && rare_pairs(text) * 3 > text.len()
        && !is_identifier(text)
}

/// Whether a text is words in small letters with nothing between them, like `allowinvalidhosts`.
pub(crate) fn is_speakable(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_lowercase) && rare_pairs(text) * 6 < text.len()
}

/// Whether a text is a name in code, like `JKBigInteger`, `auth.PBKDF2SHA1PasswordHasher` or
/// `TLS_KRB5_WITH_RC4_128_MD5`.
pub(crate) fn is_identifier(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
        && (is_snake_case(text)
            || is_words_run_together(text)
            || is_mostly_english(text)
            || names_algorithm(text)
            || is_camel_case(text))
}

/// Four or more capitalised words, with a number or two among them: `AeadAes256CbcHmac256Key`.
fn is_camel_case(text: &[u8]) -> bool {
    let is_word = |word: &&[u8]| matches!(word, [b'A'..=b'Z', b'a'..=b'z', _, ..]);
    let numbers = text.array_windows().filter(|[a, b]| !a.is_ascii_digit() && b.is_ascii_digit());
    let whole = words(text).filter(is_word).count();
    whole > 3
        && words(text).count() <= whole + 1
        && numbers.count() <= 2
        && text.last().is_some_and(u8::is_ascii_lowercase)
        && english_words(text, 3).next().is_some()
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

/// `NUMERICIDENTIFIER` or `KeyTransformIEndsWith`
fn is_words_run_together(text: &[u8]) -> bool {
    text.len() > 12
        && text.iter().all(u8::is_ascii_alphabetic)
        && has(text, u8::is_ascii_uppercase)
        && words(text).count() * 4 <= text.len()
        && words(text).map(rare_pairs).sum::<usize>() * 8 < text.len()
}

fn is_mostly_english(text: &[u8]) -> bool {
    let letters = |least| english_words(text, least).map(<[u8]>::len).sum::<usize>();
    let all = text.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
    // Long words leave room for an abbreviation, as in `caseExactIA5Match`.
    let has_long_words =
        || letters(5) * 2 + 2 >= all && text.last().is_some_and(u8::is_ascii_lowercase);
    english_words(text, 3).nth(1).is_some() && (letters(3) * 3 >= all * 2 || has_long_words())
}

/// Whether a text could be the name of a type, like `BytesOrStr` or `Curves.Curve25519DH`.
pub(crate) fn could_be_type(text: &[u8]) -> bool {
    // A bundler tells two types of one name apart like this.
    let text = text.strip_suffix(b"$1").unwrap_or(text);
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'.')
        && text.last().is_some_and(u8::is_ascii_alphabetic)
        && english_words(text, 5).map(<[u8]>::len).sum::<usize>() * 3 >= text.len()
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
        part.len() >= 20
            && part.iter().filter(|byte| byte.is_ascii_digit()).count() > 4
            && has(part, u8::is_ascii_alphabetic)
    };
    let is_mixed = changes * 8 >= text.len().max(16)
        || text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_long_mix);
    let long_words = words(text)
        .filter(|word| word.len() >= 5 && word[1].is_ascii_lowercase() && is_pronounceable(word));
    let is_english = || {
        english_words(text, 5).map(<[u8]>::len).sum::<usize>() * 3 >= text.len().max(18)
            || changes * 4 < text.len()
                && long_words.map(<[u8]>::len).sum::<usize>() * 3 >= text.len() * 2
    };
    (is_hex(text) && has(text, u8::is_ascii_digit))
        || (is_mixed && !is_english() && !is_identifier(text) && !is_all_words(text))
}

/// Whether a text only stands in for a value, like `****` or `xxxx-xxxx`.
pub(crate) fn is_filler(text: &[u8]) -> bool {
    text.iter().all(|byte| b"xX*.-_#? ".contains(byte) || "•●…".as_bytes().contains(byte))
}

pub(crate) fn has(text: &[u8], class: impl Fn(&u8) -> bool) -> bool {
    text.iter().any(class)
}
