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
pub use job::{JobState, StoredJob};
pub use job_entries::AuditSpan;
pub use leftovers::Staging;
pub use line_file::LineFile;
pub use liveness::Owner;
pub use lookup::Fate;
pub use objects::ObjectCheck;
pub use open_job::OpenJob;
pub use retention::{Erase, EraseRefusal, ErasedJob, Expired, OtherCopy, Prune, PruneReport};
pub use settings::{Server, Settings};
pub use store::Store;
pub use user_file::{decoded, read_json5};
