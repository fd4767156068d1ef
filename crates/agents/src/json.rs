//! Small readings of an agent's JSON.

use evidence_canonical_json::{Kind, Value};

/// A member that is a string and not empty.
pub(crate) fn text(object: Value<'_>, name: &str) -> Option<String> {
    object.field(name).as_str().filter(|text| !text.is_empty()).map(Into::into)
}

pub(crate) fn is(object: Value<'_>, name: &str, value: &str) -> bool {
    object.field(name).is_str(value)
}

/// A string, or else the `text` of each part in a list.
pub(crate) fn texts(content: Value<'_>) -> String {
    let parts =
        content.items().filter_map(|part| part.field("text").as_str().or_else(|| part.as_str()));
    content.as_str().unwrap_or_else(|| Vec::from_iter(parts).join("\n").into()).into_owned()
}

/// A result's JSON, with a list of parts put where the recorder looks for them.
pub(crate) fn result(content: Value<'_>) -> String {
    match content.kind() {
        Kind::Array => format!("{{\"content\":{}}}", content.source()),
        _ => content.source().to_owned(),
    }
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
