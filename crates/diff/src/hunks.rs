//! The hunks of a unified diff. Only a newline ends a line, so a CR is part of it.

use std::ops::Range;

use evidence_replay::LineKind;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

const CONTEXT_LINES: u32 = 3;

/// The contents as text, unless they are binary.
pub(crate) fn as_text(contents: &[u8]) -> Option<&str> {
    str::from_utf8(contents).ok().filter(|text| !text.contains('\0'))
}

/// Hands on each line of each hunk. A line of a file has its newline, if it had one.
pub(crate) fn each_line(before: &str, after: &str, mut visit: impl FnMut(LineKind, &str)) {
    let input = InternedInput::new(before, after);
    // Myers, whose heuristics keep the time down on a large file of few different lines.
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<_> = diff.hunks().collect();
    let are_close = |a: &Hunk, b: &Hunk| b.before.start - a.before.end <= 2 * CONTEXT_LINES;
    for group in edits.chunk_by(are_close) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let lines_below = u32::try_from(input.before.len()).unwrap_or(u32::MAX) - last.before.end;
        let (above, below) =
            (first.before.start.min(CONTEXT_LINES), lines_below.min(CONTEXT_LINES));
        let old = first.before.start - above..last.before.end + below;
        let new = first.after.start - above..last.after.end + below;
        visit(LineKind::Position, &format!("@@ -{} +{} @@\n", position(&old), position(&new)));
        let mut lines = |kind, range: Range<u32>| {
            let side = if kind == LineKind::Added { &input.after } else { &input.before };
            range.for_each(|line| visit(kind, input.interner[side[line as usize]]));
        };
        let mut next = old.start;
        for edit in group {
            lines(LineKind::Context, next..edit.before.start);
            lines(LineKind::Removed, edit.before.clone());
            lines(LineKind::Added, edit.after.clone());
            next = edit.before.end;
        }
        lines(LineKind::Context, next..old.end);
    }
}

/// An empty range is given by the line before it.
fn position(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}
