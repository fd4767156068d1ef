//! Whether the value under a secret's name is a secret, or only code, prose or a placeholder.

use std::ops::Range;

use super::names::{self, Hint, is, mentions_secret};
use super::stand_ins::is_stand_in;
use crate::english::is_unspeakable;
use crate::lines::{bounded, in_name, is_blank, is_quote, skip};
use crate::word_list::WordList;
use crate::words::{
    count_digits, has, holds, is_all_words, is_generated, is_hex, is_identifier, is_jumble,
    is_mixed, is_random, is_snake_case, is_uuid, is_wordy, last_word, words, words_backwards,
};

/// A value is judged by this many bytes.
pub(crate) const JUDGED_BYTES: usize = 200;

/// Values that are settings, types or states.
pub(crate) const KEYWORDS: WordList = WordList::new(
    "true false yes no on off null nil none undefined empty unset required optional enabled \
     disabled default auto always never prompt ask hidden masked redacted filtered removed \
     string str text bytes int integer number bool boolean any object varchar unknown invalid \
     missing incorrect expired valid ok set include omit inherit same-origin bearer basic oauth2 \
     argon2id argon2 bcrypt scrypt pbkdf2_sha256 scram-sha-256 md5 sha256 sha512 base64 \
     store_true store_false cleartext plaintext not n/a tbd done success succeeded value",
);
/// Words that have digits after them in names, such as `pbkdf2_sha256`.
const ALGORITHMS: WordList =
    WordList::new("sha pkcs pbkdf bcrypt argon aes rsa oauth utf base int uint");
/// Longer words that programmers put digits after, besides those.
const NUMBERED: WordList = WordList::new("alpha beta auth http curve float saml");
/// Words that make a sentence.
pub(crate) const GRAMMAR: WordList = WordList::new(
    "the a an to of for is are was be been if or and not no must should can cannot will in with \
     that this it as by from on when used has have does do please but just",
);
/// Words of code and of error messages, which speak of the key of a map.
const NOT_OWNERS: WordList = WordList::new(
    "let mut var val const str string unknown duplicate missing invalid unique new old",
);
pub(crate) const SCHEMES: WordList = WordList::new(
    "bearer basic token bot digest negotiate ntlm apikey api-key key oauth ssws splunk",
);
const COOKIE_ATTRIBUTES: WordList = WordList::new("path domain expires max-age samesite priority");
const EXTENSIONS: WordList = WordList::new(
    "pem key json txt yml yaml env crt p12 pfx jks gpg py js ts rs png jpg pdf csv gz zip",
);
/// How public keys start.
const PUBLIC_KEYS: [&str; 8] = [
    "MIIBIjANBg",
    "MIICIjANBg",
    "MIGfMA0GCS",
    "MFkwEwYHKo",
    "ssh-rsa ",
    "AAAAB3NzaC1",
    "AAAAC3NzaC1",
    "AAAAE2VjZHNh",
];

