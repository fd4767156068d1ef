use std::io;
use std::path::{Path, PathBuf};

use evidence_bundle_format::{JobId, ManifestError};
use evidence_signing::KeyError;

use crate::{EraseRefusal, Fate};

/// Something in the state folder could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What it said.
        cause: io::Error,
    },
    /// There is no default place for the state folder.
    #[error("found no home folder; set KOLO_HOME")]
    NoHome,
    /// A file that a person wrote, such as `kolo.json`, has a mistake.
    #[error("{}: {problem}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The key, and what is wrong with it.
        problem: String,
    },
    /// A setting is out of range.
    #[error("the setting `evidence.{name}` must be {expected}")]
    Setting {
        /// Its name in `kolo.json`.
        name: &'static str,
        /// What it may be.
        expected: &'static str,
    },
    /// The key file is there but unusable. It is never replaced.
    #[error(
        "the key file {} is damaged ({problem}); restore it from a backup, or move it away to start with a new key",
        path.display()
    )]
    DamagedKey {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A key that the store does not hold cannot be rotated by it.
    #[error(
        "this store signs with its host's signer, so it has no key to rotate; change the key where that signer keeps it"
    )]
    HostSigner,
    /// A new key could not be made.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// The audit log cannot be continued.
    #[error("the audit log {} is damaged ({problem}); restore it from a backup", path.display())]
    DamagedAudit {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// No job has this id or prefix.
    #[error("there is no job `{0}`")]
    NoSuchJob(String),
    /// A job had this id, and is no longer in the store.
    #[error("job {job} {fate}")]
    Gone {
        /// The job.
        job: JobId,
        /// What became of it.
        fate: Fate,
    },
    /// An erasure was refused, and nothing was removed.
    #[error("nothing was erased: {0}")]
    NotErased(EraseRefusal),
    /// Another process has kept this lock for too long.
    #[error("another process holds {}; if it is stopped, continue it or end it", .0.display())]
    Busy(PathBuf),
    /// The settings are no longer those that a prune began with.
    #[error("the settings changed while pruning, so no more was removed; run `prune` again")]
    SettingsChanged,
    /// Several jobs have this prefix.
    #[error("`{prefix}` starts the ids of {count} jobs; give more of the id")]
    AmbiguousPrefix {
        /// What was asked for.
        prefix: String,
        /// How many match.
        count: usize,
    },
    /// A job has, or once had, this id.
    #[error("the job id `{0}` has been used; choose another or leave it out")]
    IdUsed(JobId),
    /// A job's manifest could not be read or written.
    #[error("the manifest of job {job}: {cause}")]
    Manifest {
        /// The job.
        job: JobId,
        /// What is wrong with it.
        cause: ManifestError,
    },
    /// Something of ours could not be written as JSON.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl StoreError {
    pub(crate) fn is(&self, kind: io::ErrorKind) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == kind)
    }

    pub(crate) fn is_for_want_of_space(&self) -> bool {
        self.is(io::ErrorKind::StorageFull) || self.is(io::ErrorKind::QuotaExceeded)
    }
}

/// Says which file an I/O error is about.
pub trait AtPath<T>: Sized {
    /// Adds the path to the error.
    fn at(self, path: &Path) -> Result<T, StoreError>;

    /// Like [`at`](Self::at), but a file that is not there is `None`.
    fn if_present(self, path: &Path) -> Result<Option<T>, StoreError> {
        match self.at(path) {
            Err(error) if error.is(io::ErrorKind::NotFound) => Ok(None),
            other => other.map(Some),
        }
    }
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io { path: path.to_owned(), cause })
    }
}
