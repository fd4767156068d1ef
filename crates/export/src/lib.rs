//! Turns a finished job into a bundle that a stranger can verify.
//!
//! An [`Exporter`] verifies the stored job, gathers its audit entries and snapshots, writes the
//! report and signs the lot. The bundle appears whole or not at all.
//!
//! ```
//! use evidence_export::{Exporter, Format};
//! use evidence_recorder::{JobEnd, JobStart, Recorder, Store};
//! use evidence_verify::{Source, Verifier};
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

mod assemble;
mod container;
mod destination;
mod error;
mod exporter;
mod verified;

pub use assemble::Contents;
pub use container::Format;
pub use error::ExportError;
pub use exporter::{Exported, Exporter};
