use evidence_bundle_format::InvalidJobId;
use evidence_canonical_json::ParseError;

use crate::{Error, StoreError};

/// This is several times the largest result that the benchmarks measure, which is 100 MB.
pub(crate) const MAX_LINE_BYTES: usize = 512 << 20;

/// Why a line of a script was not recorded, or not whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BadLine {
    /// It is not strict JSON.
    #[error("not JSON: {0}; a script has one whole step on each line")]
    Json(ParseError),
    /// It is longer than any step may be.
    #[error("the line is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    TooLong,
    /// A required field is missing or of the wrong type.
    #[error("`{name}` must be {expected}")]
    Field {
        /// The field.
        name: &'static str,
        /// What it should be.
        expected: &'static str,
    },
    /// An optional field is of the wrong type. The rest of the step is recorded.
    #[error("`{name}` must be {expected}, so the step is recorded without it")]
    OptionalField {
        /// The field.
        name: &'static str,
        /// What it should be.
        expected: &'static str,
    },
    /// Its `type`, given here redacted, is not a step's.
    #[error("`{0}` is not a type of step")]
    UnknownType(String),
    /// Its `jobId` is not one.
    #[error(transparent)]
    JobId(#[from] InvalidJobId),
    /// It comes before `job.start` or after `job.end`.
    #[error("no job is open; start one with `job.start`")]
    NoJob,
    /// The job that it names, given here redacted, has not started or has ended.
    #[error("job {0} is not open; its steps go between its `job.start` and its `job.end`")]
    NotOpen(String),
    /// It names no job, and could be that of several.
    #[error("it is not clear which job the step is for; give it a `jobId`")]
    WhichJob,
    /// The intake has as many open jobs as it may.
    #[error("{0} jobs are open, which is the limit; end one, or send this again later")]
    TooManyJobs(usize),
    /// Its sender may not record for that session.
    #[error("this credential may not start a job of that agent or session")]
    OtherSession,
    /// It asks a server to read files.
    #[error("a server reads no files for a sender; send `file.change` with both sides instead")]
    NoFiles,
    /// The step is sound, but recording it failed.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl BadLine {
    /// Whether sending the same line again may succeed, because the line itself is not at fault.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Failed(Error::Store(StoreError::IdUsed(_)) | Error::SecretJobId) => false,
            Self::Failed(_) | Self::TooManyJobs(_) => true,
            _ => false,
        }
    }
}
