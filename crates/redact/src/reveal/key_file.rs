//! Files that are there to hold a key or a password.

use crate::judge::names::{self, Hint};
use crate::lines::in_name;
use crate::shell;
use crate::word_list::WordList;
use crate::words::words;

const KEY_EXTENSIONS: WordList = WordList::new("key secret token pass password pwd psk p8");
const KEY_FOLDERS: WordList = WordList::new("secrets keys");

/// Whether a file is there to hold a key or a password.
pub(crate) fn is_key_file(path: &[u8]) -> bool {
    if let Some(secret) = shell::variable(path).and_then(|name| name.strip_suffix(b"_FILE")) {
        return names::hint(secret) >= Some(Hint::Weak);
    }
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
