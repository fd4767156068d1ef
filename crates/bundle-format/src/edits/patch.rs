//! The files that a patch names, in the envelope of `apply_patch` or as a unified diff.

use evidence_canonical_json::Text;

pub(super) const BEGIN: &str = "*** Begin Patch";
const ENVELOPE_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
const GIT_HEADERS: [&str; 3] = ["rename from ", "rename to ", "copy to "];

pub(super) fn is_envelope(text: &str) -> bool {
    text.trim_start().starts_with(BEGIN)
}

/// The folder in which a command runs `apply_patch`, if it does. It is empty without a `cd`.
pub(super) fn applied_in(command: &str) -> Option<&str> {
    let command = command.trim_start();
    let moved = command.strip_prefix("cd ").and_then(|rest| rest.split_once("&&"));
    let (folder, command) = moved.unwrap_or(("", command));
    let folder = folder.trim().trim_matches(['"', '\'']);
    (command.trim_start().starts_with("apply_patch") && !folder.contains(['$', '`', '\n']))
        .then_some(folder)
}

pub(super) fn files(patch: &str, is_clipped: bool) -> Vec<Text> {
    let mut lines: Vec<_> = patch.lines().collect();
    if is_clipped {
        // It may end in the middle of a name.
        lines.pop();
    }
    let after = |headers: &'static [&str]| {
        lines.iter().filter_map(|line| headers.iter().find_map(|it| line.strip_prefix(it)))
    };
    let mut names: Vec<_> = after(&ENVELOPE_HEADERS).collect();
    if names.is_empty() {
        names.extend(after(&GIT_HEADERS));
        names.extend(lines.iter().filter_map(|line| git_header(line)));
        names.extend(lines.array_windows().filter_map(unified_header).flatten());
    }
    let names = names.into_iter().map(str::trim);
    names.filter(|name| !matches!(*name, "" | "/dev/null")).map(unescaped).collect()
}

/// The name in `diff --git a/x b/x`. An empty or binary file has no other header.
fn git_header(line: &str) -> Option<&str> {
    let names = line.strip_prefix("diff --git ")?;
    let (old, new) = names.split_at_checked(names.len() / 2)?;
    let old = old.trim_matches('"').strip_prefix("a/")?;
    (new.trim_start().trim_matches('"').strip_prefix("b/")? == old).then_some(old)
}

/// Git writes each byte of a name beyond ASCII in octal, as `\303`.
fn unescaped(name: &str) -> Text {
    let (mut bytes, mut rest) = (Vec::new(), name.trim_matches('"').as_bytes());
    while let Some((byte, after)) = match rest {
        [b'\\', a @ b'2'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
            Some(((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after))
        }
        _ => rest.split_first().map(|(byte, after)| (*byte, after)),
    } {
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8(bytes).map_or_else(|_| name.into(), Text::from)
}

/// The two names above a file's first hunk, without their times and Git's `a/` and `b/`.
fn unified_header<'a>([old, new, hunk]: &[&'a str; 3]) -> Option<[&'a str; 2]> {
    let name =
        |line: &'a str, mark| Some(line.strip_prefix(mark)?.split('\t').next()?.trim_matches('"'));
    let (old, new) = (name(old, "--- ")?, name(new, "+++ ")?);
    let plain =
        |name: &'a str, prefix| name.strip_prefix(prefix).or((name == "/dev/null").then_some(name));
    hunk.starts_with("@@").then(|| match (plain(old, "a/"), plain(new, "b/")) {
        (Some(old), Some(new)) => [old, new],
        // In `diff x.orig x`, only the second is the file.
        _ if new != "/dev/null" => [new, ""],
        _ => [old, ""],
    })
}
