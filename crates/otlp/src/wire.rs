//! The parts of OTLP's messages that are read, in both of its encodings.

use std::borrow::Cow;

use prost::Message;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Error;

/// The two forms of an OTLP/HTTP body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// `application/x-protobuf`.
    Protobuf,
    /// `application/json`.
    Json,
}

impl Encoding {
    /// The encoding that a `Content-Type` names.
    pub fn of_content_type(content_type: &str) -> Option<Self> {
        match &*content_type.split(';').next()?.trim().to_ascii_lowercase() {
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            _ => None,
        }
    }

    /// The `Content-Type` of an answer.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    /// The body of a success.
    pub fn success(self) -> &'static [u8] {
        match self {
            Self::Protobuf => b"",
            Self::Json => b"{}",
        }
    }
}

/// The spans of one `POST /v1/traces`.
#[derive(Debug, Clone)]
pub struct Request(pub(crate) Export);

impl Request {
    /// Reads a body that is not compressed.
    pub fn decode(body: &[u8], encoding: Encoding) -> Result<Self, Error> {
        let export = match encoding {
            Encoding::Protobuf => Export::decode(body).map_err(|error| error.to_string()),
            // The error's own words would repeat a value, which may be a secret.
            Encoding::Json => serde_json::from_slice(body).map_err(|error| {
                format!("a fault at line {}, column {}", error.line(), error.column())
            }),
        };
        let request = Self(export.map_err(Error::Malformed)?);
        let is_named = |(_, span): (_, &Span)| span.trace_id.len() == 16 && span.span_id.len() == 8;
        let is_sound = request.spans().all(is_named);
        is_sound.then_some(request).ok_or_else(|| {
            Error::Malformed(
                "a span needs a trace id of 16 bytes and a span id of 8, in JSON as hex".into(),
            )
        })
    }

    /// Each span, with the attributes of its resource.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (&[KeyValue], &Span)> {
        self.0.resource_spans.iter().flat_map(|group| {
            let resource = group.resource.as_ref().map_or(&[][..], |it| &it.attributes);
            group
                .scope_spans
                .iter()
                .flat_map(|scope| &scope.spans)
                .map(move |span| (resource, span))
        })
    }
}

macro_rules! messages {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {
        $(#[derive(Clone, PartialEq, Message, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name { $($(#[$attribute])* pub(crate) $field: $type,)* })*
    };
}

messages! {
    Export {
        #[prost(message, repeated, tag = "1")] resource_spans: Vec<ResourceSpans>,
    }
    ResourceSpans {
        #[prost(message, optional, tag = "1")] resource: Option<Resource>,
        #[prost(message, repeated, tag = "2")] scope_spans: Vec<ScopeSpans>,
    }
    Resource {
        #[prost(message, repeated, tag = "1")] attributes: Vec<KeyValue>,
    }
    ScopeSpans {
        #[prost(message, repeated, tag = "2")] spans: Vec<Span>,
    }
    Span {
        #[prost(bytes, tag = "1")] #[serde(deserialize_with = "hex")] trace_id: Vec<u8>,
        #[prost(bytes, tag = "2")] #[serde(deserialize_with = "hex")] span_id: Vec<u8>,
        #[prost(bytes, tag = "4")] #[serde(deserialize_with = "hex")] parent_span_id: Vec<u8>,
        #[prost(bytes, tag = "5")] #[serde(deserialize_with = "text")] name: Vec<u8>,
        #[prost(fixed64, tag = "7")] #[serde(deserialize_with = "number")] start_time_unix_nano: u64,
        #[prost(fixed64, tag = "8")] #[serde(deserialize_with = "number")] end_time_unix_nano: u64,
        #[prost(message, repeated, tag = "9")] attributes: Vec<KeyValue>,
        #[prost(message, repeated, tag = "11")] events: Vec<SpanEvent>,
        #[prost(message, optional, tag = "15")] status: Option<Status>,
        #[prost(fixed32, tag = "16")] #[serde(deserialize_with = "number")] flags: u32,
    }
    SpanEvent {
        #[prost(string, tag = "2")] name: String,
        #[prost(message, repeated, tag = "3")] attributes: Vec<KeyValue>,
    }
    Status {
        #[prost(bytes, tag = "2")] #[serde(deserialize_with = "text")] message: Vec<u8>,
        #[prost(int32, tag = "3")] #[serde(deserialize_with = "status_code")] code: i32,
    }
    KeyValue {
        #[prost(string, tag = "1")] key: String,
        #[prost(message, optional, tag = "2")] value: Option<AnyValue>,
    }
    AnyValue {
        #[prost(bytes, optional, tag = "1")] #[serde(deserialize_with = "some_text")] string_value: Option<Vec<u8>>,
        #[prost(bool, optional, tag = "2")] bool_value: Option<bool>,
        #[prost(int64, optional, tag = "3")] #[serde(deserialize_with = "some_number")] int_value: Option<i64>,
        #[prost(double, optional, tag = "4")] #[serde(deserialize_with = "some_number")] double_value: Option<f64>,
        #[prost(message, optional, boxed, tag = "5")] array_value: Option<Box<Values>>,
        #[prost(message, optional, boxed, tag = "6")] kvlist_value: Option<Box<Members>>,
    }
    Values {
        #[prost(message, repeated, tag = "1")] values: Vec<AnyValue>,
    }
    Members {
        #[prost(message, repeated, tag = "1")] values: Vec<KeyValue>,
    }
}

const STATUS_ERROR: i32 = 2;
const REMOTE_PARENT: u32 = 0x200;

impl Span {
    pub(crate) fn has_remote_parent(&self) -> bool {
        self.flags & REMOTE_PARENT != 0
    }

    /// The message of its status, which may be empty, if that is an error.
    pub(crate) fn failure(&self) -> Option<Cow<'_, str>> {
        let status = self.status.as_ref().filter(|status| status.code == STATUS_ERROR)?;
        Some(String::from_utf8_lossy(&status.message))
    }
}

