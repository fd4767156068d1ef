//! Values under a secret's name that are only names or labels themselves.

use std::ops::Range;

use super::joints::{Joint, Pair};
use super::statement;
use crate::judge::names::{self, Hint, is};
use crate::judge::values;
use crate::lines::{Line, in_name, is_quote, skip};
use crate::word_list::WordList;
use crate::words::{count_digits, has, holds, is_generated, is_wordy, last_word, words};

/// A function with one of these words is told which secret to find, and not the secret.
const GETTERS: WordList = WordList::new("get fetch find load read delete");

/// Whether the value at `range` is itself a name: of a field, a class, a service or a setting.
pub(super) fn is_other_name(pair: &Pair, text: &[u8], range: &Range<usize>, hint: Hint) -> bool {
    let (name, value) = (&text[pair.name.clone()], &text[range.clone()]);
    let joint = &text[pair.name.end..range.start];
    let is_words = value.iter().all(|byte| in_name(byte) || *byte == b'/')
        && words(value).count() > 1
        && count_digits(value) <= usize::from(value.last().is_some_and(u8::is_ascii_alphabetic))
        && is_wordy(value);
    let is_snake = is_words && value.contains(&b'_');
    let is_name = match pair.joint {
        // The next item of a list of names, as in `["password", "password2"]`.
        Joint::Code
            if hint < Hint::Sure
                && joint.contains(&b',')
                && value.len() < 12
                && is_wordy(value)
                && names::mentions_secret(value) =>
        {
            true
        }
        // `get_password("service")`, `set_password("service", "user", …)` and `token("NUMBER")`
        Joint::Code if joint.starts_with(b"(") => {
            statement::precedes_string(text, range)
                || (GETTERS.has_word_of(name) && !is_generated(value))
                || (hint < Hint::Sure && value.iter().all(u8::is_ascii_uppercase))
        }
        // `if key == "allowinvalidcertificates"`
        Joint::Code => hint <= Hint::Weak && value.iter().all(u8::is_ascii_lowercase),
        // `Kind::ApiKey => "acme key"`. Perl writes `Password => "…"`.
        Joint::Assignment if joint.starts_with(b" =>") => {
            let is_variant = text[..pair.name.start].ends_with(b"::")
                || (words(name).count() > 2 && !name.contains(&b'_'));
            is_variant && (is_snake || value.contains(&b' '))
        }
        // `convert the sort_key to Utf16Str`, or the attribute in `<Token xmlns="…">`
        Joint::Loose => (hint == Hint::Weak && value.len() < 16) || holds(value, b"=\""),
        // Markdown puts a name or a command in backticks.
        Joint::Colon if joint.ends_with(b"`") => {
            (is_snake && names::mentions_secret(value)) || holds(value, b" -")
        }
        // `option("--password", "db_password")` names the variable that gets it.
        Joint::Flag if joint.contains(&b',') => {
            let lead = &text[pair.name.start.saturating_sub(40)..pair.name.start];
            is_snake && (joint.contains(&b'=') || words(lead).any(|word| is(word, "option")))
        }
        // `def check(password: "PasswordHash")`
        Joint::Colon if is_words && matches!(text[range.end..], [_, b')' | b',', ..]) => {
            value[0].is_ascii_uppercase()
                && names::mentions_secret(value)
                && words(&text[Line::before(text, pair.name.start).content])
                    .any(|word| word == b"def")
        }
        // `signing_key: 'SSHKey'`
        Joint::Colon => {
            matches!(value, [b'A'..=b'Z', b'A'..=b'Z', .., b'a'..=b'z'])
                && value.len() < 20
                && value.iter().all(u8::is_ascii_alphanumeric)
                && last_word(value).eq_ignore_ascii_case(last_word(name))
        }
        _ => false,
    };
    // `auth2Token: 'AUTH2'`, and `password = "ssword"`, which matches a prompt.
    let starts_name =
        name.get(..value.len()).is_some_and(|start| start.eq_ignore_ascii_case(value))
            && names::mentions_secret(value);
    let is_part = value.len() < name.len()
        && pair.joint != Joint::Tight
        && if words(name).count() == 1 {
            value.len() > 4 && name.ends_with(value)
        } else {
            starts_name
        };
    let is_variable = pair.joint == Joint::Tight && !has(name, u8::is_ascii_lowercase);
    let is_string = joint.last().is_some_and(is_quote) && !is_variable;
    // `get_token: scopes=%r` and `post("/token", "scope=a&code=b")` go on with other names.
    let head = skip(value, 0, |byte| byte.is_ascii_lowercase() || *byte == b'_');
    let is_pair = head > 3
        && matches!(value[head..], [b'=', b'%' | b'a'..=b'z', ..])
        && is_wordy(value)
        && hint < Hint::Cookie;
    // A translation starts with a capital, unless its name is a phrase too.
    let is_translation = pair.joint != Joint::Tight
        && has(name, u8::is_ascii_lowercase)
        && names::is_foreign_label(value)
        && (!String::from_utf8_lossy(value).starts_with(char::is_lowercase)
            || (pair.joint == Joint::Colon
                && text[..pair.name.start].ends_with(b" ")
                && joint.first().is_some_and(is_quote)));
    // Python fills in `f"{prefix}name"`.
    let is_format = matches!(joint, [.., b'f', b'"' | b'\'']) && value.starts_with(b"{");
    is_name
        || is_format
        || is_translation
        || is_part
        || is_pair
        || (is_words && is_string && is_constant(name, value))
        || values::repeats(name, value)
}

/// Whether a string of words is the name of a header, a setting or an error, as in
/// `AuthToken: "x-auth-token"`. A person's password can mention a secret too, but seldom so.
fn is_constant(name: &[u8], value: &[u8]) -> bool {
    let in_name = |word: &&[u8]| words(name).any(|own| own.eq_ignore_ascii_case(word));
    let shared = words(value).filter(in_name).count();
    let is_path = value.starts_with(b"_") || value.contains(&b'/');
    // `ADMIN_TOKEN = "my-admin-token"` says what it is.
    let is_chosen =
        words(value).any(|word| is(word, "my") || is(word, "secret") && !in_name(&word));
    let is_drawn = names::is_for_drawn_key(name);
    // `STORAGE_KEY = "acme.auth.token"` says where a token is kept.
    let is_dotted = memchr::memchr_iter(b'.', value).count() > 1 && value.ends_with(b".token");
    let is_repeated = shared > 2 || (shared > 1 && is_drawn) || (shared > 0 && is_path);
    // A store keeps a secret under a path, as in `vault_secret = "database/prod"`.
    let is_stored = value.contains(&b'/') && is(last_word(name), "secret");
    is_stored || (!is_chosen && (is_repeated || (is_dotted && is_drawn)))
}
