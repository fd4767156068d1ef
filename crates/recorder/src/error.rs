use evidence_bundle_format::{InvalidJobId, JobId, ManifestError};
use evidence_redact::{LiteralError, PatternError};
use evidence_store::{Owner, StoreError};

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
    /// A source of steps failed.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    /// A job script could not be read, or a thread could not be started.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Why a job was not sealed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unsealable {
    /// Its recorder is at work.
    #[error("it is still running")]
    Running,
    /// Its end must name the root of a linked job that is still to be sealed.
    #[error("one of its linked jobs is not sealed yet")]
    AwaitsLinkedJob,
    /// Another program records it, and may be alive.
    #[error(
        "its owner, process {} on {}, may still be running",
        .0.pid.map_or_else(|| "unknown".to_owned(), |pid| pid.to_string()),
        .0.host.as_deref().unwrap_or("an unknown host")
    )]
    InDoubt(Owner),
    /// Not one event was written whole, so there is nothing to sign.
    #[error("its log holds no whole event")]
    Empty,
    /// Its log is not what a recorder wrote, so it is never signed.
    #[error("its chain is broken at line {line}: {problem}")]
    Broken {
        /// The line, from 1.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// It has been signed before, so it is not signed again.
    #[error("the audit log says that it ended, but its manifest is gone; restore it from a backup")]
    LostManifest,
    /// Sealing failed, and can be tried again.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl From<StoreError> for Unsealable {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

impl Unsealable {
    /// Whether an operator should look into it.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Broken { .. } | Self::LostManifest | Self::Failed(_))
    }
}
