//! Files that are there to hold a key or a password.

use std::ops::Range;

use crate::lines::{in_name, line_end, skip_back};
use crate::rules::names::{self, Hint};
use crate::shell;
use crate::words::{WordList, words};

const KEY_EXTENSIONS: WordList = WordList::new("key secret token pass password pwd psk p8");
const KEY_FOLDERS: WordList = WordList::new("secrets keys");

/// Whether a file is there to hold a key or a password.
pub(crate) fn is_key_file(path: &[u8]) -> bool {
    let name = shell::file_name(path);
    let folder = shell::file_name(&path[..(path.len() - name.len()).saturating_sub(1)]);
    // `HEAD:master.key` is a file too.
    let name = name.rsplit(|byte| *byte == b':').next().unwrap_or(name);
    let name = name.strip_prefix(b".").unwrap_or(name);
    let (stem, extension) = name
        .iter()
        .rposition(|byte| *byte == b'.')
        .map_or((name, &[][..]), |dot| (&name[..dot], &name[dot + 1..]));
    let is_named = || {
        let hint = names::hint(stem);
        hint >= Some(Hint::Weak) && !names::is(stem, "auth")
            || words(stem).last() == Some(b"key") && hint.is_some()
    };
    let is_key = match extension {
        _ if !name.iter().all(|byte| in_name(byte) || *byte == b'*')
            || name.is_empty()
            || path.starts_with(b"/etc/passwd") =>
        {
            false
        }
        b"" if stem.starts_with(b"id_") => true,
        b"" | b"txt" | b"pem" | b"b64" | b"hex" => {
            is_named() || (extension.is_empty() && KEY_FOLDERS.has_last_word_of(folder))
        }
        _ => KEY_EXTENSIONS.has(extension),
    };
    is_key && !names::PUBLIC.has_word_of(name)
}

/// The lines that a patch adds to a key file or takes from one, without their markers.
pub(crate) fn in_patch(text: &[u8]) -> Vec<Range<usize>> {
    let mut changed = Vec::new();
    let headings =
        memchr::memchr2_iter(b'+', b'*', text).filter(|&at| at == 0 || text[at - 1] == b'\n');
    for at in
        headings.filter(|&at| text[at..].starts_with(b"+++ ") || text[at..].starts_with(b"*** "))
    {
        let end = line_end(text, at);
        if !is_key_file(&text[skip_back(text, end, u8::is_ascii_graphic)..end]) {
            continue;
        }
        let mut start = end + 1;
        while let Some(marker @ (b'+' | b'-' | b'@' | b'\\')) =
            text.get(start).filter(|_| !text[start..].starts_with(b"+++ "))
        {
            let end = line_end(text, start);
            changed.extend(b"+-".contains(marker).then_some(start + 1..end));
            start = end + 1;
        }
    }
    changed
}
