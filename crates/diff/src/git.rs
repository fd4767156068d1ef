//! One file's part of a patch, as Git writes it.

use std::io::Read;

use evidence_bundle_format::printable;
use flate2::Compression;
use flate2::read::ZlibEncoder;

use crate::hunks;

/// A log has no modes. Git only warns where a file has another.
const MODE: &str = "100644";
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_A_LINE: usize = 52;

/// `None` is a side on which there is no such file.
pub(crate) fn file_patch(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let (old_name, new_name) = (quoted(format!("a/{path}")), quoted(format!("b/{path}")));
    let mut patch = format!("diff --git {old_name} {new_name}\n");
    match (before, after) {
        (None, _) => patch += &format!("new file mode {MODE}\n"),
        (_, None) => patch += &format!("deleted file mode {MODE}\n"),
        _ => {}
    }
    let (old, new) = (before.unwrap_or_default(), after.unwrap_or_default());
    let Some((old_text, new_text)) = hunks::as_text(old).zip(hunks::as_text(new)) else {
        let (from, to) = (blob_id(before), blob_id(after));
        return format!(
            "{patch}index {from}..{to}\nGIT binary patch\n{}{}",
            literal(new),
            literal(old)
        );
    };
    if old_text != new_text {
        let old_name = before.map_or("/dev/null", |_| &old_name);
        let new_name = after.map_or("/dev/null", |_| &new_name);
        patch += &format!("--- {old_name}\n+++ {new_name}\n");
    }
    hunks::each_line(old_text, new_text, |kind, line| {
        let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        patch.extend([kind.sign(), line, end]);
    });
    patch
}

/// Git checks a binary file against this before it patches it.
fn blob_id(contents: Option<&[u8]>) -> String {
    let Some(contents) = contents else { return "0".repeat(40) };
    let mut hasher = sha1_smol::Sha1::from(format!("blob {}\0", contents.len()));
    hasher.update(contents);
    hasher.digest().to_string()
}

/// Whole contents, deflated, in lines of base 85 that each start with a letter for their length.
fn literal(contents: &[u8]) -> String {
    let mut deflated = Vec::new();
    // Reading from memory cannot fail.
    _ = ZlibEncoder::new(contents, Compression::default()).read_to_end(&mut deflated);
    let mut text = format!("literal {}\n", contents.len());
    for line in deflated.chunks(BYTES_A_LINE) {
        // The letters follow the ten digits.
        text.push(BASE85[9 + line.len()].into());
        for group in line.chunks(4) {
            let byte = |at| usize::from(group.get(at).copied().unwrap_or(0));
            let number = (0..4).fold(0, |number, at| number << 8 | byte(at));
            text.extend(
                (0..5).rev().map(|place| char::from(BASE85[number / 85_usize.pow(place) % 85])),
            );
        }
        text.push('\n');
    }
    text + "\n"
}

/// A name in C's quotes, if it could be misread without them.
fn quoted(name: String) -> String {
    if printable(&name) == name && !name.contains([' ', '"', '\\']) {
        return name;
    }
    let escaped = name.bytes().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}
