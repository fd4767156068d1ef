//! The state that all rules share while they search a text, and how they read quoted strings.

use std::ops::Range;

use crate::judge::names::Hint;
use crate::judge::values;
use crate::lines::{bounded, is_break, is_quote, line_start, skip, skip_to};
use crate::secret::Secret;
use crate::view::View;

/// One search of one text.
pub(super) struct Scan<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) text: &'a [u8],
    pub(super) found: Vec<Secret>,
    /// How far tables have been read.
    pub(super) tables_read: usize,
}

impl Scan<'_> {
    pub(super) fn mask(&mut self, range: Range<usize>) {
        self.found.extend((!range.is_empty()).then(|| Secret::guessable(range)));
    }

    /// Masks what is secret in a literal value whose name gave `hint`.
    pub(super) fn mask_value(&mut self, value: Range<usize>, hint: Hint) {
        values::secrets_in(&self.text[value.clone()], hint, |secret| {
            self.found.extend(
                (!secret.is_empty()).then(|| Secret::named(secret, hint).shifted(value.start)),
            );
        });
    }

    /// Whether a word starts at `at`.
    pub(super) fn starts_word(&self, at: usize) -> bool {
        !self.text[..at].last().is_some_and(u8::is_ascii_alphanumeric)
            || self.view.follows_escape(at)
    }

    /// The quote on the same line that closes the one at `open`. Only `text` is searched.
    pub(super) fn closing_quote(&self, text: &[u8], open: usize) -> Option<usize> {
        let end = self.string_end(text, open);
        (text.get(end) == Some(&text[open])).then_some(end)
    }

    /// The contents of the string that opens at `open`. One left open runs to the end of its line.
    pub(super) fn quoted(&self, text: &[u8], open: usize) -> Range<usize> {
        let triple = [text[open]; 3];
        if text[open..].starts_with(&triple) {
            return open + 3..skip_to(text, open + 3, &triple);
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
        let next =
            &self.text[at + 1..skip(bounded(self.text, at + 1, 64), at + 1, u8::is_ascii_graphic)];
        after_real_break
            && !self.text[start..at].iter().any(is_quote)
            && !next.is_empty()
            && !next.iter().any(|byte| b"=:".contains(byte))
    }
}