impl AnyValue {
    /// A string as it is, and anything else as JSON, which is how most frameworks send it anyway.
    pub(crate) fn text(&self) -> Option<Cow<'_, str>> {
        let as_json =
            || Some(self.json()).filter(|json| !json.is_null()).map(|json| json.to_string().into());
        self.string_value.as_deref().map(String::from_utf8_lossy).or_else(as_json)
    }

    fn json(&self) -> serde_json::Value {
        let member =
            |it: &KeyValue| (it.key.clone(), it.value.as_ref().map(Self::json).unwrap_or_default());
        let kinds = [
            self.string_value.as_deref().map(|text| String::from_utf8_lossy(text).into()),
            self.bool_value.map(Into::into),
            self.int_value.map(Into::into),
            self.double_value.map(Into::into),
            self.array_value.as_ref().map(|list| list.values.iter().map(Self::json).collect()),
            self.kvlist_value.as_ref().map(|list| list.values.iter().map(member).collect()),
        ];
        kinds.into_iter().flatten().next().unwrap_or_default()
    }
}

/// Bytes, since an exporter may cut a string in the middle of a character, and one such string
/// must not cost its whole batch.
fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    Ok(some_text(from)?.unwrap_or_default())
}

fn some_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<u8>>, D::Error> {
    struct Text;
    impl<'de> Visitor<'de> for Text {
        type Value = Option<Vec<u8>>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_none<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
            from.deserialize_bytes(self)
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
            Ok(Some(bytes.to_vec()))
        }
    }
    from.deserialize_option(Text)
}

fn hex<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    const_hex::decode(text(from)?).map_err(de::Error::custom)
}

/// A number as it is written, with or without quotes.
fn digits<'de, D: Deserializer<'de>>(from: D) -> Result<&'de str, D::Error> {
    Ok(<&serde_json::value::RawValue>::deserialize(from)?.get().trim_matches('"'))
}

fn some_number<'de, D: Deserializer<'de>, T: std::str::FromStr>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(digits(from)?.parse().ok())
}

fn number<'de, D: Deserializer<'de>, T: std::str::FromStr + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(some_number(from)?.unwrap_or_default())
}

fn status_code<'de, D: Deserializer<'de>>(from: D) -> Result<i32, D::Error> {
    Ok(if matches!(digits(from)?, "2" | "STATUS_CODE_ERROR") { STATUS_ERROR } else { 0 })
}
