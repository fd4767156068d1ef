//! The names of a bundle's files.

use evidence_hash_chain::Digest;

use crate::JobId;

/// The signed list of everything else.
pub const MANIFEST: &str = "manifest.json";
/// The job's log.
pub const EVENTS: &str = "events.jsonl";
/// The audit entries that concern the job.
pub const AUDIT_SLICE: &str = "audit-slice.jsonl";
/// Which pre-edit contents the bundle holds.
pub const SNAPSHOT_INDEX: &str = "snapshots/index.json";
/// The prefix of a file's contents before or after an edit, which their digest completes.
pub const SNAPSHOT_OBJECTS: &str = "snapshots/objects/";
/// The account for people.
pub const REPORT: &str = "REPORT.md";
/// The audit entry of the job's end, and the proof that it is under a checkpoint.
pub const JOB_END_PROOF: &str = "audit-proof/job-end.tlog-proof";
/// That checkpoint, byte for byte as it was timestamped.
pub const STAMPED_CHECKPOINT: &str = "audit-proof/checkpoint.txt";
/// The timestamp authority's RFC 3161 response.
pub const TIMESTAMP: &str = "audit-proof/checkpoint.tsr";

/// The name of the contents with this digest.
pub fn snapshot_object(hash: &Digest) -> String {
    format!("{SNAPSHOT_OBJECTS}{hash}")
}

/// The name of the log of a job in which the bundle's run went on.
pub fn linked_log(job: &JobId) -> String {
    format!("linked/{job}/{EVENTS}")
}
