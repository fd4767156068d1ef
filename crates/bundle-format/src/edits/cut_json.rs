//! Some hosts give arguments as JSON in a string, and gateways store long ones as the start of that.

use evidence_canonical_json::Document;

/// The object that `text` is or starts, as far as it is whole. A string that was cut keeps its
/// whole lines, since those of a patch name files.
pub(super) fn parse(text: &str) -> Option<Document<'static>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let (mut closers, mut in_string, mut is_escaped) = (Vec::new(), false, false);
    // The last place at which the text can be closed, with the depth there.
    let mut cut = None;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'n' if is_escaped => cut = Some((at + 1, "…\"", closers.len())),
            _ if is_escaped => {}
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' => closers.push('}'),
            b'[' => closers.push(']'),
            b'}' | b']' => cut = closers.pop().map(|_| (at + 1, "", closers.len())),
            b',' => cut = Some((at, "", closers.len())),
            _ => {}
        }
        is_escaped = in_string && !is_escaped && byte == b'\\';
    }
    let (end, quote, depth) = cut?;
    let closers: String = closers.get(..depth)?.iter().rev().collect();
    Document::parse([&text[..end], quote, &closers].concat()).ok()
}
