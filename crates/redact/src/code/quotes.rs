//! Whether a place in a command is inside a string.

use std::ops::Range;

use crate::lines::{bounded, is_blank, is_quote, line_end};
use crate::words::has;

/// Follows the quotes of one line, to two levels.
#[derive(Default)]
pub(super) struct Quotes {
    at: usize,
    pub(super) outer: Option<u8>,
    inner: Option<u8>,
    /// Where the text of the last string to open starts.
    opened: usize,
    /// Whether a string has spanned lines or used `$'…'`, so that the count may be off.
    pub(super) in_doubt: bool,
}

impl Quotes {
    pub(super) fn advance(&mut self, text: &[u8], to: usize) {
        while self.at < to {
            let is_escaped = text[self.at] == b'\\' && self.outer != Some(b'\'');
            self.at += 1 + usize::from(is_escaped);
            let Some(&byte) = text.get(self.at - 1) else { return };
            match (byte, self.outer) {
                (b'\n', outer) => {
                    self.in_doubt |= outer.is_some();
                    (self.outer, self.inner) = (None, None);
                }
                (b'"' | b'\'', None) if !is_escaped => {
                    self.in_doubt |= text[..self.at].ends_with(b"$'");
                    (self.outer, self.opened) = (Some(byte), self.at);
                }
                (_, Some(outer)) if byte == outer && !is_escaped => {
                    (self.outer, self.inner) = (None, None)
                }
                (b'"' | b'\'', Some(_)) if self.inner.is_none() => {
                    (self.inner, self.opened) = (Some(byte), self.at)
                }
                _ => self.inner = self.inner.filter(|inner| *inner != byte),
            }
        }
    }

    /// Whether `range`, which starts here, is a string or the password in one, such as a URL.
    pub(super) fn enclose(&self, text: &[u8], range: &Range<usize>) -> bool {
        let Some(quote) = self.inner.or(self.outer) else { return false };
        let lead = text.get(self.opened..range.start).filter(|lead| lead.len() < 256);
        let is_whole = lead.is_some_and(|lead| {
            lead.is_empty()
                || (lead.ends_with(b":") && !has(lead, |byte| is_blank(byte) || is_quote(byte)))
        });
        let value = &text[range.clone()];
        let leaves = |(index, byte): (usize, &u8)| {
            (*byte == quote || Some(*byte) == self.outer) && !value[..index].ends_with(b"\\")
        };
        let after = bounded(text, range.end, 1024);
        is_whole
            && !value.iter().enumerate().any(leaves)
            && after[range.end..line_end(after, range.end)].contains(&quote)
    }
}
