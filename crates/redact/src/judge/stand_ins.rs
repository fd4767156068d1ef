//! Values that only stand for a secret, or show what one would look like.

use evidence_bundle_format::mask;

use super::names::mentions_secret;
use super::values::{GRAMMAR, JUDGED_BYTES, KEYWORDS, has_grammar};
use crate::lines::{bounded, skip};
use crate::word_list::WordList;
use crate::words::{has, holds, is_filler, is_jumble, is_random, is_wordy, last_word, words};

/// Words of a value that its reader is meant to replace.
const PLACEHOLDERS: WordList = WordList::new(
    "your yours here example placeholder changeme change replace insert enter todo fixme \
     redacted xxx xxxx xxxxx xxxxxxxx fake dummy mock random",
);
/// Words that, with those for a secret, make up the values in examples.
const EXAMPLES: WordList = WordList::new(
    "my some the a api client private user test testing dummy fake sample mock foo bar tiger",
);
/// How references to a secret that is kept elsewhere start.
#[rustfmt::skip]
const REFERENCES: [&str; 20] = [
    "${", "$(", "{{", "#{", "%{", "%(", "<%", "<?", mask::START, "ENC[", "ENC(", "arn:", "vault:",
    "env:", "file:", "urn:", "\"urn:", "os.environ", "(?P<", ":py:",
];

/// Whether a value only stands for a secret: a variable, a template, a placeholder or a mask.
pub(crate) fn is_stand_in(value: &[u8]) -> bool {
    let value = bounded(value, 0, JUDGED_BYTES);
    let is_name = |name: &[u8]| {
        let plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.:/".contains(byte));
        plain && !(has(name, u8::is_ascii_lowercase) && has(name, u8::is_ascii_digit))
    };
    let is_conversion = |part: &[u8]| matches!(part, [b's' | b'r' | b'v' | b'q' | b'd', signs @ ..] if signs.len() < 2 && !has(signs, u8::is_ascii_alphanumeric));
    let is_choice = |byte: &u8| b"/|".contains(byte);
    let no_digits = !has(value, u8::is_ascii_digit);
    match value {
        _ if is_filler(value) => true,
        _ if is_jumble(value) => false,
        _ if REFERENCES.iter().any(|start| value.starts_with(start.as_bytes())) => true,
        [b'$', name @ ..] if is_name(name) => true,
        // A provider's mark, and then what makes the rest.
        [b'a'..=b'z', b'a'..=b'z', b'-' | b'_', b'$', b'(' | b'{', ..] => true,
        [b'%', name @ .., b'%'] if is_name(name) => true,
        // A format, such as `%s:%s`.
        [b'%', rest @ ..] if rest.split(|byte| *byte == b'%').all(is_conversion) => true,
        // The choices of a setting, such as `true/false`.
        _ if no_digits
            && has(value, is_choice)
            && value.split(is_choice).all(|word| KEYWORDS.has(word)) =>
        {
            true
        }
        [b'<', inner @ .., b'>'] | [b'{', inner @ .., b'}'] | [b'[', inner @ .., b']'] => {
            inner.len() < 4 || !is_random(inner)
        }
        // A regular expression for secrets.
        _ if value.array_windows().any(|three| matches!(three, b"a-z" | b"0-9"))
            && (value.contains(&b']') || holds(value, b"A-Z")) =>
        {
            true
        }
        _ if is_version(value) => true,
        // A short flag, and a constant such as `0x00000080`.
        [b'-', letter] => letter.is_ascii_alphabetic(),
        [b'0', b'x', digits @ ..] if digits.len() <= 8 && holds(digits, b"00") => true,
        // A key block with no body, or with a placeholder for it.
        _ if value.starts_with(b"-----BEGIN") => {
            value.split(|byte| !byte.is_ascii_alphanumeric()).all(|part| part.len() < 12)
        }
        [b'*', b'*', word @ .., b'*', b'*']
        | [b'(', word @ .., b',', b')']
        | [b'(', word @ .., b')']
            if KEYWORDS.has(word) =>
        {
            true
        }
        // An optional type, and a format with numbered places.
        [b'?', word @ ..] | [word @ .., b'?'] if KEYWORDS.has(word) => true,
        [b'{', b'0'..=b'9', b'}', ..] => true,
        // A long flag, and a type such as `Optional[Key]`.
        [b'-', b'-', ..] | [b'A'..=b'Z', .., b']'] if no_digits && is_wordy(value) => true,
        [b'.', b'.', b'.', b' ', ..] => true,
        // Abbreviated, as in `sk-...` or `ghp_****`.
        [.., b'*', b'*', b'*'] | [.., 0xe2, 0x80, 0xa6] if value.len() <= 16 => true,
        _ if value.len() <= 20 && holds(value, b"...") => true,
        _ if value.ends_with(b"xxxxxx") || value.ends_with(b"XXXXXX") => true,
        // `YOURAPIKEYHERE` and `YourEncodedCredentials`
        [b'Y' | b'y', b'O' | b'o', b'U' | b'u', b'R' | b'r', rest @ ..]
            if (no_digits && rest.ends_with(b"HERE"))
                || (is_wordy(rest)
                    && mentions_secret(last_word(rest))
                    && !rest.last().is_some_and(u8::is_ascii_digit)) =>
        {
            true
        }
        // A template, such as `session={id}`.
        [.., b'}'] if is_wordy(value) && holds(value, b"={") => true,
        // A variable that a compiler made up, such as `_ref$token`.
        [b'_', ..] if value.contains(&b'$') && is_wordy(value) => true,
        _ => no_digits && is_wordy(value) && is_placeholder(value),
    }
}

/// Whether words ask to be replaced. One such word is not enough: `change-the-world` is a password.
fn is_placeholder(value: &[u8]) -> bool {
    let is_known = |word: &[u8]| {
        word.len() < 3 || is_example_word(word) || KEYWORDS.has(word) || GRAMMAR.has(word)
    };
    let is_variable = value.contains(&b'_') && !has(value, u8::is_ascii_lowercase);
    let is_sentence = value.contains(&b' ') && has_grammar(value);
    PLACEHOLDERS.has_word_of(value)
        && (is_variable || is_sentence || mentions_secret(value) || words(value).all(is_known))
}

fn is_example_word(word: &[u8]) -> bool {
    EXAMPLES.has(word) || PLACEHOLDERS.has(word) || mentions_secret(word)
}

/// Whether a value is one that manuals and tests use, like `secret` or `my-test-password`.
pub(crate) fn is_example(value: &[u8]) -> bool {
    let is_plain = value.iter().all(|byte| byte.is_ascii_alphabetic() || b"-_. ".contains(byte));
    is_plain && words(value).all(is_example_word)
}

/// `1.2.1`, `^4.0` or `>=5.0.0-beta.25`
fn is_version(value: &[u8]) -> bool {
    let number = &value[skip(value, 0, |byte| b"^~><=v".contains(byte))..];
    let (number, rest) =
        number.split_at(skip(number, 0, |byte| byte.is_ascii_digit() || b".x".contains(byte)));
    let is_short = number.split(|byte| *byte == b'.').all(|part| (1..=3).contains(&part.len()));
    is_short
        && memchr::memchr_iter(b'.', number).count() < 3
        && (number.contains(&b'.') || value[0] == b'^')
        && (rest.is_empty()
            || (b"- ".contains(&rest[0]) && rest.len() < 16 && !has(rest, u8::is_ascii_uppercase)))
}
