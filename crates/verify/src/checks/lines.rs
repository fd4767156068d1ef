//! What the log and the audit slice have in common: one JSON value a line.

use std::io;

use evidence_bundle_format::{FileEntry, Line, Lines};
use evidence_canonical_json::{ParseError, ParseErrorKind, Parser, Value};

use crate::finding::Report;
use crate::resave::BYTE_ORDER_MARK;
use crate::stream::Consumer;
use crate::{Defect, Finding, Limits};

pub(super) type LineCheck<'a> = dyn FnMut(Line<'_>, &mut Report) + 'a;

/// Hands `check` each line of the file that `stream` reads. Gives its digest if all were seen.
pub(super) fn read(
    name: &str,
    stream: impl FnOnce(&mut Consumer<'_>) -> io::Result<Option<FileEntry>>,
    limits: &Limits,
    report: &mut Report,
    check: &mut LineCheck<'_>,
) -> Option<FileEntry> {
    let mut count = 0;
    let entry = stream(&mut |file| {
        let mut lines = Lines::new(file, limits.line_bytes);
        while let Some(line) = lines.next_line()? {
            count = line.number;
            check(line, report);
            if line.is_ended && report.is_full() {
                return Ok(false);
            }
        }
        Ok(true)
    });
    let finding = |error: io::Error| match error.kind() {
        io::ErrorKind::FileTooLarge => {
            Finding::over_limit("line bytes", limits.line_bytes, "more").at_line(count + 1)
        }
        _ => Finding::from(error),
    };
    report.accept(entry.map_err(|error| finding(error).in_file(name)))?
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
