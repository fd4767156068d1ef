use evidence_bundle_format::{InvalidJobId, JobId, ManifestError};
use evidence_redact::{LiteralError, PatternError};
use evidence_store::StoreError;

use crate::Unsealable;

/// Something could not be recorded. A host can log it and carry on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The state folder refused, or something in it is wrong.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// One of `redactPatterns` is unusable.
    #[error("the setting `evidence.redactPatterns`: {0}")]
    Pattern(PatternError),
    /// A value cannot be registered as a secret.
    #[error(transparent)]
    Secret(#[from] LiteralError),
    /// The job could not be signed. Its log is whole, and can be sealed later.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// A value cannot be written as JSON.
    #[error("a value is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    /// The operating system gave no random bytes for an id.
    #[error("no randomness for an id: {0}")]
    Random(getrandom::Error),
    /// A text is not a job id.
    #[error(transparent)]
    JobId(#[from] InvalidJobId),
    /// The id chosen for a job looks like a secret, and an id cannot be masked.
    #[error("the job id looks like a secret; choose another or leave it out")]
    SecretJobId,
    /// A handle was used after its job had ended.
    #[error("job {0} has ended, so it takes no more events")]
    Ended(JobId),
    /// A job whose recorder died could not be closed.
    #[error("job {job} was not sealed: {reason}")]
    NotSealed {
        /// The job.
        job: JobId,
        /// Why not.
        reason: Box<Unsealable>,
    },
    /// A job script could not be read, or a thread could not be started.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
