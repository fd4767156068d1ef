//! Keeps the evidence of many gateways in one object store, and checks it there.
//!
//! An [`Archive`] is S3, anything compatible, or a folder, at an [`ArchiveUrl`]. A gateway
//! [uploads](Archive::upload) its finished jobs, audit log and checkpoints. Anyone who can read the
//! store can then [list its jobs](Archive::list_jobs), [check the fleet](Archive::check_fleet) or [download](Archive::download) a bundle.
//! Objects are only ever created.
//!
//! ```
//! use evidence_archive::{Access, Archive};
//! use evidence_recorder::{JobEnd, JobStart, Recorder, Store};
//! use evidence_verify::Verifier;
//!
//! let folder = tempfile::tempdir()?;
//! let store = Store::at(folder.path().join("home"));
//! Recorder::open(store.clone())?.start(JobStart::new("atlas"))?.finish(JobEnd::new("succeeded"))?;
//!
//! let url = format!("file://{}", folder.path().join("archive").display()).parse()?;
//! let archive = Archive::open(url, Access::default())?;
//! assert_eq!(archive.upload(&store, |_, _| {})?.archived.len(), 1);
//! assert!(archive.check_fleet(&Verifier::default(), |_, _| {})?.ok);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod archive;
mod catalogue;
mod create;
mod error;
mod fleet;
mod keys;
mod search;
mod transport;
mod upload;
mod url;

pub use evidence_verify::fleet::{Fault, FleetReport, GatewayReport, Problem, Unchecked};

pub use crate::access::Access;
pub use crate::archive::{Archive, Download};
pub use crate::error::ArchiveError;
pub use crate::fleet::CheckedBundle;
pub use crate::upload::{ArchivedJob, FailedJob, UploadReport};
pub use crate::url::ArchiveUrl;
