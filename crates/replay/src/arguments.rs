//! What a tool call's arguments say it is about.

use evidence_bundle_format::{Event, EventKind};
use evidence_canonical_json::{Text, Value, trim};

use crate::words;

const EDITING_TOOLS: [&str; 3] = ["write", "edit", "apply_patch"];
const PATH_ARGUMENTS: [&str; 3] = ["path", "file_path", "filePath"];
const TELLING_ARGUMENTS: [&str; 3] = ["command", "query", "url"];
const PATCH_ARGUMENTS: [&str; 2] = ["input", "patch"];
const PATCH_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// The files that an event touches: those of a snapshot, or of a call to an editing tool.
pub fn touched_paths(event: &Event<'_>) -> Vec<Text> {
    let data = event.data;
    match event.kind {
        EventKind::Snapshot => {
            data.field("files").items().filter_map(|file| file.field("path").as_text()).collect()
        }
        EventKind::ToolCall if EDITING_TOOLS.iter().any(|tool| data.field("name").is_str(tool)) => {
            edited_paths(data.field("args"))
        }
        _ => Vec::new(),
    }
}

fn edited_paths(args: Value<'_>) -> Vec<Text> {
    if let Some(path) = PATH_ARGUMENTS.iter().find_map(|name| trimmed(args.field(name).as_text()?))
    {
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
        let telling = PATH_ARGUMENTS.iter().chain(&TELLING_ARGUMENTS).any(|it| name.is_str(it));
        (!telling, value.source().len() > words::BRIEF_CHARS)
    });
    members
}

/// A call's arguments on one short line: the values themselves, else the caller's own label.
pub(crate) fn gist(call: Value<'_>) -> String {
    let args = call.field("args");
    let mut members = telling_first(args);
    members.retain(|(_, value)| !value.is_null());
    match members[..] {
        [] if args.is_null() || args.source() == "{}" => {
            words::brief(&call.field("meta").as_str().unwrap_or_default())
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
