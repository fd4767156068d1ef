//! What an evidence bundle is made of: its [`Event`]s, its [`Manifest`] and its [`layout`].
//!
//! Recorder and verifier meet in this crate, so each rule of the format is written once. The
//! [`schema`] declares each type of event, and a [`LogFollower`] checks that events are one log.
//!
//! ```
//! use evidence_bundle_format::{Body, Event};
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
//! let Body::JobStart(start) = event.body() else { unreachable!() };
//! assert_eq!(start.agent().as_deref(), Some("atlas"));
//! assert_ne!(event.computed_hash(&mut EventHasher::default()), event.hash);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod audit;
mod command_argument;
pub mod counts;
mod decision;
mod edits;
mod event;
mod fields;
mod follower;
mod gaps;
mod job_facts;
mod job_id;
pub mod layout;
mod lines;
mod lock;
mod manifest;
mod manifest_reader;
pub mod mask;
mod path_argument;
mod printable;
mod result_text;
pub mod schema;
mod snapshot_file;
mod snapshot_index;
mod timestamp;
mod usage;
mod words;

pub use command_argument::{is_command_argument, runs_commands};
pub use decision::Decision;
pub use edits::{FileEffect, Reach};
pub use event::Event;
pub use fields::{Fields, FromJson, ShapeError};
pub use follower::{LogFault, LogFollower};
pub use gaps::Gaps;
pub use job_facts::JobFacts;
pub use job_id::{InvalidJobId, JobId};
pub use lines::{Line, Lines};
pub use lock::lock;
pub use manifest::{
    Events, FieldError, FileEntry, Files, JobEndSignature, Manifest, ManifestError, SignerInfo,
};

pub use path_argument::{PathArgument, is_absolute_path, is_windows_path, placed_path};
pub use printable::{printable, printable_lines};
pub use result_text::{ResultText, carried_text, flags_error, rest_of_result, result_text};
pub use schema::{Body, EventKind};
pub use snapshot_file::SnapshotFile;
pub use snapshot_index::{IndexEntry, IndexedFile};
pub use timestamp::{InvalidTimestamp, Timestamp};
pub use usage::Usage;
