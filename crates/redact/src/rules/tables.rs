//! Columns under a secret's name, in CSV, in the tables that programs print, and in SQL `INSERT`.

use std::ops::Range;

use super::scan::Scan;
use crate::judge::names::{self, Hint};
use crate::judge::values;
use crate::lines::{
    self, Line, bounded, in_name, is_blank, is_break, is_quote, line_end, lines_after, skip,
    skip_back,
};
use crate::words::{has, holds};

/// A longer line is not taken for a heading.
const MAX_HEADING_BYTES: usize = 4096;
/// What can separate cells. Two spaces stand for any wider gap too.
const SEPARATORS: [&str; 7] = ["|", "│", "┃", "\t", ",", ";", "  "];

/// Masks the secret columns of the table whose heading holds `name`. Returns how far it read;
/// earlier calls read to `floor`.
pub(super) fn read(scan: &mut Scan<'_>, name: &Range<usize>, floor: usize) -> usize {
    let text = scan.text;
    let is_cell = match &text[name.end..] {
        // A list in source code looks the same as that of an `INSERT`.
        [b',', b' ', ..] | [b')', ..] => has_values(text, name.end),
        rest => ends_cell(rest),
    };
    if !is_cell
        || names::hint(&text[skip_back(text, name.start.saturating_sub(1), in_name)..name.end])
            < Some(Hint::Weak)
    {
        return floor;
    }
    let end = line_end(text, name.end);
    let start =
        memchr::memrchr2(b'\n', b'\r', &text[floor..name.start]).map_or(floor, |at| floor + at + 1);
    if end - start > MAX_HEADING_BYTES {
        return end;
    }
    // A line that is too long to look back over has no prefix that could be recognised.
    let line = Line::before(text, name.start);
    let first = if name.start - start > 200 { start } else { line.content.start };
    let heading = first..first + text[first..end].trim_ascii_end().len();
    insert(scan, name, heading.clone())
        .or_else(|| table(scan, start, heading))
        .unwrap_or(end)
        .max(end)
}

/// Whether `VALUES` follows the list that goes on at `at`.
fn has_values(text: &[u8], at: usize) -> bool {
    let near = &bounded(text, at, 512)[at..];
    memchr::memchr(b')', near).is_some_and(|close| {
        near[close + 1..].trim_ascii_start().get(..6).is_some_and(|word| names::is(word, "values"))
    })
}

/// Whether a cell could end where `rest` starts.
fn ends_cell(rest: &[u8]) -> bool {
    let rest = &rest[usize::from(rest.first().is_some_and(is_quote))..];
    matches!(
        rest,
        [] | [b',' | b';' | b'|' | b'\t' | b'\n' | b'\r' | b')' | 0xe2, ..]
            | [b' ', b' ' | b'|' | b'\n' | b'\r' | 0xe2, ..]
    )
}

fn table(scan: &mut Scan<'_>, line_start: usize, mut heading: Range<usize>) -> Option<usize> {
    let text = scan.text;
    // In a quoted document, the first line starts after the quote.
    if let Some(opening) = memchr::memmem::rfind(&text[heading.clone()], b"\":\"") {
        heading.start += opening + 3;
    }
    let line = &text[heading.clone()];
    let separator = SEPARATORS.map(str::as_bytes).into_iter().find(|separator| {
        memchr::memchr_iter(separator[0], line).any(|at| line[at..].starts_with(separator))
    });
    // Only a rule under a lone word shows that it heads a column.
    let is_ruled =
        lines_after(text, heading.start).next().is_some_and(|line| is_rule(&text[line.content]));
    let separator = separator.or(is_ruled.then_some(b"|"))?;
    // Lists in source code have a space after each comma, or a comma at the end.
    let is_code = match separator {
        b"," | b";" => line.ends_with(separator) || holds(line, b", "),
        // The fields of a type, lined up.
        b"  " if line.ends_with(b" string") => true,
        // Markdown has a rule under its heading.
        b"|" if !is_ruled && line.starts_with(b"| `") => true,
        // A choice between strings, as in a pattern or a type.
        _ => [b"| \"", b"| '"].iter().any(|bar| holds(line, bar)),
    };
    let hints = hints(text, &cells(text, heading.clone(), separator)).filter(|_| !is_code)?;
    let above = |start: usize| {
        let end = skip_back(text, start.checked_sub(1)?, |byte| *byte == b'\r');
        Some(Line::before(text, end).content)
    };
    let is_row = |line: Range<usize>| {
        !is_rule(&text[line.clone()]) && cells(text, line, separator).len() == hints.len()
    };
    // In a grid, every row has a rule above it and below it.
    let previous = above(line_start).and_then(|line| match is_rule(&text[line.clone()]) {
        true => above(lines::line_start(text, line.start)),
        false => Some(line).filter(|_| !is_ruled),
    });
    if previous.is_some_and(is_row) {
        return None;
    }
    let mut end = heading.end;
    for Line { content, .. } in lines_after(text, heading.start) {
        if is_rule(&text[content.clone()]) {
            continue;
        }
        let row = cells(text, content.clone(), separator);
        // `psql` leaves out the blanks after a last cell that is empty.
        if content.is_empty() || row.len() != hints.len() || text[content.clone()].starts_with(b"(")
        {
            break;
        }
        mask_row(scan, &hints, row);
        end = content.end;
    }
    Some(end)
}

