use std::str::FromStr;
use std::{fmt, io};

use evidence_canonical_json::Value;
use sha2::{Digest as _, Sha256};

/// A SHA-256 digest. Its only text form is 64 lower-case hex digits.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Debug, derive_more::From,
)]
#[debug("{self}")]
pub struct Digest([u8; 32]);

/// A text is not a digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected 64 lower-case hex digits")]
pub struct InvalidDigest;

impl Digest {
    /// What the first line of a chain gives as the hash before it.
    pub const GENESIS: Self = Self([0; 32]);

    /// The digest of some bytes, or of a text's UTF-8.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of a JSON value: a string's is over its text, any other's over canonical JSON.
    pub fn of_value(value: Value<'_>) -> Self {
        let mut hasher = Hasher::default();
        match value.as_str() {
            Some(text) => hasher.update(text.as_bytes()),
            None => value.canonical_in_pieces(|piece| hasher.update(piece.as_bytes())),
        }
        hasher.digest()
    }

    /// The digest that a JSON string spells, if it spells one.
    pub fn read(value: Value<'_>) -> Option<Self> {
        value.as_str()?.parse().ok()
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Calls `with` on the text form, without allocating.
    pub fn with_hex<T>(&self, with: impl FnOnce(&str) -> T) -> T {
        with(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl FromStr for Digest {
    type Err = InvalidDigest;

    fn from_str(text: &str) -> Result<Self, InvalidDigest> {
        let digest = Self(const_hex::decode_to_array(text).map_err(|_| InvalidDigest)?);
        // The decoder also takes upper case and a `0x` prefix.
        digest.with_hex(|hex| hex == text).then_some(digest).ok_or(InvalidDigest)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_hex(|hex| f.pad(hex))
    }
}

crate::serde_as_text!(Digest);

/// Digests and counts bytes that arrive in parts. It is also an [`io::Write`].
#[derive(Debug, Clone, Default)]
pub struct Hasher {
    state: Sha256,
    size: u64,
}

impl Hasher {
    /// Adds the next part.
    pub fn update(&mut self, bytes: &[u8]) {
        self.state.update(bytes);
        self.size += bytes.len() as u64;
    }

    /// The digest of the bytes so far.
    pub fn digest(&self) -> Digest {
        Digest(self.state.clone().finalize().into())
    }

    /// The number of bytes so far.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
