//! The state folder that a recorder shares with the operator, and perhaps with other gateways.
//!
//! A [`Store`] is a cheap handle on that folder. It gives the [`Settings`], the signing key, each
//! [`StoredJob`] and the [`AuditLog`]. Files are the truth: nothing is cached, and any number of
//! threads and processes may use one folder at once.
//!
//! ```
//! use evidence_store::{NewEntry, Store};
//!
//! let home = tempfile::tempdir()?;
//! let store = Store::at(home.path());
//! assert_eq!(store.settings()?.retention_days, 30);
//! store.audit().append(&NewEntry::new("policy.reload", "ok"))?;
//! assert!(store.audit().verify()?.verified);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A log with its first line, a manifest, a key and a job's removal each appear in one rename. A
//! job's folder never holds a temporary file, so a finished job is always a bundle. Files are
//! written before the audit entry that notes them, and a removal is noted before it happens, so a
//! crash between the two is no alarm.
//!
//! A job's writer holds an operating-system lock on a file under `evidence-state/open/`. The lock
//! is not on the log, because Windows would then refuse readers. That folder also lists the
//! unfinished jobs, so finding the dead ones costs the same in a store of any size.

mod archived;
mod audit;
mod disk;
mod error;
mod job;
mod job_entries;
mod key_file;
mod leftovers;
mod line_file;
mod liveness;
mod locks;
mod lookup;
mod objects;
mod open_job;
pub mod platform;
mod retention;
mod run;
mod settings;
mod store;
mod user_file;

pub use archived::ArchivedCopy;
pub use audit::{
    AuditBreak, AuditHead, AuditIndex, AuditLink, AuditLog, AuditReport, AuditSlice, NewEntry,
    SliceQuery, month_of,
};
pub use disk::{Disk, DiskOperation, file_name};
pub use error::{AtPath, StoreError};
pub use evidence_bundle_format::audit::ArchiveId;
pub use job::StoredJob;
pub use job_entries::AuditSpan;
pub use leftovers::Staging;
pub use line_file::LineFile;
pub use liveness::{JobState, Owner};
pub use lookup::Fate;
pub use objects::{ObjectCheck, file_digest};
pub use open_job::OpenJob;
pub use retention::{Erase, EraseRefusal, ErasedJob, Expired, OtherCopy, Prune, PruneReport};
pub use settings::{Server, Settings};
pub use store::Store;
pub use user_file::{decoded, read_json5};
