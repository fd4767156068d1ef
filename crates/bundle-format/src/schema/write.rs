//! How a builder writes each type of field.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use evidence_canonical_json::{CanonicalJson, Text, Value};
use evidence_hash_chain::Digest;

use super::key::{self, DIGEST_MASKED, Key, key};
use crate::{JobId, Timestamp, Usage};

/// What is written for a field named `x`. A part that is `None` is left out.
#[derive(Debug, Clone, Default)]
pub struct Stored {
    /// `x` itself.
    pub value: Option<CanonicalJson>,
    /// `xClipped`.
    pub clipped: Option<bool>,
    /// `xDigest`.
    pub digest: Option<Digest>,
    /// `xChars`.
    pub chars: Option<u64>,
    /// Whether the digest is of the masked value.
    pub is_digest_masked: bool,
    /// Whether it is a host's free text, in which more may have to be masked before it is written.
    pub is_host_text: bool,
}

/// A field of an event that holds a host's free text.
#[derive(Debug, Clone, Copy)]
pub struct HostText<'a> {
    /// The field's name.
    pub name: &'static str,
    /// What would be stored.
    pub value: &'a CanonicalJson,
    /// Whether that is only a part.
    pub clipped: bool,
    /// Whether the event has a digest of the whole.
    pub has_digest: bool,
}

impl From<CanonicalJson> for Stored {
    fn from(value: CanonicalJson) -> Self {
        Self { value: Some(value), ..Self::default() }
    }
}

/// A value that may be written to a field that is read as `Field`.
///
/// A `String` does not implement this, but the recorder's redacted text does. So a host's text
/// cannot reach a log without passing through the redactor.
pub trait Fills<Field> {
    /// What is written.
    fn stored(self) -> Stored;
}

macro_rules! fills {
    ($($type:ty => $field:ty, $json:expr;)*) => {
        $(impl Fills<$field> for $type {
            fn stored(self) -> Stored {
                let json: fn(Self) -> CanonicalJson = $json;
                json(self).into()
            }
        })*
    };
}

fills! {
    bool => bool, |flag| CanonicalJson::of(&flag);
    bool => Option<bool>, |flag| CanonicalJson::of(&flag);
    u64 => Option<u64>, |number| CanonicalJson::of(&number);
    f64 => Option<f64>, |number| CanonicalJson::of(&number);
    &'static str => Option<Text>, CanonicalJson::of;
    &'static str => Value<'_>, CanonicalJson::of;
    JobId => Option<Text>, |id| CanonicalJson::of(id.as_str());
    Timestamp => Option<Text>, |time| CanonicalJson::of(&*time.to_string());
    Digest => Option<Digest>, |digest| digest.with_hex(CanonicalJson::of);
    Usage => Option<Usage>, |usage| {
        let known = usage.counts().filter_map(|(name, count)| Some((name, CanonicalJson::of(&count?))));
        object(&Vec::from_iter(known))
    };
}

/// `None` is written as null.
impl<Field, T: Fills<Field>> Fills<Field> for Option<T> {
    fn stored(self) -> Stored {
        self.map_or_else(|| CanonicalJson::of(&Value::null()).into(), T::stored)
    }
}

/// A value whose field is left out where it is `None`.
#[derive(Debug, Clone, Copy)]
pub struct IfSome<T>(pub Option<T>);

impl IfSome<u64> {
    /// A count that is left out where it is zero.
    pub fn any(count: u64) -> Self {
        Self((count > 0).then_some(count))
    }
}

impl<Field, T: Fills<Field>> Fills<Field> for IfSome<T> {
    fn stored(self) -> Stored {
        self.0.map(T::stored).unwrap_or_default()
    }
}

impl<View> Fills<Option<View>> for Builder<View> {
    fn stored(self) -> Stored {
        self.json().into()
    }
}

impl<Item, T: Fills<Option<Item>>> Fills<Vec<Item>> for Vec<T> {
    fn stored(self) -> Stored {
        CanonicalJson::array(self.into_iter().filter_map(|item| item.stored().value)).into()
    }
}

