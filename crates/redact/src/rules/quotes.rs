//! Where a quoted string ends, at any depth of escaping.

use std::ops::Range;

use super::Scan;
use crate::lines::{is_break, is_quote, line_start};

impl Scan<'_> {
    /// The quote on the same line that closes the one at `open`. `text` is a start of the text.
    pub(super) fn closing_quote(&self, text: &[u8], open: usize) -> Option<usize> {
        let end = self.string_end(text, open);
        (text.get(end) == Some(&text[open])).then_some(end)
    }

    /// The contents of the string that opens at `open`. One left open runs to the end of its line.
    pub(super) fn quoted(&self, text: &[u8], open: usize) -> Range<usize> {
        let triple = [text[open]; 3];
        if text[open..].starts_with(&triple) {
            let length = memchr::memmem::find(&text[open + 3..], &triple);
            return open + 3..length.map_or(text.len(), |length| open + 3 + length);
        }
        let end = self.string_end(text, open);
        // In `"password=" + value`, the quote closes a string and what follows is code.
        let is_code = match &text[open + 1..end] {
            [b' ', b'+' | b'.' | b'%' | b'&' | b'|', b' ', ..] | [b',', b' ', ..] => true,
            [b')' | b']' | b'}' | b';' | b',' | b'+' | b'.', ..] | [b' ', ..] => {
                self.is_in_string(open)
            }
            _ => false,
        };
        open + 1..if is_code { open + 1 } else { end }
    }

    /// A quote or a line break that is escaped more deeply than the opening quote is content.
    fn string_end(&self, text: &[u8], open: usize) -> usize {
        let (quote, depth) = (text[open], self.view.width(open));
        let mut at = open + 1;
        while let Some(byte) = text.get(at) {
            if (*byte == quote || is_break(byte)) && self.view.width(at) <= depth {
                // SQL and YAML write a quote twice to escape it.
                if *byte != b'\'' || at == open + 1 || text.get(at + 1) != Some(&quote) {
                    break;
                }
                at += 1;
            }
            // Single quotes are not escaped in JSON, so their depth says nothing about a break.
            if is_break(byte) && quote != b'"' {
                break;
            }
            at += 1;
        }
        at.min(text.len())
    }

    /// Whether an odd number of the same quote precedes the one at `at` on its line.
    fn is_in_string(&self, at: usize) -> bool {
        let same = |other: &usize| {
            self.text[*other] == self.text[at] && self.view.width(*other) == self.view.width(at)
        };
        (line_start(self.text, at)..at).filter(same).count() % 2 == 1
    }

    /// Whether the break or tab at `at` was a backslash and a letter in a bare value: nothing
    /// before it on its line is quoted or escaped, and no name follows it.
    pub(super) fn is_stray_escape(&self, at: usize, byte: u8) -> bool {
        if !matches!(byte, b'\n' | b'\r' | b'\t') || self.view.width(at) != 2 {
            return false;
        }
        let start = line_start(self.text, at);
        let after_real_break =
            start == 0 || (is_break(&self.text[start - 1]) && self.view.width(start - 1) == 1);
        let next = self.text[at + 1..].iter().take(64).take_while(|byte| byte.is_ascii_graphic());
        let mut next = next.peekable();
        after_real_break
            && !self.text[start..at].iter().any(is_quote)
            && next.peek().is_some()
            && !next.any(|byte| b"=:".contains(byte))
    }
}
