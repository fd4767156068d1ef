//! Names as hosts spell them: in any letter case, and joined in any way.

/// Whether a list with spaces between its words has this one.
pub(crate) fn has(list: &str, word: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word.as_bytes())
}

/// Cuts a name before each capital that follows a small letter, as in `runShellCommand`.
pub(crate) fn humps(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))
}

/// The lower-case parts of `allow-once`, `allowOnce` or `ALLOW_ONCE`.
pub(crate) fn parts(word: &str) -> Vec<String> {
    let parts = humps(word).flat_map(|hump| hump.split(|byte| b" -_.".contains(byte)));
    let parts = parts.filter(|part| !part.is_empty());
    parts.map(|part| String::from_utf8_lossy(part).to_ascii_lowercase()).collect()
}

/// `filepath`, for `file_path`, `filePath` or `File-Path`.
pub(crate) fn squeezed(name: &str) -> String {
    let mut squeezed = name.to_ascii_lowercase();
    squeezed.retain(|it| !matches!(it, '_' | '-'));
    squeezed
}
