use std::path::PathBuf;

use evidence_bundle_format::{JobId, ManifestError, Timestamp};
use evidence_ledger::LedgerError;
use evidence_redact::PatternError;
use evidence_store::StoreError;

use crate::leaks::Leaks;

/// A job or a pack was not exported, and nothing was written in its place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The job has no manifest yet.
    #[error("job {0} has not ended; wait for it, or seal it if its recorder has died")]
    Unfinished(JobId),
    /// The stored job fails verification, so it is not signed.
    #[error("job {job} fails verification, so it is not exported: {problem}")]
    Unsound {
        /// The job.
        job: JobId,
        /// The first thing that is wrong.
        problem: String,
    },
    /// The job's record holds a secret, which no export can take out.
    #[error(
        "job {job} holds a secret in {leaks}, and a signed log cannot be edited; revoke the secret, and then let the \
         job go as it is with `export {job} --include-secrets`, or in a pack or an archive with \
         `--despite-secret {job}`; if it is no secret, narrow the pattern in `redactPatterns`"
    )]
    HoldsSecret {
        /// The job.
        job: JobId,
        /// Where the secret is.
        leaks: Leaks,
    },
    /// The audit entries that a pack must hold have a secret in them.
    #[error(
        "the pack would hold a secret in {0}, and the audit log cannot be edited; revoke the secret, and then add --include-secrets"
    )]
    AuditHoldsSecret(Leaks),
    /// A pack's period ends, or the present is, before it starts.
    #[error("the period starts at {0}, which is after its end or in the future")]
    EmptyPeriod(Timestamp),
    /// Something else stands at the destination.
    #[error("{} exists and is not an intact earlier export of this job; move it, or choose another path", .0.display())]
    Occupied(PathBuf),
    /// A file stands where a pack was to go.
    #[error("{} exists, and a pack replaces nothing; choose another path", .0.display())]
    PackExists(PathBuf),
    /// The earlier export at the destination has linked logs, snapshots or audit entries that the
    /// store no longer has.
    #[error("the earlier export {} holds what the store no longer has; keep it, and choose another path", .0.display())]
    EarlierHoldsMore(PathBuf),
    /// The destination is among the store's jobs, where a further file would spoil one.
    #[error("{} is among the stored jobs; choose another path", .0.display())]
    InsideStore(PathBuf),
    /// One of `redactPatterns` is unusable.
    #[error("the setting `evidence.redactPatterns`: {0}")]
    Pattern(PatternError),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The audit log contradicts the job, or a checkpoint could not be written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The manifest could not be signed.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// The bundle's bytes could not be written.
    #[error("could not write the bundle: {0}")]
    Write(std::io::Error),
}

impl From<std::io::Error> for ExportError {
    fn from(error: std::io::Error) -> Self {
        Self::Write(error)
    }
}
