use std::io;

use evidence_export::ExportError;
use evidence_store::StoreError;

use crate::ArchiveUrl;

/// An archive could not be used. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// A text is not an archive's URL, for this reason. It is not repeated: it may hold a password.
    #[error("the URL {0}")]
    Url(&'static str),
    /// The environment names no credentials.
    #[error(
        "no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or pass --instance-credentials to ask this machine's metadata service"
    )]
    NoCredentials,
    /// An environment variable is unusable.
    #[error("{name} {problem}")]
    Variable {
        /// Its name.
        name: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The server or the folder refused, or could not be reached.
    #[error("{url}: {problem}")]
    Request {
        /// What was asked for.
        url: ArchiveUrl,
        /// What went wrong.
        problem: String,
    },
    /// One object cannot be had, though the server answers.
    #[error("{url}: {problem}")]
    Unreadable {
        /// The object.
        url: ArchiveUrl,
        /// Why not.
        problem: String,
    },
    /// A write that had to fail succeeded.
    #[error(
        "the server of {0} ignores `If-None-Match`, so it could overwrite evidence; nothing was archived"
    )]
    Overwrites(ArchiveUrl),
    /// A prefix has nothing to check.
    #[error("there is no bundle under {0}; check the URL")]
    Empty(ArchiveUrl),
    /// The state folder could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No job can be exported.
    #[error(transparent)]
    Export(#[from] ExportError),
    /// The system refused a temporary file, a thread or random bytes.
    #[error("could not get a temporary file or another resource: {0}")]
    System(io::Error),
}

impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}
