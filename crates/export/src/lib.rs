//! Turns a finished job into a bundle that a stranger can verify.
//!
//! An [`Exporter`] verifies the stored job, gathers its audit entries and snapshots, writes the
//! report and signs the lot. The bundle appears whole or not at all. It also makes
//! [packs](Exporter::pack), which hold the jobs of a whole period.
//!
//! A gateway needs only this crate and `evidence-recorder`: the crates below are re-exported whole.
//! The setting `timestampAuthority` needs the cargo feature `timestamps`, which adds a TLS stack.
//!
//! ```
//! use evidence_export::{Exporter, Format};
//! use evidence_recorder::{JobEnd, JobStart, Recorder, Store};
//! use evidence_export::verify::{Source, Verifier};
//!
//! let folder = tempfile::tempdir()?;
//! let store = Store::at(folder.path().join("home"));
//! let job = Recorder::open(store.clone())?.start(JobStart::new("atlas"))?;
//! let stored = store.job(job.id().clone());
//! job.finish(JobEnd::new("succeeded"))?;
//!
//! let zip = folder.path().join("job.zip");
//! Exporter::new(&store)?.export(&stored, &zip, Format::Zip)?;
//! assert!(Verifier::default().verify(Source::Path(&zip)).passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Flushed deflate streams join into one, so a log is compressed in pieces on every core. An export
//! compresses less where it would otherwise pass the verifier's limit on expansion.

mod assemble;
mod container;
mod destination;
mod error;
mod exporter;
mod leaks;
mod pack;
mod verified;

pub use assemble::Contents;
pub use container::Format;
pub use error::ExportError;
pub use evidence_store::StoredJob;
pub use exporter::{Exported, Exporter};
pub use leaks::Leaks;
pub use pack::{PackRequest, Packed};
pub use {
    evidence_ledger as ledger, evidence_redact as redact, evidence_replay as replay,
    evidence_store as store, evidence_verify as verify,
};
