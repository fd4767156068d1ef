use std::fmt;

use evidence_bundle_format::Timestamp;
use evidence_signing::{KeyId, Signer};
use evidence_verify::TrustedKey;
use serde::Serialize;

use crate::{Ledger, LedgerError};

/// Every key that a store has signed with, oldest first. It displays as a trust file for auditors.
#[derive(Debug, Clone, Serialize)]
pub struct TrustFile {
    keys: Vec<Line>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(flatten)]
    key: TrustedKey,
    retired_at: Option<Timestamp>,
}

impl Ledger {
    /// The store's keys, none of which has an end yet.
    pub fn trust_file(&self) -> Result<TrustFile, LedgerError> {
        let present = (self.store.key()?.public_key(), None);
        let retired = self.retired_keys()?.into_iter();
        let keys = retired.map(|old| (old.key.public_key, Some(old.retired_at))).chain([present]);
        let line = |(key, retired_at)| Line { key: TrustedKey::from(key), retired_at };
        Ok(TrustFile { keys: keys.map(line).collect() })
    }
}

impl TrustFile {
    /// Ends each retired key at the time of its rotation.
    pub fn end_retired(&mut self) {
        self.keys.iter_mut().for_each(|line| line.key.ends = line.retired_at);
    }

    /// Ends one key at `time`, such as the last moment before it may have leaked.
    pub fn end(&mut self, key: KeyId, time: Timestamp) -> Result<(), LedgerError> {
        let line = self.keys.iter_mut().find(|line| line.key.key_id == key);
        line.ok_or(LedgerError::UnknownKey(key))?.key.ends = Some(time);
        Ok(())
    }
}

impl fmt::Display for TrustFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("# KEYID key=PUBLICKEY [ends=DATE]")?;
        self.keys.iter().try_for_each(|Line { key, retired_at }| match retired_at {
            Some(time) => write!(f, "\n{key} # retired {time}"),
            None => write!(f, "\n{key} # in use"),
        })
    }
}
