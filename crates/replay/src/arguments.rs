//! What a tool call's arguments say it is about.

use evidence_bundle_format::schema::ToolCall;
use evidence_bundle_format::{Body, Event, PathArgument};
use evidence_canonical_json::{Text, Value, trim};

use crate::words;

const EDITING_TOOLS: [&str; 3] = ["write", "edit", "apply_patch"];

const TELLING_ARGUMENTS: [&str; 3] = ["command", "query", "url"];
const PATCH_ARGUMENTS: [&str; 2] = ["input", "patch"];
const PATCH_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// The files that an event touches: those of a snapshot, or of a call to an editing tool.
pub fn touched_paths(event: &Event<'_>) -> Vec<Text> {
    match event.body() {
        Body::Snapshot(snapshot) => {
            snapshot.files().into_iter().filter_map(|file| file.path).collect()
        }
        Body::ToolCall(call) if call.name().is_some_and(|name| EDITING_TOOLS.contains(&&*name)) => {
            edited_paths(call.args().stored())
        }
        _ => Vec::new(),
    }
}

fn names_the_file(name: Value<'_>) -> bool {
    name.as_str().and_then(|name| PathArgument::named(&name)) == Some(PathArgument::File)
}

fn edited_paths(args: Value<'_>) -> Vec<Text> {
    let mut files = args.members().filter(|(name, _)| names_the_file(*name));
    if let Some(path) = files.find_map(|(_, path)| trimmed(path.as_text()?)) {
        return vec![path];
    }
    let patch = PATCH_ARGUMENTS.iter().find_map(|name| args.field(name).as_str());
    let named = |line: &str| {
        trimmed(PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))?.into())
    };
    patch.unwrap_or_default().lines().filter_map(named).collect()
}

fn trimmed(path: Text) -> Option<Text> {
    match trim(&path) {
        "" => None,
        whole if whole.len() == path.len() => Some(path),
        part => Some(part.into()),
    }
}

/// An object's members, so ordered that a path is not pushed out of sight by a file's contents.
pub(crate) fn telling_first(args: Value<'_>) -> Vec<(Value<'_>, Value<'_>)> {
    let mut members: Vec<_> = args.members().collect();
    members.sort_by_key(|(name, value)| {
        let telling = names_the_file(*name) || TELLING_ARGUMENTS.iter().any(|it| name.is_str(it));
        (!telling, value.source().len() > words::BRIEF_CHARS)
    });
    members
}

/// A call's arguments on one short line: the values themselves, else the caller's own label.
pub(crate) fn gist(call: ToolCall<'_>) -> String {
    let args = call.args().stored();
    let mut members = telling_first(args);
    members.retain(|(_, value)| !value.is_null());
    match members[..] {
        [] if args.is_null() || args.source() == "{}" => {
            words::brief(&call.meta().as_str().unwrap_or_default())
        }
        [] => words::brief(&words::plain(args)),
        [(_, only)] => words::brief(&words::plain(only)),
        _ => {
            let mut line = String::new();
            for (name, value) in members {
                if line.len() > words::BRIEF_CHARS {
                    return words::brief(&(line + "…"));
                }
                line += &format!("{}={} ", words::plain(name), words::brief(&words::plain(value)));
            }
            words::brief(&line)
        }
    }
}
