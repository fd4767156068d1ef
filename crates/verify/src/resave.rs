//! What editors, Git and text-mode transfers do to a file. Undoing it only ever explains a
//! mismatch: it never turns one into a match.

use std::io::{self, Read};

use evidence_hash_chain::{Digest, Hasher};
use serde::Serialize;

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const CHUNK: u64 = 64 << 10;

/// The harmless-looking ways in which a file differs from what was recorded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
#[display("it differs only in {}", self.names().join(" and "))]
pub struct Resave {
    /// One has CRLF where the other has LF.
    pub line_ends: bool,
    /// They differ in the newline at the very end.
    pub final_newline: bool,
    /// Only one starts with a byte-order mark.
    pub byte_order_mark: bool,
    /// The file is UTF-16, where UTF-8 was recorded.
    pub utf16: bool,
}

impl Resave {
    fn names(self) -> Vec<&'static str> {
        let ways = [
            (self.line_ends, "CRLF and LF line ends"),
            (self.final_newline, "a final newline"),
            (self.byte_order_mark, "a byte-order mark"),
            (self.utf16, "its encoding, UTF-16"),
        ];
        ways.into_iter().filter_map(|(differs, name)| differs.then_some(name)).collect()
    }
}

/// The digests of the file as it is and of all that it may have been, the smallest change first.
pub(crate) fn originals(mut file: impl Read) -> io::Result<Vec<(Digest, Resave)>> {
    let mut pending = Vec::new();
    let mut read_more = |pending: &mut Vec<u8>| file.by_ref().take(CHUNK).read_to_end(pending);
    read_more(&mut pending)?;
    let has_mark = pending.starts_with(BYTE_ORDER_MARK);
    pending.drain(..if has_mark { BYTE_ORDER_MARK.len() } else { 0 });

    // For each kind of line end, the text without a byte-order mark and with one.
    let mut marked = Hasher::default();
    marked.update(BYTE_ORDER_MARK);
    let mut bodies = [None, Some("\n"), Some("\r\n")]
        .map(|newline| (newline, [Hasher::default(), marked.clone()]));
    let mut feed = |part: &[u8]| {
        for (newline, hashers) in &mut bodies {
            let converted = newline.map(|newline| with_line_ends(part, newline));
            let part = converted.as_deref().unwrap_or(part);
            hashers.iter_mut().for_each(|hasher| hasher.update(part));
        }
    };
    while read_more(&mut pending)? > 0 {
        // Hold back what may be the final newline, and never part a CR from its LF.
        let end = pending.len().saturating_sub(2);
        let end = end - usize::from(pending[..end].ends_with(b"\r"));
        feed(pending.drain(..end).as_slice());
    }
    let (body, ending) = split_final_newline(&pending);
    feed(body);

    let mut originals = Vec::new();
    let bodies = bodies.into_iter().flat_map(|(newline, [plain, marked])| {
        [(plain, newline, has_mark), (marked, newline, !has_mark)]
    });
    for (body, newline, byte_order_mark) in bodies {
        let converted = newline.filter(|_| !ending.is_empty()).unwrap_or(ending);
        // An editor may also have taken the last of two newlines away.
        let two = (!ending.is_empty()).then(|| converted.repeat(2));
        for end in ["", "\n", "\r\n"].into_iter().chain(two.as_deref()) {
            let mut hasher = body.clone();
            hasher.update(end.as_bytes());
            let (line_ends, final_newline) = (newline.is_some(), end != converted);
            let resave = Resave { line_ends, final_newline, byte_order_mark, utf16: false };
            originals.push((hasher.digest(), resave));
        }
    }
    originals.sort_by_key(|(_, resave)| (resave.names().len(), resave.final_newline));
    Ok(originals)
}

pub(crate) fn split_final_newline(text: &[u8]) -> (&[u8], &'static str) {
    let split = |ending: &'static str| Some((text.strip_suffix(ending.as_bytes())?, ending));
    split("\r\n").or_else(|| split("\n")).unwrap_or((text, ""))
}

/// The text with each LF or CRLF as `newline`.
fn with_line_ends(text: &[u8], newline: &str) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text) {
        converted.extend_from_slice(split_final_newline(&text[start..=end]).0);
        converted.extend_from_slice(newline.as_bytes());
        start = end + 1;
    }
    converted.extend_from_slice(&text[start..]);
    converted
}
