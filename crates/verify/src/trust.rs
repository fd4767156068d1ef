use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;
use std::{fs, io};

use evidence_signing::KeyId;

/// The keys whose signatures the caller accepts. An empty set accepts none.
///
/// A trust file is text with one key id a line, in any letter case. `#` starts a comment.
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
    keys: BTreeSet<KeyId>,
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
    #[error("line {0}: expected one key id of 64 hex digits, with a `#` before any comment")]
    Line(usize),
    /// It names no key, which is surely a mistake.
    #[error("it names no key")]
    Empty,
}

impl Trust {
    /// Reads a trust file.
    pub fn from_file(path: &Path) -> Result<Self, TrustError> {
        let bytes = fs::read(path)?;
        let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        text.ok_or(TrustError::NotUtf8)?.parse()
    }

    /// Whether this key is trusted.
    pub fn contains(&self, key: &KeyId) -> bool {
        self.keys.contains(key)
    }

    /// Also trusts the keys of `other`.
    pub fn merge(&mut self, other: Self) {
        self.keys.extend(other.keys);
    }
}

impl FromIterator<KeyId> for Trust {
    fn from_iter<I: IntoIterator<Item = KeyId>>(keys: I) -> Self {
        Self { keys: keys.into_iter().collect() }
    }
}

impl FromStr for Trust {
    type Err = TrustError;

    fn from_str(text: &str) -> Result<Self, TrustError> {
        let mut keys = BTreeSet::new();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            // Files that were joined have a byte-order mark at the start of each part.
            let entry = line.trim_start_matches('\u{feff}').split('#').next().unwrap_or_default();
            if !entry.trim().is_empty() {
                keys.insert(KeyId::from_user_input(entry).or(Err(TrustError::Line(index + 1)))?);
            }
        }
        if keys.is_empty() { Err(TrustError::Empty) } else { Ok(Self { keys }) }
    }
}
