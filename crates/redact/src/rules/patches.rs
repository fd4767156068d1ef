//! The lines that a patch adds to a key file or takes from one.

use super::scan::Scan;
use crate::lines::{is_break, line_end, skip, skip_back};
use crate::reveal::{Reveals, is_key_file};

/// How the line that names a file starts.
pub(super) const TRIGGERS: &str = "+++ |*** ";

/// Masks the changes under the heading at `heading`, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, heading: usize) -> usize {
    let text = scan.text;
    let mut end = line_end(text, heading);
    if !is_key_file(&text[skip_back(text, end, u8::is_ascii_graphic)..end]) {
        return end;
    }
    loop {
        let start = skip(text, end, is_break);
        let changes = match &text[start..] {
            [b'+', b'+', b'+', b' ', ..] => return end,
            [b'+' | b'-', ..] => true,
            [b'@' | b'\\', ..] => false,
            _ => return end,
        };
        end = line_end(text, start);
        scan.found.extend(Reveals::Surely.secrets_in(text, changes.then_some(start + 1..end)));
    }
}
