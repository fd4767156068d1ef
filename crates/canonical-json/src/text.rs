use std::cmp::Ordering;

use serde_json::value::RawValue;

use crate::string;

/// A JavaScript string: it may hold lone surrogates, and it sorts in UTF-16 order.
///
/// It reads as a `str` with U+FFFD for each lone surrogate, and `serde_json` reads and writes it
/// exactly. Honest logs hold such strings, because gateways clip in the middle of an emoji.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, derive_more::Display, derive_more::Deref)]
#[display("{lossy}")]
pub struct Text {
    #[deref(forward)]
    lossy: String,
    /// The canonical JSON, only where `lossy` has lost something.
    exact: Option<Box<str>>,
}

impl Text {
    pub(crate) fn new(lossy: String, exact: Option<String>) -> Self {
        Self { lossy, exact: exact.map(Into::into) }
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub fn as_str(&self) -> &str {
        &self.lossy
    }

    fn code_units(&self) -> Vec<u16> {
        match &self.exact {
            Some(json) => string::code_units(&json[1..json.len() - 1]).collect(),
            None => self.lossy.encode_utf16().collect(),
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::new(text, None)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.exact, &other.exact) {
            (None, None) if self.is_ascii() || other.is_ascii() => self.lossy.cmp(&other.lossy),
            (None, None) => self.encode_utf16().cmp(other.encode_utf16()),
            _ => self.code_units().cmp(&other.code_units()),
        }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.exact {
            Some(json) => serialize_raw(json, serializer),
            None => serializer.serialize_str(&self.lossy),
        }
    }
}

pub(crate) fn serialize_raw<S: serde::Serializer>(json: &str, to: S) -> Result<S::Ok, S::Error> {
    let raw: &RawValue = serde_json::from_str(json).map_err(serde::ser::Error::custom)?;
    serde::Serialize::serialize(raw, to)
}
