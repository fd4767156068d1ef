//! Changing the signing key, and the record of those that went before.

use std::path::PathBuf;

use evidence_bundle_format::audit::STORE_SOURCE;
use evidence_bundle_format::{SignerInfo, Timestamp};

use evidence_signing::PublicKey;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::journal::Journal;
use crate::{Ledger, LedgerError};

const KEY_ROTATED: &str = "evidence.key_rotated";
/// The most by which a timestamp may delay a key's retirement, since nobody has verified that
/// timestamp.
const MAX_GRACE_MILLIS: i64 = 5 * 60 * 1000;

/// A key that the store once signed with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RetiredKey {
    /// The key.
    #[serde(flatten)]
    pub key: SignerInfo,
    /// When it was replaced, by the store's own clock, or just after its last timestamp if that is
    /// later.
    pub retired_at: Timestamp,
}

/// A change of key.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rotation {
    /// The new key.
    #[serde(flatten)]
    pub key: SignerInfo,
    /// The old key.
    pub previous: RetiredKey,
    /// Where the old key file is kept.
    pub backup: PathBuf,
    /// Why the old key's last checkpoint was not timestamped in time, although an authority is
    /// configured.
    pub warning: Option<String>,
}

impl Ledger {
    /// Public keys are kept apart from backups and audit months, since either may be removed.
    fn key_record(&self) -> Journal<RetiredKey> {
        Journal::at(self.store.state_path("retired-keys.jsonl"))
    }

    /// Gives the store a new signing key. A gateway that shares the key file changes key too.
    ///
    /// With a timestamp authority, the log is stamped first, so that every job so far stays trusted
    /// when the old key is given an end.
    pub fn rotate_key(&self) -> Result<Rotation, LedgerError> {
        let mut warning = match self.stamp_with_present_key() {
            Ok(()) | Err(LedgerError::Empty) => None,
            // A key that has leaked must be replaced whatever else is wrong.
            Err(cause) => Some(format!("the old key's latest jobs may lack a timestamp: {cause}")),
        };
        self.store.replace_key(|old, new, backup| {
            // A token's time includes the authority's margin of error, so it may lie in the future.
            let now = self.store.now();
            let stamped = self.last_stamped();
            let mut retired_at = stamped.map_or(now, |time| now.max(time.plus_millis(1)));
            if retired_at > now.plus_millis(MAX_GRACE_MILLIS) {
                warning = Some(format!(
                    "the last timestamp dates the old key's jobs only by {retired_at}, so --end-retired will not cover them; give the key's end with --end"
                ));
                retired_at = now;
            }
            let previous = RetiredKey { key: old.into(), retired_at };
            self.key_record().append(self.store.disk(), &previous)?;
            let detail = json!({ "old": previous.key, "new": SignerInfo::from(new) });
            self.store.audit().append_done(STORE_SOURCE, KEY_ROTATED, &detail)?;
            Ok(Rotation { key: new.into(), previous, backup, warning })
        })
    }

    fn stamp_with_present_key(&self) -> Result<(), LedgerError> {
        if self.timestamp_authority()?.is_some() {
            self.checkpoint(&self.store.key()?)?.timestamp?;
        }
        Ok(())
    }

    /// The keys that the store signed with before its present one, oldest first.
    pub(crate) fn retired_keys(&self) -> Result<Vec<RetiredKey>, LedgerError> {
        let (mut keys, present) = (Vec::<RetiredKey>::new(), self.store.existing_keys()?);
        // A rotation that a crash cut short left a record of a key that stayed in use.
        self.key_record().for_each(|retired| {
            keys.retain(|earlier| earlier.key != retired.key);
            keys.extend(Some(retired).filter(|retired| !present.contains(&retired.key.public_key)));
        })?;
        Ok(keys)
    }

    /// Every key that the store has signed with.
    pub fn own_keys(&self) -> Result<Vec<PublicKey>, LedgerError> {
        let retired = self.retired_keys()?.into_iter().map(|retired| retired.key.public_key);
        Ok(retired.chain(self.store.existing_keys()?).collect())
    }
}
