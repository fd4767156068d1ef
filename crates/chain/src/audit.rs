use evidence_canonical_json::Value;

use crate::Digest;

const HASHED_FIELDS: [&str; 10] =
    ["ts", "seq", "identity", "device", "scope", "action", "outcome", "source", "detail", "prev"];

/// The hash rule of the audit log: an entry's `hash`, and its one true line (without a newline).
///
/// The hash is over the entry's first ten fields, in their fixed order and with `detail` unsorted.
/// The line is that text with `hash` added, and the next entry's `prev` is the digest of the line.
pub fn audit_line(entry: Value<'_>) -> (Digest, String) {
    let mut text = String::with_capacity(entry.source().len() + 80);
    text.push('{');
    for name in HASHED_FIELDS {
        if let Some(value) = entry.get(name) {
            text.extend([if text.len() > 1 { ",\"" } else { "\"" }, name, "\":"]);
            value.write_compact(&mut text);
        }
    }
    text.push('}');
    let hash = Digest::of(&text);
    text.pop();
    hash.with_hex(|hex| text.extend([",\"hash\":\"", hex, "\"}"]));
    (hash, text)
}
