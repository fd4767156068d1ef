//! What the three text forms share.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evidence_hash_chain::Digest;

/// A text is not a checkpoint or a proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SyntaxError {
    /// Signed text is never normalised to make it pass.
    #[error("it has CRLF line endings, but was signed with LF; get an unconverted copy")]
    CarriageReturn,
    /// Signed text is never normalised to make it pass.
    #[error("it starts with a byte-order mark, which was not signed; save it without one")]
    ByteOrderMark,
    /// A part is absent or malformed.
    #[error("expected {0}")]
    Expected(&'static str),
}

/// Names the changes that editors and mail programs make to a file.
pub(crate) fn unconverted(text: &str) -> Result<&str, SyntaxError> {
    if text.starts_with('\u{feff}') {
        Err(SyntaxError::ByteOrderMark)
    } else if text.contains('\r') {
        Err(SyntaxError::CarriageReturn)
    } else {
        Ok(text)
    }
}

pub(crate) fn expect<T>(found: Option<T>, what: &'static str) -> Result<T, SyntaxError> {
    found.ok_or(SyntaxError::Expected(what))
}

/// A decimal number with no sign and no leading zero.
pub(crate) fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

/// The number of a line such as `index 7`.
pub(crate) fn labelled(label: &str, line: Option<&str>) -> Option<u64> {
    number(line?.strip_prefix(label)?.strip_prefix(' ')?)
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

pub(crate) fn hash(text: &str) -> Option<Digest> {
    <[u8; 32]>::try_from(decode(text)?).ok().map(Digest::from)
}

pub(crate) fn read_path<'a>(
    lines: impl Iterator<Item = &'a str>,
) -> Result<Vec<Digest>, SyntaxError> {
    lines.map(|line| expect(hash(line), "one hash a line, in base64")).collect()
}

pub(crate) fn write_path(path: &[Digest], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    path.iter().try_for_each(|hash| writeln!(f, "{}", encode(hash.as_bytes())))
}
