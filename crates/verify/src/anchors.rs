//! What ties a bundle to a history, and a time, that its signer cannot change.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use evidence_bundle_format::Timestamp;
use evidence_tlog::{ConsistencyProof, SignedCheckpoint};
use serde::Serialize;

/// What the auditor has from elsewhere than the bundle. Each part that is given must be satisfied,
/// so a bundle cannot pass by leaving out its proof or its timestamp.
#[derive(Debug, Clone, Default)]
pub struct Anchors {
    /// Checkpoints of the operator's audit log. The bundle's own must be of the same history.
    pub checkpoints: Vec<SignedCheckpoint>,
    /// The proofs that link each of those to the bundle's, where their sizes differ.
    pub consistency_proofs: Vec<ConsistencyProof>,
    /// Checks the bundle's timestamp. `evidence_timestamp::Authorities` does.
    pub timestamps: Option<Arc<dyn TimestampCheck>>,
    /// Audit entries from before this time may have been removed. Without it, a store or an archive
    /// must still have every entry under the checkpoints.
    pub removed_before: Option<Timestamp>,
}

impl Anchors {
    /// Why a log that lacks a checkpoint's first `gone` entries fails, unless that is expected.
    ///
    /// Nothing is left to date them but the `oldest` entry that remains. Give its time only if one
    /// of the checkpoints covers it, since the key's holder can write any later entry anew.
    pub fn refuse_removal(&self, gone: u64, oldest: Option<Timestamp>) -> Option<String> {
        let advice = match oldest {
            _ if gone == 0 => return None,
            Some(oldest) if Some(oldest) <= self.removed_before => return None,
            Some(oldest) => format!(
                "and may date from as late as {oldest}; if you expect that, give --removed-before with that time or a later one"
            ),
            None => "and nothing shows how old they were; give a checkpoint as well that covers an entry which is left".to_owned(),
        };
        Some(format!("the first {gone} of its entries are gone, {advice}"))
    }
}

/// Checks RFC 3161 timestamps. This crate leaves that to another, in order to stay small.
pub trait TimestampCheck: fmt::Debug + Send + Sync {
    /// The time by which `data` existed, if `response` is a trusted authority's token for it.
    fn existed_by(&self, data: &[u8], response: &[u8]) -> Result<Timestamp, Box<dyn Error>>;
}

/// Where a job's end stands in the operator's audit log, by a proof that holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Inclusion {
    /// The log's name.
    pub origin: String,
    /// The place of the job-end entry, from 0.
    pub index: u64,
    /// The size of the bundle's checkpoint.
    pub size: u64,
    /// Whether one of [`Anchors::checkpoints`] covers the entry. If they are all older, they show
    /// that the log has only grown since, but not which job was added. `None` if none was tied.
    pub under_held_checkpoint: Option<bool>,
    /// The verified time by which the job had ended, with this very log.
    pub existed_by: Option<Timestamp>,
}

impl Inclusion {
    /// What the anchors add to the verdict line.
    pub(crate) fn clauses(&self) -> String {
        let held = self.under_held_checkpoint.map(|covered| match covered {
            true => "; covered by your checkpoint",
            false => "; logged after your checkpoint, which does not vouch for it",
        });
        let time = self.existed_by.map(|time| format!("; existed by {time}"));
        held.unwrap_or_default().to_owned() + &time.unwrap_or_default()
    }
}
