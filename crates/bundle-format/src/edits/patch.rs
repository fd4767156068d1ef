//! The files that a patch names, in the envelope of `apply_patch` or as a unified diff.

use evidence_canonical_json::Text;

pub(super) const BEGIN: &str = "*** Begin Patch";
const ENVELOPE_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
const GIT_HEADERS: [&str; 3] = ["rename from ", "rename to ", "copy to "];

pub(super) fn is_envelope(text: &str) -> bool {
    text.trim_start().starts_with(BEGIN)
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
        names.extend(lines.array_windows().filter_map(unified_header).flatten());
    }
    let names = names.into_iter().map(str::trim);
    names.filter(|name| !matches!(*name, "" | "/dev/null")).map(Text::from).collect()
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
