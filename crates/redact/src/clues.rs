//! What one event teaches its job about the secrets in later ones.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::judge::usage::is_used_as_code;
use crate::judge::values::{has_chosen_digits, is_distinctive, is_named_secret};
use crate::lines::{in_word, is_quote};
use crate::recall::MIN_BYTES;
use crate::reveal::{self, Reveals};
use crate::secret::Secret;
use crate::view::View;
use crate::words::{
    count_digits, has, is_generated, is_identifier, is_mixed, names_algorithm, without_number,
};

/// A longer value is not remembered.
const MAX_VALUE_BYTES: usize = 4096;

/// The secrets that were masked in a text, and what a call says about its result. They are for a
/// [`JobMemory`](crate::JobMemory), and nothing else can read them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Clues {
    pub(crate) values: Vec<String>,
    pub(crate) reveals: Option<Reveals>,
    /// The call fetches more of what an earlier one prints.
    pub(crate) polls: bool,
    /// What is typed next is a password: a call points at such a field, or a result asks for one.
    pub(crate) awaits_password: bool,
    /// The references of the password fields on a page.
    pub(crate) password_fields: Vec<Vec<u8>>,
}

impl Clues {
    /// Adds the secrets of another part of the same event.
    pub fn extend(&mut self, other: Self) {
        self.values.extend(other.values);
    }

    /// Adds what a tool's redacted result says about the next call: it may ask for a password.
    pub fn read_result(&mut self, stored: &str) {
        self.awaits_password = reveal::ends_in_prompt(stored.as_bytes());
        self.password_fields.extend(reveal::password_fields(stored.as_bytes()).map(<[u8]>::to_vec));
    }

    /// Notes a masked value, and what it decodes to. Anything but a random-looking word is left
    /// out, or an agent could have a command masked by first passing it off as a password.
    pub(crate) fn note(&mut self, text: &[u8], secret: &Secret) {
        let masked = &text[secret.range.clone()];
        // The header of a JWT is the same in many.
        let is_header = masked.starts_with(b"eyJhbGci") && !masked.contains(&b'.');
        if masked.len() > MAX_VALUE_BYTES || is_header || is_used_as_code(text, &secret.range) {
            return;
        }
        let plain = View::unescaped(masked);
        let web = View::web_decoded(plain.text());
        let decoded = BASE64_STANDARD.decode(plain.text()).unwrap_or_default();
        // Basic authentication encodes `user:password`.
        let password = decoded.splitn(2, |byte| *byte == b':').last().map(<[u8]>::trim_ascii);
        let forms = [Some(plain.text()), web.as_ref().map(View::text), password];
        let is_given = is_given(&text[..secret.range.start]);
        let is_sure = |form: &&[u8]| is_given || !secret.is_doubtful || is_surely_drawn(form);
        let forms =
            forms.into_iter().flatten().filter(is_sure).filter(|form| is_memorable(form, is_given));
        self.values.extend(forms.map(|form| String::from_utf8_lossy(form).into_owned()));
    }
}

/// Whether what follows `before` cannot be code: it is a whole field, or a variable's value.
fn is_given(before: &[u8]) -> bool {
    let before = before.split_last().filter(|(last, _)| is_quote(last)).map_or(before, |it| it.1);
    matches!(before, [] | [.., b'A'..=b'Z', b'='])
}

/// Whether a value is a secret even under a doubtful name: it is random, or has a password's signs.
fn is_surely_drawn(value: &[u8]) -> bool {
    let is_counted = value.starts_with(b"01234") || value.starts_with(b"12345");
    (is_generated(value) && !is_counted) || has(value, |byte| b"!#%&*@^".contains(byte))
}

/// One wrong mask on a name would spread to every use of it. So a value that reads as one, like
/// `Utf16Reader`, is remembered only if it `is_given`.
fn is_memorable(value: &[u8], is_given: bool) -> bool {
    let name = without_number(value);
    let is_name = (is_identifier(name) || (count_digits(name) == 1 && is_named_secret(name)))
        && (count_digits(name) <= 1 || value.last().is_some_and(u8::is_ascii_alphabetic))
        && !has(name, |byte| *byte == b'-')
        && !has_chosen_digits(name);
    match value {
        [b'{', b'"', ..] => false,
        _ if is_given && value.iter().all(in_word) && is_mixed(value) => value.len() >= MIN_BYTES,
        _ => is_distinctive(value) && !is_name && !names_algorithm(value),
    }
}

/// Shows a count only.
impl fmt::Debug for Clues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clues").field("values", &self.values.len()).finish_non_exhaustive()
    }
}
