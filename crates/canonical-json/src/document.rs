use std::borrow::Cow;

use serde::de::Error;
use serde_json::value::RawValue;

use crate::parse::utf8;
use crate::tape::Node;
use crate::{ParseError, Parser, Text, Value};

/// One parsed JSON text, borrowed or owned. To parse many, a [`Parser`] is cheaper.
#[derive(Debug, Clone)]
pub struct Document<'a> {
    text: Cow<'a, str>,
    tape: Vec<Node>,
}

impl<'a> Document<'a> {
    /// Parses a `&str` or a `String`, as [`Parser::parse`] does.
    pub fn parse(text: impl Into<Cow<'a, str>>) -> Result<Self, ParseError> {
        let text = text.into();
        let mut parser = Parser::default();
        parser.parse(&text)?;
        Ok(Self { text, tape: parser.tape })
    }

    /// Parses bytes that must be UTF-8.
    pub fn parse_bytes(bytes: &'a [u8]) -> Result<Self, ParseError> {
        Self::parse(utf8(bytes)?)
    }

    /// The document of anything that serde can write as JSON.
    pub fn of(value: &(impl serde::Serialize + ?Sized)) -> serde_json::Result<Self> {
        Self::parse(serde_json::to_string(value)?).map_err(serde::ser::Error::custom)
    }

    /// The outermost value.
    pub fn root(&self) -> Value<'_> {
        Value::root(&self.text, &self.tape)
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let document = Document::parse(raw.get()).map_err(D::Error::custom)?;
        document.root().as_text().ok_or_else(|| D::Error::custom("expected a string"))
    }
}
