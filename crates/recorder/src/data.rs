//! An event's `data`, which can be built only from values that are safe to store.

use evidence_bundle_format::{JobId, Timestamp};
use evidence_canonical_json::{CanonicalJson, Document, Value};
use evidence_hash_chain::Digest;
use evidence_redact::{Redacted, RedactedJson};

use crate::Error;

/// A value that may enter a log. No borrowed or owned string is one, so a host's text has to pass
/// through the redactor.
pub(crate) trait Storable {
    fn into_json(self) -> CanonicalJson;
}

macro_rules! storable {
    ($($type:ty: $value:ident => $json:expr,)*) => {
        $(impl Storable for $type {
            fn into_json($value) -> CanonicalJson {
                $json
            }
        })*
    };
}

storable! {
    &'static str: self => CanonicalJson::of(self),
    &Redacted<'_>: self => CanonicalJson::of(self.as_str()),
    &JobId: self => CanonicalJson::of(self.as_str()),
    Digest: self => CanonicalJson::of(self.to_string().as_str()),
    Timestamp: self => CanonicalJson::of(self.to_string().as_str()),
    bool: self => CanonicalJson::of(&self),
    u64: self => CanonicalJson::of(&self),
    usize: self => CanonicalJson::of(&(self as u64)),
    f64: self => CanonicalJson::of(&self),
    Json: self => self.0,
    Data: self => CanonicalJson::object(self.0.iter().map(|(name, value)| (*name, value))),
}

impl<T: Storable> Storable for Option<T> {
    fn into_json(self) -> CanonicalJson {
        self.map_or_else(|| CanonicalJson::of(&Value::null()), T::into_json)
    }
}

/// JSON in which every text of the host's has been redacted.
#[derive(Debug, Clone)]
pub(crate) struct Json(CanonicalJson);

impl Json {
    pub(crate) fn redacted(json: &RedactedJson) -> Result<Self, Error> {
        Ok(Self(CanonicalJson::of(&parsed(json)?.root())))
    }

    /// A structure of the recorder's own, whose maker has redacted the texts in it.
    pub(crate) fn own(value: &impl serde::Serialize) -> Result<Self, Error> {
        Ok(Self(CanonicalJson::of(&Document::of(value)?.root())))
    }
}

pub(crate) fn parsed(json: &RedactedJson) -> Result<Document<'_>, Error> {
    Document::parse(json.as_json()).map_err(|error| Error::Json(serde::ser::Error::custom(error)))
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Data(Vec<(&'static str, CanonicalJson)>);

impl Data {
    pub(crate) fn with(mut self, name: &'static str, value: impl Storable) -> Self {
        self.0.push((name, value.into_json()));
        self
    }

    /// Leaves the field out, where [`with`](Self::with) would write null.
    pub(crate) fn with_some(self, name: &'static str, value: Option<impl Storable>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub(crate) fn and(mut self, mut other: Self) -> Self {
        self.0.append(&mut other.0);
        self
    }
}

/// A field's name, with the names of those that describe it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) clipped: &'static str,
    pub(crate) digest: &'static str,
    pub(crate) chars: &'static str,
}

/// The [`Field`] of a name. `field!("excerpt" of "text")` stores a part of what `text…` describes.
macro_rules! field {
    ($name:literal) => { field!($name of $name) };
    ($name:literal of $whole:literal) => {
        $crate::data::Field {
            name: $name,
            clipped: concat!($name, "Clipped"),
            digest: concat!($whole, "Digest"),
            chars: concat!($whole, "Chars"),
        }
    };
}
pub(crate) use field;
