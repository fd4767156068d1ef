//! How stored text shows that a secret was removed: `[redacted]`, or `[redacted:KIND]`.

/// How every mask starts.
pub const START: &str = "[redacted";
/// The mask of a secret of no known kind.
pub const PLAIN: &str = "[redacted]";
/// The kind of a private key, which is the only one that can span lines.
pub const PRIVATE_KEY: &str = "private-key";

/// The mask of a secret of this kind, which is made of letters, digits and `-`.
pub fn of_kind(kind: &str) -> String {
    format!("{START}:{kind}]")
}

/// The text before the first mask, that mask's kind (empty if it has none), and the text after it.
pub fn split(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(START).find_map(|(start, _)| {
        let (kind, after) = after_start(&text[start + START.len()..])?;
        Some((&text[..start], kind, after))
    })
}

/// At most `max_bytes` of masked text, ending inside neither a character nor a mask.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    let is_open = |at: &usize| text[*at..].starts_with(START) && !kept[*at..].contains(']');
    kept.rfind('[').filter(is_open).map_or(kept, |at| &kept[..at])
}

fn after_start(text: &str) -> Option<(&str, &str)> {
    let in_kind = |next: char| next.is_ascii_alphanumeric() || next == '-';
    let Some(kind) = text.strip_prefix(':') else { return Some(("", text.strip_prefix(']')?)) };
    let rest = kind.trim_start_matches(in_kind);
    Some((&kind[..kind.len() - rest.len()], rest.strip_prefix(']')?))
}
