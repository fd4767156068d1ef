//! What may be masked between the first and the last line of a private key.

use std::ops::Range;

use super::spelling::starts_with_program;
use crate::lines::{is_base64, is_break, skip};
use crate::words::{has, is_all_words, is_wordy};

/// A line of a key is at least this long, unless it is the last.
const KEY_LINE_BYTES: usize = 16;

/// The base64 in a key block, with lines that only white space separates taken together.
pub(super) fn lines(text: &[u8], block: Range<usize>) -> Vec<Range<usize>> {
    let (text, mut at) = (&text[..block.end], block.start);
    let mut lines: Vec<Range<usize>> = Vec::new();
    while at < block.end {
        let start = skip(text, at, |byte| !is_base64(byte));
        at = skip(text, start, is_base64);
        // The letter of a `\n` is no part of the line after it.
        let start = start
            + usize::from(
                start < at && text[..start].ends_with(b"\\") && b"nr".contains(&text[start]),
            );
        let run = &text[start..at];
        let is_break_only = |gap: &[u8]| {
            gap.iter().all(|byte| byte.is_ascii_whitespace() || b"\\nr".contains(byte))
        };
        let above = lines
            .last_mut()
            .filter(|last| start - last.end < 64 && is_break_only(&text[last.end..start]));
        let ends_line = text.get(at).is_none_or(|byte| is_break(byte) || b"\\\"'-".contains(byte))
            || text[at..].starts_with(b" -----");
        let is_word =
            (is_all_words(run) && !has(run, u8::is_ascii_uppercase)) || starts_with_program(run);
        let is_last_line = (above.is_some() || run.ends_with(b"=")) && ends_line;
        let is_key = !is_word
            && ((run.len() >= KEY_LINE_BYTES && !is_all_words(run))
                || is_last_line
                || (run.len() >= 8 && !is_wordy(run)));
        match above {
            _ if !is_key || run.is_empty() => {}
            Some(last) => last.end = at,
            None => lines.push(start..at),
        }
    }
    lines
}