/// Where the secrets lie in a literal value, such as a quoted string, whose name gave `hint`.
pub(crate) fn secrets_in(value: &[u8], hint: Hint, mut found: impl FnMut(Range<usize>)) {
    let scheme_end = skip(value, 0, |byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    let after_scheme = skip(value, scheme_end, is_blank);
    let has_scheme = hint == Hint::Authorization || SCHEMES.has(&value[..scheme_end]);
    if has_scheme && after_scheme > scheme_end {
        let end = skip(value, after_scheme, u8::is_ascii_graphic);
        let credential = &value[after_scheme..end];
        // Schemes with parameters name their secret, so that the rule for pairs finds it.
        let has_parameters = credential.array_windows().any(|[a, b]| *a == b'=' && *b != b'=');
        let is_word = is_wordy(credential) && !has(credential, |byte| byte.is_ascii_digit());
        let is_prose = is_word && (credential.len() < 16 || names::has_secret_word(credential));
        if !has_parameters && !is_prose && is_secret(credential, Hint::Sure) {
            found(after_scheme..end);
        }
    } else if hint == Hint::Cookie && value.contains(&b'=') {
        cookies(value, found);
    } else if let Some((default, hint)) = default_in(value, hint) {
        if is_secret(&value[default.clone()], hint) {
            found(default);
        }
    } else if is_secret(value, hint) {
        found(0..value.len());
    }
}

/// The default in `${NAME:-default}`, and what is known of it. After a colon alone, it can also be
/// the place of a value in a store, unless a name such as `DB_PASSWORD` comes first.
fn default_in(value: &[u8], hint: Hint) -> Option<(Range<usize>, Hint)> {
    let inner = value.strip_prefix(b"${")?.strip_suffix(b"}")?;
    let (colon, end) = (2 + memchr::memchr(b':', inner)?, value.len() - 1);
    let name = &value[2..colon];
    match value[colon + 1] {
        b'?' | b'+' => None,
        b'-' | b'=' => Some((colon + 2..end, hint)),
        _ if words(name).count() > 1 && names::hint(name) == Some(Hint::Sure) => {
            Some((colon + 1..end, hint))
        }
        _ => Some((colon + 1..end, hint.min(Hint::Likely))),
    }
}

fn cookies(header: &[u8], mut found: impl FnMut(Range<usize>)) {
    let mut end = 0;
    for cookie in header.split(|byte| b"; ".contains(byte)) {
        end += cookie.len() + 1;
        let Some(equals) = memchr::memchr(b'=', cookie) else { continue };
        let (name, value) = (&cookie[..equals], &cookie[equals + 1..]);
        if !COOKIE_ATTRIBUTES.has(name) && is_secret(value, Hint::Likely) {
            found(end - 1 - value.len()..end - 1);
        }
    }
}

/// Whether a whole literal value is a secret.
pub(crate) fn is_secret(value: &[u8], hint: Hint) -> bool {
    let value = bounded(value, 0, JUDGED_BYTES).trim_ascii();
    let plausible = match hint {
        Hint::Vague => is_key_like(value) && !is_id(value),
        Hint::Weak | Hint::Likely if is_uuid(value) => has(value, |byte| !b"0-".contains(byte)),
        Hint::Weak => is_key_like(value) || is_short_key(value),
        Hint::Pin => value.len() >= 4 && value.iter().all(u8::is_ascii_digit),
        Hint::Sure => is_text(value) && !KEYWORDS.has(value) && !is_about_a_secret(value),
        _ if value.iter().all(u8::is_ascii_digit) => value.len() >= 16,
        _ => value.len() >= 8 && is_opaque(value) && !KEYWORDS.has(value) && !is_digest(value),
    };
    let is_binary = || has(value, |byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    plausible && !is_binary() && !is_stand_in(value) && !is_location(value) && !is_public_key(value)
}

fn is_text(value: &[u8]) -> bool {
    value.len() >= 3 && has(value, |byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// Long, random, and in an alphabet that keys are written in.
fn is_key_like(value: &[u8]) -> bool {
    let in_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_.%~:".contains(byte);
    let unpadded = value.strip_suffix(b"==").or(value.strip_suffix(b"=")).unwrap_or(value);
    let longest = value.split(|byte| b"/-_.:".contains(byte)).map(<[u8]>::len).max();
    value.len() >= 16
        && (unpadded.iter().all(in_key)
            || ((is_jumble(value) || is_distinctive(value) && is_generated(value))
                && !has(value, is_quote)))
        && (longest >= Some(12)
            || (is_mixed(value) && longest >= Some(8) && value.contains(&b'+'))
            || (value.len() >= 40 && !is_wordy(value)))
        && has(value, u8::is_ascii_alphabetic)
        && !(is_all_words(value) || is_identifier(value) || is_digest(value))
}

/// Shorter than most keys, but plainly drawn from letters and digits.
fn is_short_key(value: &[u8]) -> bool {
    value.len() >= 10
        && value.iter().all(u8::is_ascii_alphanumeric)
        && has(value, u8::is_ascii_digit)
        && !is_hex(value)
        && is_generated(value)
}

/// Neither a word nor a name made of words: random, or a word with digits as people choose them.
pub(crate) fn is_opaque(value: &[u8]) -> bool {
    // Markdown puts stars around a word, and a pattern has them for a part of a path.
    let has_sign = value.array_windows().any(|three| match three {
        [before, b'*', after] => ![before, after].iter().any(|byte| b"*/".contains(byte)),
        [_, sign, _] => b"!%^+".contains(sign),
    });
    let parts = || value.split(|byte| b"_-./:".contains(byte));
    let is_numbered = |part: &[u8]| count_digits(part) >= 2 && has(part, u8::is_ascii_alphabetic);
    let is_code = value.starts_with(b"{\"")
        || matches!(value, [b'`', .., b'`' | b':'])
        || (has(value, |byte| b"()[]{}<>\\".contains(byte)) && is_wordy(value));
    // People end a password with digits, and programmers a long name.
    let ends_in_word = value.last().is_some_and(u8::is_ascii_alphabetic);
    let ends_as_name = (ends_in_word && !has_chosen_digits(value)) || words(value).count() > 4;
    let is_name = (ends_as_name && words(value).count() > 1 && is_identifier(value))
        || (ends_in_word && count_digits(value) == 1 && is_named_secret(value));
    let is_algorithm =
        ALGORITHMS.has_word_of(value) && (is_wordy(value) || parts().all(|part| part.len() <= 8));
    let is_name = is_name || is_algorithm || is_snake_case(value);
    let is_date = matches!(value, [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]);
    let is_address = value.starts_with(b"0x") && value.len() <= 18;
    let is_drawn = is_random(value) && (count_digits(value) > 0 || value.len() >= 12);
    let is_chosen = (count_digits(value) > 0 && parts().count() == 1)
        || parts().next_back().is_some_and(is_numbered)
        || value.len() > JUDGED_BYTES / 2
        || count_digits(value) > 4
        || has_sign;
    // A number with one letter is a code, such as `S-1-5-32-560`.
    let has_letters = words(value).flatten().nth(usize::from(parts().count() > 2)).is_some();
    value.iter().all(u8::is_ascii_graphic)
        && has_letters
        && (is_jumble(value)
            || !(is_code || is_date || is_address || is_name) && (is_drawn || is_chosen))
}

/// Whether digits follow an ordinary word, as in `Correct7Horse`, or stand for letters, as in
/// `s3cretGarden`. In a name they follow an abbreviation or a term, as in `Utf16Reader`.
pub(crate) fn has_chosen_digits(value: &[u8]) -> bool {
    let is_ordinary = |word: &[u8]| {
        matches!(word, [_, _, _, .., b'a'..=b'z']) && !ALGORITHMS.has(word) && !NUMBERED.has(word)
    };
    let spells_with_digits = !(ALGORITHMS.has_word_of(value) || NUMBERED.has_word_of(value))
        && value.array_windows().any(|[_, digit, rest @ ..]: &[u8; 5]| {
            b"013457".contains(digit) && rest.iter().all(u8::is_ascii_lowercase)
        });
    let mut numbered = value.split(u8::is_ascii_digit).rev().skip(1);
    // A bundler numbers its variables too, as in `refreshToken2`.
    value.iter().all(u8::is_ascii_alphanumeric)
        && !names::is_for_drawn_key(value)
        && (numbered.any(|part| is_ordinary(last_word(part))) || spells_with_digits)
}

/// A name that ends in a word for a secret, as `OAuth2Token` does.
pub(crate) fn is_named_secret(value: &[u8]) -> bool {
    value.iter().all(in_name) && words(value).count() > 1 && mentions_secret(last_word(value))
}

/// Whether a value is so unlike any word, name or path that it can be masked wherever it stands.
pub(crate) fn is_distinctive(value: &[u8]) -> bool {
    let judged = bounded(value, 0, JUDGED_BYTES);
    let has_sign = has(judged, |byte| b"!#$%&*+=?@^~".contains(byte));
    let has_both_cases = has(judged, u8::is_ascii_uppercase) && has(judged, u8::is_ascii_lowercase);
    let is_one_part = !has(judged, |byte| b"_-./:".contains(byte));
    let digits = count_digits(judged);
    let is_chosen = match digits {
        0 if has_sign => has_both_cases && !judged.contains(&b'='),
        0 => is_one_part && is_unspeakable(judged),
        _ => {
            has_sign
                || (has_both_cases && (is_one_part || digits > 1))
                || (is_one_part && digits > 1 && judged.len() >= 10)
        }
    };
    value.len() >= 8
        && value.iter().all(u8::is_ascii_graphic)
        && (is_generated(judged) || (is_chosen && (has_sign || digits == 0 || is_opaque(judged))))
        && !(is_stand_in(value) || is_location(judged) || is_digest(value))
}

/// `SHA256:…`, `sha512-…` or `sha-…`
fn is_digest(value: &[u8]) -> bool {
    let (name, rest) = value.split_at(value.len().min(3));
    is(name, "sha") && matches!(rest, [b'2' | b'3' | b'5', _, _, b':' | b'-', ..] | [b'-', ..])
}

/// A path, a media type or a URL. Any credential in a URL is left to the rules for URLs.
fn is_location(value: &[u8]) -> bool {
    let scheme = skip(value, 0, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_path = match value {
        [b'/', ..] | [b'.' | b'~', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\', ..] => {
            true
        }
        _ => {
            let extension = value.rsplit(|byte| *byte == b'.').next().unwrap_or(value);
            (extension.len() < value.len() && EXTENSIONS.has(extension))
                || value.starts_with(b"projects/")
                || value.starts_with(b"application/")
        }
    };
    let is_base64_like = has(value, u8::is_ascii_uppercase) && !is_wordy(value);
    let is_route = holds(value, b"/{") && is_wordy(value);
    is_route || (scheme > 0 && value[scheme..].starts_with(b"://")) || (is_path && !is_base64_like)
}

/// A label, a message or the name of a variable, like `Enter a password` or `DB_PASSWORD`.
fn is_about_a_secret(value: &[u8]) -> bool {
    let is_variable = value.contains(&b'_')
        && value
            .iter()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_')
        && value.last().is_some_and(u8::is_ascii_uppercase)
        && is_wordy(value);
    let is_label = value.contains(&b' ') && (value[0].is_ascii_uppercase() || has_grammar(value));
    let is_sentence = value.contains(&b' ') && value.ends_with(b".") && has_grammar(value);
    let is_prompt = value.ends_with(b":") && is_wordy(value);
    let is_capitalised_name = words(value).count() == 1 && value[0].is_ascii_uppercase();
    let is_name = is_variable || (is_capitalised_name && value.iter().all(u8::is_ascii_alphabetic));
    is_sentence || is_prompt || ((is_name || is_label) && mentions_secret(value))
}

/// Whether a word before `key` could say whose key it is.
pub(crate) fn could_own_key(word: &[u8]) -> bool {
    word.len() > 2 && !has_grammar(word) && !NOT_OWNERS.has(word)
}

pub(crate) fn is_public_key(value: &[u8]) -> bool {
    PUBLIC_KEYS.iter().any(|start| value.starts_with(start.as_bytes()))
}

pub(crate) fn has_grammar(text: &[u8]) -> bool {
    text.split(|byte| *byte == b' ').any(|word| GRAMMAR.has(word))
}

/// Whether a value only repeats its name, as in `API_KEY = "api_key"` or `self.token = token`.
pub(crate) fn repeats(name: &[u8], value: &[u8]) -> bool {
    let name = name.rsplit(|byte| *byte == b'.').next().unwrap_or(name);
    let letters = |text| {
        <[u8]>::iter(text).filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase)
    };
    let is_ending = || {
        let mut name = words_backwards(name);
        words(value).count() > 1
            && words_backwards(value)
                .all(|word| name.next().is_some_and(|own| own.eq_ignore_ascii_case(word)))
    };
    value.len() <= name.len() + 4
        && !value.last().is_some_and(u8::is_ascii_digit)
        && (letters(name).eq(letters(value)) || (count_digits(value) == 0 && is_ending()))
}

/// Whether a bare word names a type, as in `password: SecretStr`.
pub(crate) fn is_type(word: &[u8]) -> bool {
    words(word).last().is_some_and(|last| KEYWORDS.has(last) || is(last, "type"))
}

/// A hash or a UUID, perhaps with words around it.
fn is_id(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    !has(value, |byte| b"!$^&*".contains(byte))
        && parts.all(|part| {
            part.len() < 4 || part.iter().all(u8::is_ascii_hexdigit) || is_all_words(part)
        })
}
