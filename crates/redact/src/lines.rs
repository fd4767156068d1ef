//! Moving about in text, and past what tools put in front of each line.

use std::ops::Range;

use crate::word_list::WordList;

/// How far a rule looks back for the start of its line. Without a bound, one long line of
/// near-misses would take quadratic time.
const LOOKBEHIND: usize = 256;
const LOG_LEVELS: WordList = WordList::new("trace debug info warn warning error");

/// The end of the run of `class` that starts at `at`.
#[inline]
pub(crate) fn skip(text: &[u8], at: usize, class: impl Fn(&u8) -> bool) -> usize {
    at + text[at..].iter().take_while(|byte| class(byte)).count()
}

/// The start of the run of `class` that ends at `at`, looking back a bounded way.
#[inline]
pub(crate) fn skip_back(text: &[u8], at: usize, class: impl Fn(&u8) -> bool) -> usize {
    at - text[..at].iter().rev().take(LOOKBEHIND).take_while(|byte| class(byte)).count()
}

/// Where `needle` next starts from `at` on, or the end of the text.
pub(crate) fn skip_to(text: &[u8], at: usize, needle: &[u8]) -> usize {
    memchr::memmem::find(&text[at..], needle).map_or(text.len(), |length| at + length)
}

/// The text up to `bytes` past `at`.
#[inline]
pub(crate) fn bounded(text: &[u8], at: usize, bytes: usize) -> &[u8] {
    &text[..text.len().min(at + bytes)]
}

/// The `N` bytes from `at` on. Near the end of the text, they are in `padded` with zeros after them.
#[inline]
pub(crate) fn block_at<'a, const N: usize>(
    text: &'a [u8],
    at: usize,
    padded: &'a mut [u8; N],
) -> &'a [u8; N] {
    text[at..].first_chunk().unwrap_or_else(|| {
        padded.fill(0);
        padded[..text.len() - at].copy_from_slice(&text[at..]);
        padded
    })
}

#[inline]
pub(crate) fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline]
pub(crate) fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[inline]
pub(crate) fn is_quote(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

#[inline]
pub(crate) fn in_word(byte: &u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(*byte)]
}

#[inline]
pub(crate) fn in_name(byte: &u8) -> bool {
    in_word(byte) || *byte == b'.'
}

#[inline]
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

/// A line, without its line number, `grep` or log prefix, or diff marker.
pub(crate) struct Line {
    pub(crate) indent: usize,
    /// What follows the indentation, without white space at its end.
    pub(crate) content: Range<usize>,
}

impl Line {
    /// The line that holds `at`, up to there.
    pub(crate) fn before(text: &[u8], at: usize) -> Self {
        let start = line_start(text, at);
        Self::read(&text[..at], start + tool_prefix(&text[start..at]))
    }

    /// Reads from `margin` to the end of `text`.
    fn read(text: &[u8], margin: usize) -> Self {
        let marked = match &text[margin..] {
            // At the margin, a dash and one space start a list item.
            [b'-', b' ', next, ..] if *next != b' ' => false,
            [b'-', b'-', ..] | [] => false,
            [marker, ..] => b"+->#".contains(marker),
        };
        let start = skip(text, margin + usize::from(marked), is_blank);
        let length = text[start..].trim_ascii_end().len();
        Self { indent: start - margin, content: start..start + length }
    }
}

/// The lines after the one that holds `at`.
pub(crate) fn lines_after(text: &[u8], at: usize) -> impl Iterator<Item = Line> {
    // A value can look like a line number, so prefixes are skipped only if the first line has one.
    let has_prefix = tool_prefix(&text[line_start(text, at)..at]) > 0;
    let mut end = line_end(text, at);
    std::iter::from_fn(move || {
        let start = end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
        end = line_end(text, Some(start).filter(|&start| start < text.len())?);
        let margin = start + if has_prefix { tool_prefix(&text[start..end]) } else { 0 };
        Some(Line::read(&text[..end], margin))
    })
}

/// The next line, if one ends at `at`.
pub(crate) fn line_below(text: &[u8], at: usize) -> Option<Line> {
    text.get(at).filter(|byte| is_break(byte)).and_then(|_| lines_after(text, at).next())
}

/// The length of what a tool put in front of a line.
fn tool_prefix(line: &[u8]) -> usize {
    let line = bounded(line, 0, LOOKBEHIND);
    let mark = line.starts_with("\u{feff}".as_bytes()).then_some(3);
    mark.or_else(|| log_prefix(line))
        .or_else(|| line_number(line))
        .or_else(|| grep_prefix(line))
        .unwrap_or(0)
}

/// `web-1  | `, `2026-11-02T09:07:51Z ` or `[2026-11-02 09:07:51] INFO `
fn log_prefix(line: &[u8]) -> Option<usize> {
    let word = skip(line, 0, u8::is_ascii_graphic);
    let bar = skip(line, word, is_blank);
    if line[bar..].starts_with(b"| ") && word > 0 && !line[..word].ends_with(b":") {
        return Some(bar + 2);
    }
    let is_time = |word: &[u8]| {
        word.len() > 8
            && word.iter().all(|byte| byte.is_ascii_digit() || b"[]-:.,TZ+ ".contains(byte))
    };
    let is_level = |word: &[u8]| {
        LOG_LEVELS.has_word_of(word) && !word.iter().any(u8::is_ascii_lowercase) && word.len() <= 10
    };
    let fields = line.split_inclusive(|byte| *byte == b' ').enumerate();
    let prefix = fields.take_while(|(index, word)| {
        word.ends_with(b" ") && (is_time(word) || (*index > 0 && is_level(word)))
    });
    prefix.map(|(_, word)| word.len()).reduce(|sum, length| sum + length)
}

/// `    12\t`, `12:`, `12→` or `12 |`
fn line_number(line: &[u8]) -> Option<usize> {
    let digits = skip(line, 0, is_blank);
    let end = Some(skip(line, digits, u8::is_ascii_digit)).filter(|&end| end > digits)?;
    let marks = ["\t", ":", "-", "→", "|", " |", " │"];
    marks.iter().find(|mark| line[end..].starts_with(mark.as_bytes())).map(|mark| end + mark.len())
}

/// `src/app.yml:12:`, `src/app.yml-12-` or `src/app.yml:`
fn grep_prefix(line: &[u8]) -> Option<usize> {
    let path = &line[..skip(line, 0, |byte| byte.is_ascii_graphic() && !b"=\"'".contains(byte))];
    let numbered = (1..path.len()).filter(|&at| matches!(path[at], b':' | b'-')).find_map(|at| {
        let end = skip(path, at + 1, u8::is_ascii_digit);
        (end > at + 1 && path.get(end) == Some(&path[at])).then_some(end + 1)
    });
    numbered.or_else(|| {
        let colon = memchr::memchr(b':', path)?;
        (path[..colon].contains(&b'/') && path[..colon].contains(&b'.')).then_some(colon + 1)
    })
}
