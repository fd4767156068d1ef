//! What is written down with each checkpoint.

use std::collections::BTreeMap;
use std::path::Path;

use evidence_bundle_format::AuditEntry;
use evidence_canonical_json::Parser;
use evidence_hash_chain::Digest;
use evidence_tlog::SignedCheckpoint;
use serde::{Deserialize, Serialize};

/// A line of `checkpoints.jsonl`. Writing it commits what was added to the tree's other files.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Head {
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
    /// That of the last sound entry, which this line is unless a break was accepted.
    pub(crate) seq: u64,
}

impl LastLine {
    /// Whether `line` can be the oldest that is left once this one's month has been removed: the
    /// next entry, or a later one if months went that no checkpoint saw.
    pub(crate) fn may_precede(&self, line: &[u8]) -> bool {
        link_of(line).is_some_and(|(seq, prev)| match seq.checked_sub(self.seq) {
            None | Some(0) => false,
            Some(1) => prev == self.line_hash,
            Some(_) => true,
        })
    }
}

/// An audit line's `seq` and `prev`, unchecked.
pub(crate) fn link_of(line: &[u8]) -> Option<(u64, Digest)> {
    let mut parser = Parser::default();
    let entry = AuditEntry::read(parser.parse_bytes(line).ok()?).ok()?;
    Some((entry.seq, entry.prev))
}

/// A line of `job-ends.jsonl`: a copy of a job-end entry, so that a job that outlives its month of
/// the audit log can still be proved.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct JobEnd {
    pub(crate) seq: u64,
    pub(crate) index: u64,
    pub(crate) entry: String,
}

/// A month file's name. Such names sort by age.
pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