/// `INSERT INTO users (name, password) VALUES ('a', 'b'), ('c', 'd')`
fn insert(scan: &mut Scan<'_>, name: &Range<usize>, line: Range<usize>) -> Option<usize> {
    let text = scan.text;
    let open = line.start + memchr::memrchr(b'(', text.get(line.start..name.start)?)?;
    let close = name.end + memchr::memchr(b')', text.get(name.end..line.end)?)?;
    let keyword =
        has_values(text, close).then(|| skip(text, close + 1, u8::is_ascii_whitespace))?;
    let hints = hints(text, &cells(text, open + 1..close, b","))?;
    let mut at = keyword + 6;
    loop {
        let open = skip(text, at, |byte| byte.is_ascii_whitespace() || *byte == b',');
        if text.get(open) != Some(&b'(') {
            return Some(at);
        }
        let close = unquoted_position(text, open + 1..text.len(), b")");
        let row = cells(text, open + 1..close, b",");
        // Anything but a string is a parameter or an expression.
        let strings =
            row.into_iter().map(|cell| if is_quote(&text[cell.start - 1]) { cell } else { 0..0 });
        mask_row(scan, &hints, strings.collect());
        at = text.len().min(close + 1);
    }
}

/// What each heading says about its column, if all of them are names.
fn hints(text: &[u8], headings: &[Range<usize>]) -> Option<Vec<Option<Hint>>> {
    let hint = |heading: &Range<usize>| {
        let name = &text[heading.clone()];
        let is_name =
            name.len() <= 40 && name.iter().all(|byte| in_name(byte) || b" #/?".contains(byte));
        is_name.then(|| names::hint(name).filter(|_| !values::has_grammar(name)))
    };
    headings.iter().map(hint).collect()
}

fn mask_row(scan: &mut Scan<'_>, hints: &[Option<Hint>], row: Vec<Range<usize>>) {
    for (hint, cell) in hints.iter().zip(row) {
        let value = &scan.text[cell.clone()];
        if let Some(hint) = hint.filter(|_| !values::has_grammar(value)) {
            scan.mask_value(cell, hint);
        }
    }
}

/// The cells of a line, without the blanks and quotes around them.
fn cells(text: &[u8], line: Range<usize>, separator: &[u8]) -> Vec<Range<usize>> {
    let (text, mut at, mut cells) = (&text[..line.end], line.start, Vec::new());
    // A table's heading can be drawn with heavier lines than its rows.
    let separator = if separator.len() == 3 { &separator[..2] } else { separator };
    let width = if separator[0] == 0xe2 { 3 } else { separator.len() };
    while at <= line.end {
        let start = skip(text, at, |byte| *byte == b' ');
        let end = unquoted_position(text, start..line.end, separator);
        let cell = text[start..end].trim_ascii_end();
        let is_quoted = matches!(cell, [first, .., last] if is_quote(first) && first == last);
        // A lone quote closes the string that the whole table stands in.
        let length = cell.iter().position(|byte| *byte == b'"').unwrap_or(cell.len());
        cells.push(if is_quoted {
            start + 1..start + cell.len() - 1
        } else {
            start..start + length
        });
        if end == line.end || (!is_quoted && length < cell.len()) {
            break;
        }
        at = end + width;
    }
    cells
}

/// Where `mark` first stands in `range` outside a quoted cell, or the end of that range.
fn unquoted_position(text: &[u8], range: Range<usize>, mark: &[u8]) -> usize {
    let mut quote = None;
    let is_mark = |at: &usize| {
        let (byte, opens) = (text[*at], *at == range.start || b" ,".contains(&text[at - 1]));
        if quote == Some(byte) || is_break(&byte) {
            quote = None;
        } else if quote.is_none() && opens && is_quote(&byte) {
            quote = Some(byte);
        }
        quote.is_none() && text[*at..range.end].starts_with(mark)
    };
    range.clone().find(is_mark).unwrap_or(range.end)
}

/// A line such as `---+---` or `├──┼──┤`.
fn is_rule(line: &[u8]) -> bool {
    let is_drawing = |byte: &u8| b"-+=|:".contains(byte) || is_blank(byte) || !byte.is_ascii();
    line.len() >= 3 && line.iter().all(is_drawing) && has(line, |byte| b"-=\xe2".contains(byte))
}
