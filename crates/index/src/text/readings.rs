//! The texts that a person reads in a JSON value.

use std::borrow::Cow;
use std::sync::LazyLock;

use evidence_bundle_format::is_command_argument;
use evidence_canonical_json::{Document, Kind, Value};
use regex::{Captures, Regex};

/// A callback that is given each text in turn, until it finds something.
pub(super) type Look<'a, T> = dyn FnMut(&str) -> Option<T> + 'a;

/// How often JSON may have been put in a string of other JSON.
const MOST_LAYERS: usize = 4;

/// A run of JSON's escapes, or a code that colours a terminal.
static ENCODED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+|\x1b\[[0-9;:]*[mK]"#).ok());

/// Like [`in_value`], without the outermost names, which are the same in every call.
pub(super) fn in_arguments<T>(arguments: Value<'_>, look: &mut Look<'_, T>) -> Option<T> {
    // Some hosts give arguments as JSON in a string.
    let inner = arguments.as_str().and_then(|json| Document::parse(json.into_owned()).ok());
    let arguments = inner.as_ref().map_or(arguments, Document::root);
    if arguments.kind() != Kind::Object {
        return in_value(arguments, look);
    }
    let found = arguments.members().find_map(|(_, argument)| in_value(argument, look));
    found.or_else(|| look(&as_command_line(arguments)?))
}

/// Looks at the strings, numbers and names at any depth, in the order written. A name may be data,
/// such as a path or a variable.
pub(super) fn in_value<T>(mut value: Value<'_>, look: &mut Look<'_, T>) -> Option<T> {
    let mut pending = Vec::new();
    loop {
        let found = match value.kind() {
            Kind::Null | Kind::Bool => None,
            Kind::Number => look(value.source()),
            Kind::String => in_string(value.as_str()?, look),
            Kind::Array | Kind::Object => {
                let start = pending.len();
                pending.extend(value.items().chain(value.members().flat_map(<[_; 2]>::from)));
                pending[start..].reverse();
                as_command_line(value).and_then(|line| look(&line))
            }
        };
        if found.is_some() {
            return found;
        }
        value = pending.pop()?;
    }
}

/// A person reads `["rm", "-rf"]` as `rm -rf`, and `{"command": "rm", "args": ["-rf"]}` too.
fn as_command_line<'a>(value: Value<'a>) -> Option<String> {
    let is_command = |name: Value<'_>| name.as_str().is_some_and(|it| is_command_argument(&it));
    let parts = value.members().filter(|(name, _)| is_command(*name)).map(|(_, part)| part);
    let program = parts.clone().filter(|part| part.kind() == Kind::String);
    let word = |word: Value<'a>| match word.kind() {
        Kind::Number => Some(word.source().into()),
        _ => word.as_str(),
    };
    let words = program.chain(parts.flat_map(Value::items)).chain(value.items());
    let words: Vec<_> = words.map(word).collect::<Option<_>>()?;
    (words.len() > 1).then(|| words.join(" "))
}

/// Looks at a string as it stands, and then without each layer of escapes and colours. JSON may be
/// anywhere in it and may be clipped, so it is not parsed.
fn in_string<T>(mut text: Cow<'_, str>, look: &mut Look<'_, T>) -> Option<T> {
    for _ in 0..MOST_LAYERS {
        if let Some(found) = look(&text) {
            return Some(found);
        }
        let Cow::Owned(plainer) = ENCODED.as_ref()?.replace_all(&text, decoded) else {
            return None;
        };
        text = plainer.into();
    }
    look(&text)
}

fn decoded(code: &Captures<'_>) -> String {
    let code = &code[0];
    if code.starts_with('\\') {
        serde_json::from_str(&format!("\"{code}\"")).unwrap_or_else(|_| code.to_owned())
    } else {
        String::new()
    }
}
