use evidence_store::StoreError;

/// Why a file's contents or changes cannot be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// Nothing read it in time.
    #[error("its earlier contents were not recorded")]
    NoEarlierReading,
    /// Nothing read it afterwards.
    #[error("its contents after the last edit were not recorded")]
    NoLaterReading,
    /// The recorder keeps no contents of that size.
    #[error("it was too large to keep")]
    TooLarge,
    /// The recorder could not read it.
    #[error("it could not be read")]
    Unreadable,
    /// The link itself was made, replaced or removed.
    #[error("it is or was a symbolic link")]
    Link,
    /// The log has the digest, but nothing has those contents.
    #[error(
        "its contents are not in the bundle: they held a secret, or were missing at the export"
    )]
    NotInBundle,
    /// The log has the digest, but the store lacks those contents.
    #[error("its contents are missing from the store, or damaged")]
    NotInStore,
    /// See [`Changes::including_secrets`](crate::Changes::including_secrets).
    #[error("it holds a secret")]
    HoldsSecret,
    /// A patch for the workspace cannot have it.
    #[error("it is outside the workspace or inside .git; ask for it alone to see it")]
    OutsideWorkspace,
}

/// Nothing can be given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// The record failed verification. This has its verdict.
    #[error("{0}")]
    Unsound(String),
    /// The job has no such file.
    #[error("the log names no edit of {0}; `kurahi evidence show` lists the job's files")]
    NoSuchFile(String),
    /// The job made the file.
    #[error("{0} did not exist before the job")]
    DidNotExist(String),
    /// The file's earlier contents are not known.
    #[error("cannot restore {0}: {1}")]
    Unavailable(String, Obstacle),
    /// Restoring never writes over anything.
    #[error("{} exists already; choose another name", .0.display())]
    Exists(std::path::PathBuf),
    /// The store could not be read, or the file not written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A pattern of the store's settings is wrong.
    #[error(transparent)]
    Pattern(#[from] evidence_redact::PatternError),
}
