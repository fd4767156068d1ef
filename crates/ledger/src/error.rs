use std::path::PathBuf;

use evidence_bundle_format::JobId;
use evidence_signing::{KeyId, SignError};
use evidence_store::StoreError;

use crate::LogId;

pub(crate) const AFTER_A_RESTORE: &str =
    "if the store was restored from a backup, run `kurahi audit recover`";

/// A checkpoint, a proof or a timestamp could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// The state folder could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The signer failed.
    #[error(transparent)]
    Sign(#[from] SignError),
    /// The authority gave no token.
    #[cfg(feature = "timestamps")]
    #[error("the checkpoint has no timestamp: {0}")]
    Unstamped(#[from] evidence_timestamp::RequestError),
    /// An authority is configured, but this program cannot ask one.
    #[error(
        "`evidence.timestampAuthority` is set, but this program was built without timestamps; turn on the cargo feature `timestamps` of evidence-export or evidence-ledger, or remove the setting"
    )]
    TimestampsNotBuilt,
    /// There is nothing to sign.
    #[error("the audit log is empty, so there is nothing to checkpoint")]
    Empty,
    /// The audit log no longer ends as it did at the last checkpoint.
    #[error(
        "the audit log contradicts the checkpoint of its first {size} entries, so no other is signed; see `kurahi audit verify`; {AFTER_A_RESTORE}"
    )]
    Contradiction {
        /// The size of the last checkpoint.
        size: u64,
    },
    /// The entries since the last checkpoint are not one chain, for this reason.
    #[error(
        "the audit chain is broken ({0}), so it is not signed; see `kurahi audit verify`, then `kurahi audit checkpoint --accept-breaks`"
    )]
    BrokenChain(String),
    /// One of the ledger's own files has been changed.
    #[error("{} is damaged; restore its folder from a backup; {AFTER_A_RESTORE}", .0.display())]
    DamagedTree(PathBuf),
    /// A recovery was asked for, but the log and the tree agree.
    #[error("the audit log and its tree have all that was signed, so there is nothing to recover")]
    NothingLost,
    /// A backup was not made, for this reason.
    #[error("no backup was made: {0}")]
    NoBackup(String),
    /// A proof was asked for beyond the last checkpoint.
    #[error("no checkpoint has {asked} entries; the last has {size}")]
    BeyondTree {
        /// The size asked for.
        asked: u64,
        /// The size of the last checkpoint.
        size: u64,
    },
    /// The entry with this `seq` went before a checkpoint covered it.
    #[error("the job's end, audit entry {0}, is under no checkpoint and no longer in the log")]
    EntryGone(u64),
    /// The entry with this `seq` is not at its place in the tree.
    #[error(
        "audit entry {0} is not where the signed log has it, as after a break in the chain; see `kurahi audit verify`, and choose a period after the break"
    )]
    NotInTree(u64),
    /// A checkpoint was given that this store's log does not extend.
    #[error(
        "the checkpoint of {origin} at size {size} is not of this store's audit log; see `kurahi audit verify --checkpoint`"
    )]
    OtherLog {
        /// Its origin.
        origin: String,
        /// Its size.
        size: u64,
    },
    /// A key was named that the store has never signed with.
    #[error("{0} is not a key of this store")]
    UnknownKey(KeyId),
    /// A job is not the one whose end the audit log noted.
    #[error("job {job} has been replaced: it ended with {ended}, but now has {found}")]
    Replaced {
        /// The job.
        job: JobId,
        /// Its log, by the audit entry.
        ended: LogId,
        /// Its log, by its manifest.
        found: LogId,
    },
}
