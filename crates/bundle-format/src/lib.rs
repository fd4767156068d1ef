//! What an evidence bundle is made of: its [`Event`]s, its [`Manifest`] and its [`layout`].
//!
//! Recorder and verifier meet in this crate, so each rule of the format is written once.
//!
//! ```
//! use evidence_bundle_format::{Event, EventKind};
//! use evidence_canonical_json::Parser;
//! use evidence_hash_chain::EventHasher;
//!
//! let zeros = "0".repeat(64);
//! let line = format!(
//!     r#"{{"seq":1,"ts":"2027-01-02T03:04:05.678Z","type":"job.start","jobId":"j",
//!         "data":{{"agent":"atlas"}},"prev":"{zeros}","hash":"{zeros}"}}"#
//! );
//! let mut parser = Parser::default();
//! let event = Event::read(parser.parse(&line)?)?;
//! assert_eq!(event.kind, EventKind::JobStart);
//! assert!(event.data.field("agent").is_str("atlas"));
//! assert_ne!(event.computed_hash(&mut EventHasher::default()), event.hash);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod audit;
mod event;
mod job_id;
pub mod layout;
mod lock;
mod log_chain;
mod manifest;
mod manifest_reader;
pub mod mask;
mod printable;
mod result_text;
mod snapshot;
mod timestamp;

pub use event::{Event, EventKind, ShapeError};
pub use job_id::{InvalidJobId, JobId};
pub use lock::lock;
pub use log_chain::{ChainBreak, LogChain};
pub use manifest::{
    Events, FileEntry, Files, JobFacts, Manifest, ManifestError, Recorded, SignerInfo,
};
pub use manifest_reader::FieldError;
pub use printable::{printable, printable_lines};
pub use result_text::{ResultText, result_text};
pub use snapshot::{IndexEntry, IndexedFile, SnapshotFile};
pub use timestamp::{InvalidTimestamp, Timestamp};
