use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::{fs, io};

use evidence_bundle_format::Timestamp;
use evidence_signing::{KeyId, PublicKey};

use crate::{InvalidTrustedKey, TrustedKey};

/// The keys whose signatures the caller accepts. An empty set accepts none.
///
/// A trust file is text with one key id a line, in any letter case. `#` starts a comment. A
/// line may also give the public key and an end: see [`TrustedKey`].
///
/// ```
/// use evidence_verify::{KeyId, Trust};
///
/// let id = "ab".repeat(32);
/// let trust: Trust = format!("# Production\r\n{} # gateway 1\r\n", id.to_uppercase()).parse()?;
/// assert!(trust.contains(&id.parse::<KeyId>()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trust {
    keys: BTreeMap<KeyId, TrustedKey>,
}

/// A trust file could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrustError {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is in another encoding.
    #[error("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")]
    NotUtf8,
    /// This line, counted from 1, is neither a key id nor a comment.
    #[error("line {0}: {1}")]
    Line(usize, InvalidTrustedKey),
    /// It names no key, which is surely a mistake.
    #[error("it names no key")]
    Empty,
}

impl Trust {
    /// Reads a trust file.
    pub fn from_file(path: &Path) -> Result<Self, TrustError> {
        Self::from_bytes(&fs::read(path)?)
    }

    /// Reads the contents of a trust file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TrustError> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        text.ok_or(TrustError::NotUtf8)?.parse()
    }

    /// Whether this key is trusted, at least up to [its end](Self::end_of).
    pub fn contains(&self, key: &KeyId) -> bool {
        self.keys.contains_key(key)
    }

    /// When trust in this key ends, if it does.
    pub fn end_of(&self, key: &KeyId) -> Option<Timestamp> {
        self.keys.get(key)?.ends
    }

    /// Whether this key is trusted for what it signed, given the verified time by which that
    /// existed. Without a time, only a key that has no end is.
    pub fn accepts(&self, key: &KeyId, existed_by: Option<Timestamp>) -> bool {
        let in_time = |end| existed_by.is_some_and(|time| time < end);
        self.keys.get(key).is_some_and(|key| key.ends.is_none_or(in_time))
    }

    /// The ids of all its keys.
    pub fn key_ids(&self) -> impl Iterator<Item = KeyId> {
        self.keys.keys().copied()
    }

    /// The keys that were given whole, and not by their id alone.
    pub fn public_keys(&self) -> impl Iterator<Item = PublicKey> {
        self.keys.values().filter_map(|key| key.public_key)
    }

    /// Also trusts the keys of `other`. Naming a key again never lifts its end.
    pub fn merge(&mut self, other: Self) {
        other.keys.into_values().for_each(|key| self.add(key));
    }

    fn add(&mut self, key: TrustedKey) {
        self.keys.entry(key.key_id).or_insert(key).merge(key);
    }
}

impl<K: Into<TrustedKey>> FromIterator<K> for Trust {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut trust = Self::default();
        keys.into_iter().for_each(|key| trust.add(key.into()));
        trust
    }
}

impl FromStr for Trust {
    type Err = TrustError;

    fn from_str(text: &str) -> Result<Self, TrustError> {
        let mut trust = Self::default();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            // Files that were joined have a byte-order mark at the start of each part.
            let entry = line.trim_start_matches('\u{feff}').split('#').next().unwrap_or_default();
            if !entry.trim().is_empty() {
                trust.add(entry.parse().map_err(|mistake| TrustError::Line(index + 1, mistake))?);
            }
        }
        if trust.keys.is_empty() { Err(TrustError::Empty) } else { Ok(trust) }
    }
}
