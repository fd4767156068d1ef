//! Reading typed values out of JSON objects: events, audit entries, manifests and steps.

use std::borrow::Cow;

use evidence_canonical_json::{Kind, Text, Value};
use evidence_hash_chain::Digest;
use evidence_signing::{KeyId, PublicKey, Signature};

use crate::JobId;

/// A type that a JSON value can be read as.
pub trait FromJson<'a>: Sized {
    /// What the value must be, as an error message words it.
    const EXPECTED: &'static str;

    /// Reads the value, unless it is of another type.
    fn from_json(value: Value<'a>) -> Option<Self>;
}

macro_rules! from_json {
    ($($type:ty: $expected:literal, $read:expr;)*) => {
        $(impl<'a> FromJson<'a> for $type {
            const EXPECTED: &'static str = $expected;

            fn from_json(value: Value<'a>) -> Option<Self> {
                $read(value)
            }
        })*
    };
}

from_json! {
    Value<'a>: "present", Some;
    bool: "a boolean", Value::as_bool;
    u64: "a whole number", Value::as_u64;
    f64: "a number", Value::as_f64;
    Text: "a string", Value::as_text;
    Cow<'a, str>: "a string", Value::as_str;
    String: "a string", parsed;
    JobId: "a job id", parsed;
    Digest: "64 lower-case hex digits", parsed;
    KeyId: "64 lower-case hex digits", parsed;
    PublicKey: "unpadded base64url of 32 bytes", parsed;
    Signature: "unpadded base64url of 64 bytes", parsed;
}

fn parsed<T: std::str::FromStr>(value: Value<'_>) -> Option<T> {
    value.as_str()?.parse().ok()
}

/// A line is JSON, but not of the shape that its file demands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// It is not an object.
    #[error("expected a JSON object")]
    NotAnObject,
    /// A field is missing or of the wrong type.
    #[error("expected `{name}` to be {expected}")]
    Field {
        /// The field.
        name: &'static str,
        /// What it should be.
        expected: &'static str,
    },
    /// It has a field that its hash does not cover.
    #[error("it has a field that its hash does not cover")]
    ExtraField,
}

/// An object whose fields must have the types that they are read as.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a>(Value<'a>);

impl<'a> Fields<'a> {
    /// The fields of a value, which must be an object.
    pub fn of(object: Value<'a>) -> Result<Self, ShapeError> {
        (object.kind() == Kind::Object).then_some(Self(object)).ok_or(ShapeError::NotAnObject)
    }

    /// Reads a field that must be there.
    pub fn required<T: FromJson<'a>>(self, name: &'static str) -> Result<T, ShapeError> {
        let value = self.0.get(name).and_then(T::from_json);
        value.ok_or(ShapeError::Field { name, expected: T::EXPECTED })
    }

    /// Reads a field that may also be missing or null.
    pub fn optional<T: FromJson<'a>>(self, name: &'static str) -> Result<Option<T>, ShapeError> {
        (!self.0.field(name).is_null()).then(|| self.required(name)).transpose()
    }
}
