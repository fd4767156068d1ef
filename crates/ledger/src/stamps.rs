//! The timestamps of checkpoints.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evidence_bundle_format::Timestamp;
use evidence_hash_chain::Digest;
use evidence_timestamp::RequestError;
use evidence_tlog::SignedCheckpoint;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::journal::Journal;
use crate::{Ledger, LedgerError};

/// After a timeout, exports leave the authority alone for this long, or each would wait in turn.
const PAUSE: Duration = Duration::from_secs(60);

/// A line of `timestamps.jsonl`. Only the newest checkpoint is ever stamped, so the lines rise in
/// both size and time.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StampedCheckpoint {
    /// What was stamped, with its signature: the token also shows when the key was used.
    pub(crate) checkpoint: SignedCheckpoint,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub(crate) response: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
}

impl Ledger {
    fn stamps(&self) -> Journal<StampedCheckpoint> {
        Journal::at(self.path("timestamps.jsonl"))
    }

    /// The time by which the newest timestamp claims that its checkpoint existed.
    pub(crate) fn last_stamped(&self) -> Option<Timestamp> {
        let StampedCheckpoint { checkpoint, response } = self.stamps().last().ok()??;
        evidence_timestamp::claimed_time(checkpoint.to_string().as_bytes(), &response).ok()
    }

    /// The earliest timestamp that covers this leaf.
    pub(crate) fn stamp_covering(
        &self,
        index: u64,
    ) -> Result<Option<StampedCheckpoint>, LedgerError> {
        self.stamps().first(|stamp| stamp.checkpoint.size > index)
    }

    /// Has the newest checkpoint stamped, unless it has been. The caller holds the lock.
    pub(crate) fn stamp(
        &self,
        url: &str,
        checkpoint: &SignedCheckpoint,
    ) -> Result<StampedCheckpoint, LedgerError> {
        if let Some(stamp) = self.stamps().last()?.filter(|last| last.checkpoint == *checkpoint) {
            return Ok(stamp);
        }
        let response = evidence_timestamp::request(url, checkpoint.to_string().as_bytes());
        if let Err(RequestError::Timeout) = response {
            self.store.disk().create(&self.timeout_note(url), b"\n")?;
        }
        let stamp = StampedCheckpoint { checkpoint: checkpoint.clone(), response: response? };
        self.stamps().append(self.store.disk(), &stamp)?;
        Ok(stamp)
    }

    /// Like [`stamp`](Self::stamp), but fails at once if this authority has just timed out.
    pub(crate) fn stamp_promptly(
        &self,
        url: &str,
        checkpoint: &SignedCheckpoint,
    ) -> Result<StampedCheckpoint, LedgerError> {
        let noted = self.timeout_note(url).metadata().and_then(|note| note.modified());
        if noted.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < PAUSE)) {
            return Err(RequestError::Timeout.into());
        }
        self.stamp(url, checkpoint)
    }

    fn timeout_note(&self, url: &str) -> std::path::PathBuf {
        self.path(&format!("timeout-{:.16}", Digest::of(url)))
    }
}
