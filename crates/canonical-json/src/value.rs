use std::borrow::Cow;

use crate::string;
use crate::tape::{self, Escapes, Node, Tag};
use crate::text::{Text, serialize_raw};

/// A double holds every integer up to this one exactly.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The six types of JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are JSON's own")]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A cursor on one value of a parsed text.
///
/// Readers of the format accept missing and null fields alike, so [`field`](Self::field) gives
/// null for a missing member and every accessor gives `None`, or nothing, for the wrong type.
/// It serializes, with `serde_json`, as its source text.
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("{}", self.source())]
pub struct Value<'a> {
    pub(crate) text: &'a str,
    pub(crate) tape: &'a [Node],
    pub(crate) at: u32,
}

static NULL_TAPE: [Node; 1] = [Node { tag: Tag::Null, start: 0, end: 4, link: 1 }];

impl<'a> Value<'a> {
    /// The value `null`.
    pub fn null() -> Self {
        Self::root("null", &NULL_TAPE)
    }

    pub(crate) fn root(text: &'a str, tape: &'a [Node]) -> Self {
        Self { text, tape, at: 0 }
    }

    pub(crate) fn node(self) -> &'a Node {
        &self.tape[self.at as usize]
    }

    pub(crate) fn moved_to(self, at: u32) -> Self {
        Self { at, ..self }
    }

    /// Which of JSON's types this is.
    pub fn kind(self) -> Kind {
        match self.node().tag {
            Tag::Null => Kind::Null,
            Tag::True | Tag::False => Kind::Bool,
            Tag::CanonicalNumber | Tag::Number => Kind::Number,
            Tag::String(_) => Kind::String,
            Tag::Array => Kind::Array,
            Tag::Object => Kind::Object,
        }
    }

    /// The value's text as it was written.
    pub fn source(self) -> &'a str {
        &self.text[self.node().span()]
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// Whether this is `true`.
    pub fn is_true(self) -> bool {
        self.node().tag == Tag::True
    }

    /// The value of a boolean.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.is_true())
    }

    /// The value of a number.
    pub fn as_f64(self) -> Option<f64> {
        (self.kind() == Kind::Number).then(|| self.source().parse().ok())?
    }

    /// The value of a whole number from 0 to 2⁵³ − 1, however it is spelt.
    pub fn as_u64(self) -> Option<u64> {
        if self.node().tag == Tag::CanonicalNumber {
            return self.source().parse().ok();
        }
        let number = self.as_f64()?;
        #[expect(clippy::cast_possible_truncation, reason = "the range is checked")]
        (number.fract() == 0.0 && (0.0..=MAX_SAFE_INTEGER).contains(&number))
            .then_some(number as u64)
    }

    /// The text of a string, with U+FFFD for each lone surrogate.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let node = self.node();
        match node.tag {
            Tag::String(Escapes::None) => Some(node.contents(self.text).into()),
            Tag::String(_) => Some(string::unescape(node.contents(self.text)).into()),
            _ => None,
        }
    }

    /// The text of a string, owned and with its lone surrogates.
    pub fn as_text(self) -> Option<Text> {
        let lossy = self.as_str()?.into_owned();
        let node = self.node();
        let inexact = node.tag == Tag::String(Escapes::Other)
            && string::has_lone_surrogate(node.contents(self.text));
        Some(Text::new(lossy, inexact.then(|| self.canonical())))
    }

    /// Whether this is a string that says `text`.
    #[inline]
    pub fn is_str(self, text: &str) -> bool {
        let node = self.node();
        match node.tag {
            Tag::String(Escapes::None) => {
                node.span().len() == text.len() + 2 && node.contents(self.text) == text
            }
            Tag::String(_) => string::says(node.contents(self.text), text),
            _ => false,
        }
    }

    /// An object's member, if it has one of this name.
    pub fn get(self, name: &str) -> Option<Self> {
        if self.node().tag != Tag::Object {
            return None;
        }
        let key = tape::keys(self.tape, self.at).find(|key| self.moved_to(*key).is_str(name))?;
        Some(self.moved_to(key + 1))
    }

    /// An object's member, or null.
    pub fn field(self, name: &str) -> Self {
        self.get(name).unwrap_or_else(Self::null)
    }

    /// An object's keys and values, in the order written.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let keys = (self.node().tag == Tag::Object).then(|| tape::keys(self.tape, self.at));
        keys.into_iter().flatten().map(move |key| (self.moved_to(key), self.moved_to(key + 1)))
    }

    /// An array's items.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let items = (self.node().tag == Tag::Array).then(|| tape::items(self.tape, self.at));
        items.into_iter().flatten().map(move |item| self.moved_to(item))
    }
}

impl serde::Serialize for Value<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_raw(self.source(), serializer)
    }
}
