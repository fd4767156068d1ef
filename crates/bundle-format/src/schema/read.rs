//! How a view reads each type of field.

use evidence_canonical_json::{Text, Value};
use evidence_hash_chain::Digest;

use super::key::{DIGEST_MASKED, Key};
use crate::FromJson;

/// A prompt, a reply, arguments or a result. The log always has its digest, and may have itself.
#[derive(Debug, Clone, Copy)]
pub struct Content<'a> {
    data: Value<'a>,
    key: &'static Key,
}

impl<'a> Content<'a> {
    /// The value as it is stored, redacted and perhaps clipped, or null.
    pub fn stored(self) -> Value<'a> {
        self.data.field(self.key.name)
    }

    /// Whether what is stored is only a part.
    pub fn is_clipped(self) -> bool {
        self.data.field(self.key.clipped).is_true()
    }

    /// The digest of the whole value.
    pub fn digest(self) -> Option<Digest> {
        Digest::read(self.data.field(self.key.digest))
    }

    /// The whole text's length in UTF-16 code units.
    pub fn chars(self) -> Option<u64> {
        self.data.field(self.key.chars).as_u64()
    }

    /// Whether a digest of this event is of a masked value, so that no password can be guessed.
    pub fn is_digest_masked(self) -> bool {
        self.data.field(DIGEST_MASKED).is_true()
    }
}

pub(super) trait ReadField<'a> {
    fn read(data: Value<'a>, key: &'static Key) -> Self;
}

macro_rules! read_fields {
    ($([$($item:ident)?] $type:ty, $read:expr;)*) => {
        $(impl<'a $(, $item: FromJson<'a>)?> ReadField<'a> for $type {
            fn read(data: Value<'a>, key: &'static Key) -> Self {
                let read: fn(Value<'a>) -> Self = $read;
                read(data.field(key.name))
            }
        })*
    };
}

read_fields! {
    [] Value<'a>, |value| value;
    [] bool, Value::is_true;
    [T] Option<T>, |value| T::from_json(value).filter(|_| !value.is_null());
    [T] Vec<T>, |list| list.items().filter_map(T::from_json).collect();
    [T] Vec<(Text, T)>, |object| {
        object.members().filter_map(|(key, value)| key.as_text().zip(T::from_json(value))).collect()
    };
}

impl<'a> ReadField<'a> for Content<'a> {
    fn read(data: Value<'a>, key: &'static Key) -> Self {
        Self { data, key }
    }
}
