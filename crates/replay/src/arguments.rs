//! What a tool call's arguments say it is about.

use evidence_bundle_format::PathArgument;
use evidence_bundle_format::schema::ToolCall;
use evidence_canonical_json::Value;

use crate::words;

const TELLING_ARGUMENTS: [&str; 3] = ["command", "query", "url"];

fn names_the_file(name: Value<'_>) -> bool {
    name.as_str().and_then(|name| PathArgument::named(&name)) == Some(PathArgument::File)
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
    let note = match (call.args().is_clipped(), call.is_obscured()) {
        (true, _) => "(clipped) ",
        (false, true) => "(obscured) ",
        (false, false) => "",
    };
    format!("{note}{}", values(call))
}

fn values(call: ToolCall<'_>) -> String {
    let args = call.args().stored();
    let mut members = telling_first(args);
    members.retain(|(_, value)| !value.is_null());
    match members[..] {
        [] if args.is_null() || args.source() == "{}" => {
            let label = call.meta().as_str().map(|label| words::brief(&label));
            label.or_else(|| words::not_sent("arguments", call.args())).unwrap_or_default()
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
