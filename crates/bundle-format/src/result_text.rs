use std::borrow::Cow;

use evidence_canonical_json::{Kind, Value};

use crate::words::{has, squeezed};

/// The members that describe an error. Gemini puts the last two beside it.
const ERROR_KEYS: &str =
    "error code errorcode status statuscode message details reason llmcontent returndisplay";

/// The text of a tool's result, which is what `resultDigest` covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ResultText<'a> {
    /// The result is a text, or carries one.
    Text(Cow<'a, str>),
    /// The result carries no text, so this is its compact JSON.
    Json(String),
}

impl ResultText<'_> {
    /// The text, of either kind.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Json(json) => json,
        }
    }
}

/// A result's text: itself, else its `text`, else the `text` parts of its `content` joined by
/// newlines, else its compact JSON. No result at all is the empty text.
pub fn result_text(result: Value<'_>) -> ResultText<'_> {
    carried_text(result).map_or_else(|| ResultText::Json(result.compact()), ResultText::Text)
}

/// The [`result_text`], unless that is the result's JSON.
pub fn carried_text(result: Value<'_>) -> Option<Cow<'_, str>> {
    if result.is_null() {
        return Some("".into());
    }
    let parts = result.field("content").items().filter_map(|part| part.field("text").as_str());
    let whole = result.as_str().or_else(|| result.field("text").as_str());
    whole.or_else(|| parts.reduce(|text, part| text + "\n" + part))
}

/// The JSON of all that [`result_text`] leaves out of a result, unless that is nothing.
pub fn rest_of_result(result: Value<'_>) -> Option<String> {
    let has_text = |value: Value<'_>| value.field("text").kind() == Kind::String;
    let is_bare = |part: Value<'_>| {
        has_text(part)
            && part.members().count() == 1 + usize::from(part.field("type").is_str("text"))
    };
    let (parts, mut rest) = (result.field("content").items(), String::new());
    if has_text(result) {
        open_object_without(result, "text", &mut rest);
    } else if parts.clone().any(has_text) {
        open_object_without(result, "content", &mut rest);
        if !parts.clone().all(is_bare) {
            rest.extend([comma_after(&rest), "\"content\":["]);
            for part in parts {
                rest += comma_after(&rest);
                if has_text(part) {
                    open_object_without(part, "text", &mut rest);
                    rest.push('}');
                } else {
                    rest += part.source();
                }
            }
            rest.push(']');
        }
    }
    (rest.len() > "{".len()).then(|| rest + "}")
}

/// Appends an object without one of its members, and without its closing brace.
fn open_object_without(object: Value<'_>, name: &str, json: &mut String) {
    json.push('{');
    for (key, value) in object.members().filter(|(key, _)| !key.is_str(name)) {
        json.extend([comma_after(json), key.source(), ":", value.source()]);
    }
}

fn comma_after(json: &str) -> &'static str {
    if json.ends_with(['{', '[']) { "" } else { "," }
}

/// Whether a structured result says of itself that the call failed.
pub fn flags_error(result: Value<'_>) -> bool {
    let is = |answer, names: &[&str]| {
        names.iter().any(|name| result.field(name).as_bool() == Some(answer))
    };
    // Beside other members, `error` may be data that the call was asked for.
    let is_detail = |key: Value<'_>| key.as_str().is_some_and(|it| has(ERROR_KEYS, &squeezed(&it)));
    let has_error = || {
        matches!(result.field("error").kind(), Kind::String | Kind::Object)
            && !matches!(result.field("error").compact().as_str(), "\"\"" | "{}")
    };
    let is_only_error = result.members().all(|(key, _)| is_detail(key))
        && (result.field("status").is_str("error") || has_error());
    is(true, &["isError", "is_error", "error"]) || is(false, &["ok", "success"]) || is_only_error
}
