//! What the log and the audit slice have in common: one JSON value a line.

use std::io;
use std::ops::ControlFlow;

use evidence_bundle_format::FileEntry;
use evidence_canonical_json::{ParseError, ParseErrorKind, Parser, Value};

use crate::finding::Report;
use crate::resave::BYTE_ORDER_MARK;
use crate::stream::{Consumer, Lines};
use crate::{Defect, Finding, Limits};

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) number: u64,
    pub(super) bytes: &'a [u8],
    /// Whether a newline follows, as one must.
    pub(super) is_ended: bool,
}

pub(super) type LineCheck<'a> = dyn FnMut(Line<'_>, &mut Report) + 'a;

/// Hands `check` each line of the file that `stream` reads. Gives its digest if all were seen.
pub(super) fn read(
    name: &str,
    stream: impl FnOnce(&mut Consumer<'_>) -> io::Result<Option<FileEntry>>,
    limits: &Limits,
    report: &mut Report,
    check: &mut LineCheck<'_>,
) -> Option<FileEntry> {
    let mut lines = Lines::new(limits.line_bytes);
    let entry = stream(&mut |chunk| {
        lines.feed(chunk, |number, bytes| {
            check(Line { number, bytes, is_ended: true }, report);
            if report.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    let number = lines.count + 1;
    if lines.overlong {
        let finding = Finding::over_limit("line bytes", limits.line_bytes, "more");
        report.add(finding.in_file(name).at_line(number));
    }
    let entry = report.accept(entry.map_err(|error| Finding::from(error).in_file(name)))??;
    if !lines.unfinished.is_empty() {
        check(Line { number, bytes: &lines.unfinished, is_ended: false }, report);
    }
    Some(entry)
}

/// Parses a line or a whole file. A text that is not strict JSON is the defect `malformed`.
pub(super) fn parse<'a>(
    parser: &'a mut Parser,
    text: &'a [u8],
    malformed: Defect,
) -> Result<Value<'a>, Finding> {
    parser.parse_bytes(text).map_err(|error| match error {
        ParseError { kind: ParseErrorKind::TooDeep(limit), .. } => {
            Finding::over_limit("nesting", limit, "more")
        }
        ParseError { kind: ParseErrorKind::TooManyValues(limit), .. } => {
            Finding::over_limit("values", limit, "more")
        }
        _ if text.trim_ascii().is_empty() => malformed.because("it is blank"),
        _ if text.starts_with(BYTE_ORDER_MARK) => {
            malformed.because("it starts with a byte-order mark, which an editor may have added")
        }
        _ if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
            malformed.because("it was saved again as UTF-16")
        }
        ParseError { kind, offset } => {
            let before = &text[..offset];
            let line = memchr::memchr_iter(b'\n', before).count() as u64 + 1;
            let column = offset - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
            malformed.because(format_args!("{kind} at byte {column}")).at_line(line)
        }
    })
}
