//! Results that ask for a password: a program's prompt, or a field on a page.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use crate::judge::names;
use crate::lines::{bounded, in_word, is_break, line_end, skip, skip_back};

/// Whether a program has stopped to ask for a password at the end of `text`.
pub(crate) fn ends_in_prompt(text: &[u8]) -> bool {
    let tail = &text[text.len().saturating_sub(256)..];
    memchr::memrchr_iter(b':', tail).any(|colon| {
        let after = tail[colon + 1..].trim_ascii_start();
        let line = &tail[skip_back(tail, colon, |byte| !is_break(byte) && *byte != b'"')..colon];
        // The prompt may end a string of a structured result.
        let is_last = after.is_empty()
            || (!line.is_empty() && matches!(bounded(after, 0, 2), b"\"," | b"\"}"));
        is_last && names::asks_for_secret(line)
    })
}

/// The references that a page snapshot gives to its password fields: `[ref=e4]`, `uid=1_4` or the
/// `[4]` before an element.
pub(crate) fn password_fields(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    static FIELDS: LazyLock<[Finder<'_>; 2]> =
        LazyLock::new(|| ["textbox ", "]<input "].map(Finder::new));
    FIELDS.iter().flat_map(|field| field.find_iter(text)).filter_map(|at| {
        let start = skip_back(text, at, |byte| !is_break(byte));
        let line = &text[start..line_end(bounded(text, at, 200), at)];
        let after = |mark: &str| Some(memmem::find(line, mark.as_bytes())? + mark.len());
        let reference = ["ref=", "uid=", "["].into_iter().find_map(after)?;
        names::asks_for_secret(line).then(|| &line[reference..skip(line, reference, in_word)])
    })
}
