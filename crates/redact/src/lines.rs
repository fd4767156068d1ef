//! Moving about in text, and past what tools put in front of each line.

use std::ops::Range;

/// How far a rule looks back for the start of its line. Without a bound, one long line of
/// near-misses would take quadratic time.
const LOOKBEHIND: usize = 256;

/// The end of the run of `class` that starts at `at`.
pub(crate) fn skip(text: &[u8], at: usize, class: impl Fn(&u8) -> bool) -> usize {
    at + text[at..].iter().take_while(|byte| class(byte)).count()
}

/// The start of the run of `class` that ends at `at`, looking back a bounded way.
pub(crate) fn skip_back(text: &[u8], at: usize, class: impl Fn(&u8) -> bool) -> usize {
    at - text[..at].iter().rev().take(LOOKBEHIND).take_while(|byte| class(byte)).count()
}

/// The text up to `bytes` past `at`.
pub(crate) fn bounded(text: &[u8], at: usize, bytes: usize) -> &[u8] {
    &text[..text.len().min(at + bytes)]
}

pub(crate) fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub(crate) fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(crate) fn is_quote(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

pub(crate) fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Where the line that holds `at` starts, or as far back as rules look.
pub(crate) fn line_start(text: &[u8], at: usize) -> usize {
    skip_back(text, at, |byte| !is_break(byte))
}

pub(crate) fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// A line, without its line number, `grep` prefix or diff marker.
pub(crate) struct Line {
    pub(crate) indent: usize,
    /// What follows the indentation, without white space at its end.
    pub(crate) content: Range<usize>,
}

impl Line {
    /// Reads the line that spans `range`.
    pub(crate) fn read(text: &[u8], range: Range<usize>) -> Self {
        let text = &text[..range.end];
        let margin = range.start + gutter(&text[range.start..]);
        let marked = match &text[margin..] {
            // At the margin, a dash and one space start a list item.
            [b'-', b' ', next, ..] if *next != b' ' => false,
            [b'-', b'-', ..] => false,
            [marker, ..] => b"+-><".contains(marker),
            [] => false,
        };
        let start = skip(text, margin + usize::from(marked), is_blank);
        Self { indent: start - margin, content: start..text.trim_ascii_end().len().max(start) }
    }
}

/// The lines after the one that holds `at`.
pub(crate) fn lines_after(text: &[u8], at: usize) -> impl Iterator<Item = Line> {
    let mut end = line_end(text, at);
    std::iter::from_fn(move || {
        let start = end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
        end = line_end(text, Some(start).filter(|&start| start < text.len())?);
        Some(Line::read(text, start..end))
    })
}

/// The length of a prefix such as `   12\t`, `12:`, `12→`, `12 | ` or `src/app.yml-12-`.
fn gutter(line: &[u8]) -> usize {
    let line = bounded(line, 0, LOOKBEHIND);
    let digits = skip(line, 0, is_blank);
    let after = skip(line, digits, u8::is_ascii_digit);
    let marks = ["\t", ":", "-", "→", "|", " |", " │"];
    if let Some(mark) = marks.iter().find(|mark| line[after..].starts_with(mark.as_bytes()))
        && after > digits
    {
        return after + mark.len();
    }
    let path = &line[..skip(line, 0, |byte| byte.is_ascii_graphic() && !b"=\"'".contains(byte))];
    let numbered = (1..path.len()).filter(|&at| matches!(path[at], b':' | b'-')).find_map(|at| {
        let end = skip(path, at + 1, u8::is_ascii_digit);
        (end > at + 1 && path.get(end) == Some(&path[at])).then_some(end + 1)
    });
    numbered.unwrap_or(0)
}
