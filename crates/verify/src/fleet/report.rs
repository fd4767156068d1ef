use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::Loss;
use serde::Serialize;

use crate::Verdict;

/// One bundle's verdict. It serializes as a line of `verify --json`.
#[derive(Debug, Clone, Serialize)]
pub struct CheckedBundle<S> {
    /// Where it is.
    #[serde(rename = "bundle")]
    pub url: String,
    /// How it verified. A sound bundle that does not belong where it is fails too.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What else was learnt of it.
    pub summary: S,
}

/// The verdict on everything under a prefix.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FleetReport {
    /// Whether everything was checked, and there is no problem.
    pub ok: bool,
    /// How many bundles were found.
    pub bundles: usize,
    /// How many of them were not held against an audit log, as no whole gateway under the prefix
    /// has them.
    pub loose_bundles: usize,
    /// Each gateway whose whole folder is under the prefix.
    pub gateways: Vec<GatewayReport>,
    /// Everything that is wrong.
    #[serde(rename = "findings")]
    pub problems: Vec<Problem>,
    /// The objects that are there but could not be checked.
    pub not_checked: Vec<Unchecked>,
}

/// An object that is shown to be neither sound nor damaged, such as one in cold storage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[non_exhaustive]
#[display("{url}: {reason}")]
pub struct Unchecked {
    /// Where it is. This is untrusted text.
    pub url: String,
    /// Why it was not checked.
    pub reason: String,
}

/// What one gateway has archived.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GatewayReport {
    /// Its folder.
    pub url: String,
    /// How many jobs it has a bundle of.
    pub bundles: usize,
    /// How many sound entries its audit log has.
    pub audit_entries: u64,
    /// How many of those follow the newest checkpoint, as after an interrupted run.
    pub unsigned_entries: u64,
    /// The time that its newest signed entry gives. Anything later may have been deleted unseen.
    pub signed_until: Option<String>,
    /// Jobs that have ended, but that no finished run has come to yet.
    pub pending: Vec<JobId>,
    /// Jobs that retention removed before a run came to them.
    pub pruned_unarchived: Vec<JobId>,
    /// The losses that its audit log admits.
    pub losses: Vec<Loss>,
}

/// The kind of a [`Problem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Fault {
    /// The audit log says that a job should be here, and it is not.
    Missing,
    /// A bundle does not pass.
    Failed,
    /// A bundle passes, but is not the one that belongs in its place.
    Replaced,
    /// The audit log is broken, or lacks a part.
    Audit,
    /// A checkpoint is damaged, untrusted, or contradicted by the log.
    Checkpoint,
}

/// One thing that is wrong. Its text may hold names from the archive, which are untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[display("{url}: {reason}")]
pub struct Problem {
    /// Its kind.
    pub fault: Fault,
    /// The object, or for one that is absent the gateway's folder.
    pub url: String,
    /// The job that it concerns.
    pub job_id: Option<JobId>,
    /// What is wrong.
    pub reason: String,
}