/// The keys are written as they are, so whoever makes the map redacts them.
impl<Item, T: Fills<Option<Item>>> Fills<Vec<(Text, Item)>> for BTreeMap<&str, T> {
    fn stored(self) -> Stored {
        let members = self.into_iter().filter_map(|(key, item)| Some((key, item.stored().value?)));
        object(&Vec::from_iter(members)).into()
    }
}

fn object(members: &[(&str, CanonicalJson)]) -> CanonicalJson {
    CanonicalJson::object(members.iter().map(|(name, value)| (*name, value)))
}

type Member = (Cow<'static, str>, CanonicalJson);

/// An object that is being written, and that readers will see as `View`.
#[derive(Debug, Clone)]
#[must_use]
pub struct Builder<View> {
    members: Vec<Member>,
    /// The fields that hold a host's free text.
    host_texts: Vec<&'static Key>,
    view: PhantomData<View>,
}

impl<View> Default for Builder<View> {
    fn default() -> Self {
        Self { members: Vec::with_capacity(12), host_texts: Vec::new(), view: PhantomData }
    }
}

impl<View> Builder<View> {
    pub(super) fn with(mut self, key: &'static Key, stored: Stored) -> Self {
        if stored.is_host_text {
            self.host_texts.push(key);
        }
        self.push(key.name, stored.value);
        self.push(key.clipped, stored.clipped.map(|clipped| CanonicalJson::of(&clipped)));
        self.push(key.digest, stored.digest.and_then(|digest| digest.stored().value));
        self.push(key.chars, stored.chars.map(|chars| CanonicalJson::of(&chars)));
        self.push(DIGEST_MASKED, stored.is_digest_masked.then(|| CanonicalJson::of(&true)));
        self
    }

    #[inline]
    fn push(&mut self, name: &'static str, value: Option<CanonicalJson>) {
        if let Some(value) = value {
            self.members.push((name.into(), value));
        }
    }

    pub(super) fn revise(&mut self, mut revise: impl FnMut(HostText<'_>) -> Option<Stored>) {
        for index in 0..self.host_texts.len() {
            let key = self.host_texts[index];
            // An excerpt is described by the digest of the text that it is taken from.
            let whole = if key.name == "excerpt" { key!("text") } else { key };
            let member = |name| {
                self.members.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
            };
            let clipped = member(key.clipped).is_some_and(|clipped| clipped.as_str() == "true");
            let has_digest = member(whole.digest).is_some();
            let field = member(key.name).map(|value| HostText {
                name: key.name,
                value,
                clipped,
                has_digest,
            });
            if let Some(mut stored) = field.and_then(&mut revise) {
                let (value, clipped) = (stored.value.take(), stored.clipped.take());
                let new = Self::default()
                    .with(whole, stored)
                    .with(key, Stored { value, clipped, ..Stored::default() });
                // Of two members with one name, the first is written.
                self.members.splice(..0, new.members);
            }
        }
    }

    /// Adds the `wanted` members of an object that a builder gave earlier, and so are safe to store.
    /// Fields that are set already stay.
    pub fn with_stored(mut self, data: Value<'_>, wanted: impl Fn(&str) -> bool) -> Self {
        for (name, value) in data.members() {
            let name = name.as_str().filter(|name| wanted(name));
            self.members
                .extend(name.map(|name| (name.into_owned().into(), CanonicalJson::of(&value))));
        }
        self
    }

    /// The object so far.
    pub fn json(&self) -> CanonicalJson {
        CanonicalJson::object(self.members.iter().map(|(name, value)| (&**name, value)))
    }

    pub(super) fn untyped(self) -> Builder<()> {
        Builder { members: self.members, host_texts: self.host_texts, view: PhantomData }
    }

    pub(super) fn add<Other>(&mut self, mut other: Builder<Other>) {
        self.members.append(&mut other.members);
    }
}
