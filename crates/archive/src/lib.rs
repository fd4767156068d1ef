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
//!
//! # An upload
//!
//! A run first checks that the server refuses to overwrite an object. It uploads the audit log with
//! a checkpoint, then the jobs, eight at a time, then the rest of the log with a second checkpoint,
//! and last the catalogue. A job holds at most 5 MiB of its zip in memory. If nothing is new, it
//! writes nothing.
//!
//! - A bundle that is not confirmed yet, or has changed, is verified and must have this job's root
//!   and this gateway's signature. Anything else under a job's name is reported and left.
//! - A bundle or a part of the log that was deleted is uploaded again, if the store still has it.
//! - An unconfirmed bundle in cold storage is named as not checked, and retention keeps its job.
//! - If the audit log cannot be signed, the jobs are archived all the same, and those under no
//!   checkpoint have no proof or timestamp.
//! - A broken connection is retried for 3 seconds, and a request to slow down for 3 minutes. A
//!   silent server is given up after `AWS_READ_TIMEOUT`, or 30 seconds.
//!
//! Retention goes by the markers in `evidence-state/archived/`, each for one URL and one root. A
//! run withdraws those of bundles that have gone or changed.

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
