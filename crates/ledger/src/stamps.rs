//! The timestamps of checkpoints.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evidence_bundle_format::Timestamp;
use evidence_tlog::SignedCheckpoint;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::journal::Journal;
use crate::{Ledger, LedgerError};

/// Whether to ask an authority that has timed out within the last minute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AfterTimeout {
    AskAgain,
    /// Exports use this, since each would otherwise wait for its own timeout.
    FailAtOnce,
}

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
    pub(crate) fn stamps(&self) -> Journal<StampedCheckpoint> {
        Journal::at(self.path("timestamps.jsonl"))
    }

    /// The URL of the timestamp authority, if one is set. Without the cargo feature `timestamps`
    /// that is an error, so that nothing goes undated unnoticed.
    pub fn timestamp_authority(&self) -> Result<Option<String>, LedgerError> {
        match self.store.settings()?.timestamp_authority {
            Some(_) if !cfg!(feature = "timestamps") => Err(LedgerError::TimestampsNotBuilt),
            url => Ok(url),
        }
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
        after_timeout: AfterTimeout,
    ) -> Result<StampedCheckpoint, LedgerError> {
        if let Some(stamp) = self.stamps().last()?.filter(|last| last.checkpoint == *checkpoint) {
            return Ok(stamp);
        }
        let response = self.ask(url, checkpoint.to_string().as_bytes(), after_timeout)?;
        let stamp = StampedCheckpoint { checkpoint: checkpoint.clone(), response };
        self.stamps().append(self.store.disk(), &stamp)?;
        Ok(stamp)
    }
}

#[cfg(feature = "timestamps")]
impl Ledger {
    /// The time by which the newest timestamp claims that its checkpoint existed.
    pub(crate) fn last_stamped(&self) -> Option<Timestamp> {
        let StampedCheckpoint { checkpoint, response } = self.stamps().last().ok()??;
        evidence_timestamp::claimed_time(checkpoint.to_string().as_bytes(), &response).ok()
    }

    pub(crate) fn ask(
        &self,
        url: &str,
        text: &[u8],
        after: AfterTimeout,
    ) -> Result<Vec<u8>, LedgerError> {
        use evidence_timestamp::RequestError::Timeout;
        let note = self.path(&format!("timeout-{:.16}", evidence_hash_chain::Digest::of(url)));
        let age = note.metadata().ok().and_then(|note| note.modified().ok()?.elapsed().ok());
        if after == AfterTimeout::FailAtOnce && age.is_some_and(|age| age.as_secs() < 60) {
            return Err(Timeout.into());
        }
        let response = evidence_timestamp::request(url, text);
        if let Err(Timeout) = response {
            self.store.disk().create(&note, b"\n")?;
        }
        Ok(response?)
    }
}

#[cfg(not(feature = "timestamps"))]
impl Ledger {
    pub(crate) fn last_stamped(&self) -> Option<Timestamp> {
        None
    }

    pub(crate) fn ask(&self, _: &str, _: &[u8], _: AfterTimeout) -> Result<Vec<u8>, LedgerError> {
        Err(LedgerError::TimestampsNotBuilt)
    }
}
