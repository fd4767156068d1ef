use std::fmt;
use std::str::FromStr;

use evidence_bundle_format::Timestamp;
use evidence_signing::{KeyId, PublicKey};
use serde::Serialize;

/// One line of a trust file: `KEYID [key=PUBLICKEY] [ends=DATE]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrustedKey {
    /// The key's id.
    pub key_id: KeyId,
    /// The key itself. A bundle carries its own keys, but a checkpoint does not.
    pub public_key: Option<PublicKey>,
    /// When trust in it ends. It is then good only for jobs that were timestamped before that.
    pub ends: Option<Timestamp>,
}

/// A line of a trust file has a mistake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidTrustedKey {
    /// It does not start with a key id.
    #[error("expected one key id of 64 hex digits, with a `#` before any comment")]
    KeyId,
    /// Something unknown follows the id, or something comes twice.
    #[error("only one `key=PUBLICKEY`, one `ends=DATE` and a `# comment` may follow a key id")]
    Field,
    /// The public key is not the one that the id names.
    #[error("`key=` must give this id's public key, in base64url")]
    PublicKey,
    /// The end is not a date.
    #[error(
        "`ends=` must give a UTC day such as 2027-03-01, or a time such as 2027-03-01T12:00:00Z"
    )]
    Date,
}

impl From<KeyId> for TrustedKey {
    fn from(key_id: KeyId) -> Self {
        Self { key_id, public_key: None, ends: None }
    }
}

impl From<PublicKey> for TrustedKey {
    fn from(key: PublicKey) -> Self {
        Self { public_key: Some(key), ..key.id().into() }
    }
}

impl TrustedKey {
    /// Reads the value of `ends=`: an RFC 3339 time, or a day, which stands for its start in UTC.
    pub fn parse_end(text: &str) -> Result<Timestamp, InvalidTrustedKey> {
        text.parse()
            .or_else(|_| format!("{text}T00:00:00Z").parse())
            .or(Err(InvalidTrustedKey::Date))
    }

    /// Adds what another line says of the same key. The earlier end holds.
    pub(crate) fn merge(&mut self, other: Self) {
        self.public_key = self.public_key.or(other.public_key);
        self.ends = self.ends.into_iter().chain(other.ends).min();
    }
}

impl FromStr for TrustedKey {
    type Err = InvalidTrustedKey;

    fn from_str(line: &str) -> Result<Self, InvalidTrustedKey> {
        let mut words = line.split_whitespace();
        let id = words.next().and_then(|id| KeyId::from_user_input(id).ok());
        let mut key = Self::from(id.ok_or(InvalidTrustedKey::KeyId)?);
        for word in words {
            match word.split_once('=') {
                Some(("key", text)) if key.public_key.is_none() => {
                    let named = text.parse().ok().filter(|it: &PublicKey| it.id() == key.key_id);
                    key.public_key = Some(named.ok_or(InvalidTrustedKey::PublicKey)?);
                }
                Some(("ends", text)) if key.ends.is_none() => {
                    key.ends = Some(Self::parse_end(text)?)
                }
                _ => return Err(InvalidTrustedKey::Field),
            }
        }
        Ok(key)
    }
}

impl fmt::Display for TrustedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.key_id)?;
        self.public_key.map_or(Ok(()), |key| write!(f, " key={key}"))?;
        self.ends.map_or(Ok(()), |end| write!(f, " ends={end}"))
    }
}
