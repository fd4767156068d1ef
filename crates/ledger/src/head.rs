//! What is written down with each checkpoint.

use std::collections::BTreeMap;

use evidence_bundle_format::audit::AuditEntry;
use evidence_canonical_json::Parser;
use evidence_hash_chain::Digest;
use evidence_tlog::SignedCheckpoint;
use serde::{Deserialize, Serialize};

/// A line of `checkpoints.jsonl`. Writing it commits what was added to the tree's other files.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TreeHead {
    pub(crate) checkpoint: SignedCheckpoint,
    pub(crate) last: LastLine,
    /// The month files that began since the checkpoint before, each with its first leaf's index.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) new_files: BTreeMap<String, u64>,
    /// The length of `job-ends.jsonl`.
    pub(crate) job_ends_bytes: u64,
}

/// The newest audit line under a checkpoint. Its `prev` ties it to all the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LastLine {
    pub(crate) file: String,
    pub(crate) offset: u64,
    pub(crate) line_hash: Digest,
    /// This line's `seq`. If the line is a break that was accepted, the `seq` of the last sound one.
    pub(crate) seq: u64,
}

impl LastLine {
    /// Whether `line` can be the oldest that is left once this one's month has been removed: the
    /// next entry, or a later one if months went that no checkpoint saw.
    pub(crate) fn may_precede(&self, line: &[u8]) -> bool {
        let follows = |next: AuditEntry<'_>| {
            next.seq > self.seq && next.check_link(Some((self.seq, self.line_hash))).is_ok()
        };
        AuditEntry::parse(&mut Parser::default(), line).is_ok_and(follows)
    }
}

/// An audit line's `seq` and `prev`, unchecked.
pub(crate) fn link_of(line: &[u8]) -> Option<(u64, Digest)> {
    AuditEntry::parse(&mut Parser::default(), line).ok().map(|entry| (entry.seq, entry.prev))
}

/// A line of `job-ends.jsonl`: a copy of a job-end entry, so that a job that outlives its month of
/// the audit log can still be proved.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct EndCopy {
    pub(crate) seq: u64,
    pub(crate) index: u64,
    pub(crate) entry: String,
}
