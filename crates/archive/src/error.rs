use std::io;
use std::path::PathBuf;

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
        "no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket, or pass --instance-credentials to ask this machine's metadata service"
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
    /// One object is there, and nothing says that it is damaged, but it cannot be read as it is.
    #[error("{url} is not checked: {reason}")]
    NotChecked {
        /// The object.
        url: ArchiveUrl,
        /// Why not.
        reason: &'static str,
    },
    /// A write that had to fail succeeded.
    #[error(
        "the server of {0} ignores `If-None-Match`, so it could overwrite evidence; nothing was archived"
    )]
    Overwrites(ArchiveUrl),
    /// The gateway's folder holds another history than this state folder.
    #[error("it does not continue {url}: one of the two was changed or cut. If this state folder is a copy or was restored from a backup, delete {} to go on under a new name", name_file.display())]
    Diverged {
        /// The archived object that differs.
        url: ArchiveUrl,
        /// The file that gives this gateway its name.
        name_file: PathBuf,
    },
    /// A job's place holds something else, which this describes.
    #[error("{0} is taken, and {1}")]
    Taken(ArchiveUrl, String),
    /// The authority gave no token, for this reason. A bundle is never rewritten, so one that went
    /// up now would lack its timestamp for good.
    #[error("it waits for a run that can timestamp it ({0})")]
    Unstamped(String),
    /// This month of the audit log was changed during the run.
    #[error("{} changed while it was being read", .0.display())]
    Changed(PathBuf),
    /// A prefix has nothing to check.
    #[error("there is no bundle under {0}; check the URL")]
    Empty(ArchiveUrl),
    /// The state folder could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The jobs could not be searched.
    #[error(transparent)]
    Index(#[from] evidence_index::IndexError),
    /// No job can be exported.
    #[error(transparent)]
    Export(#[from] ExportError),
    /// The system refused a temporary file, a thread or random bytes.
    #[error("could not get a temporary file or another resource: {0}")]
    System(io::Error),
}

impl ArchiveError {
    /// Whether it ends a whole run, and not just the upload of one job or of the audit log.
    pub(crate) fn ends_the_run(&self) -> bool {
        matches!(self, Self::Request { .. } | Self::System(_))
    }
}

impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}
