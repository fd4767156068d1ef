//! Records what an AI agent does as a redacted, hash-chained log, and signs it when the job ends.
//!
//! Open one [`Recorder`], [`start`](Recorder::start) a [`Job`] for each run, and record through it
//! or through its cloneable [`JobHandle`]. Pass raw values: the recorder digests, redacts and clips.
//!
//! ```
//! use evidence_recorder::{JobEnd, JobStart, Recorder, Store, ToolCall, ToolResult};
//! use serde_json::json;
//!
//! let home = tempfile::tempdir()?;
//! let recorder = Recorder::open(Store::at(home.path()))?;
//! let job = recorder.start(JobStart { prompt: "Which port is used?", ..JobStart::new("atlas") })?;
//! job.tool_call(ToolCall::new("call_1", "read", &json!({ "path": "app.toml" })))?;
//! job.tool_result(ToolResult::new("call_1", "read", "port = 8080"))?;
//! let manifest = job.finish(JobEnd::new("succeeded"))?;
//! assert_eq!(manifest.map(|manifest| manifest.events.count), Some(4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An event whose call has returned survives the death of the process, and a finished job survives
//! a power loss. An [`Error`] never ends a job: log it and carry on.
//!
//! The recorder is synchronous. Most calls are one `write` of some microseconds. Those that read
//! files or wait for the disk say so, and an async host runs them on its blocking threads.
//!
//! A failure that has no caller to return to, such as that of a dropped job, goes to
//! [`Builder::on_problem`]. The store keeps a host's own settings, signer and clock, so give
//! [`Recorder::store`] to the exporter, the ledger, the archive and the HTTP API. The `kurahi`
//! command knows only the files.

mod bad_line;
mod captured;
mod commit;
mod cost;
mod draft;
mod drafter;
mod ending;
mod error;
mod files;
mod gap;
mod history;
mod input;
mod intake;
mod job;
mod keeper;
mod linked;
mod log;
mod memory;
mod objects;
mod outputs;
mod read_log;
mod reading;
mod recorded;
mod recorder;
mod redacted;
mod resume;
mod script;
mod seal;
mod sender;
mod shared;
mod stage;
mod state;
mod sweep;
mod tally;
mod watches;
mod workspace;

pub use bad_line::BadLine;
pub use captured::Captured;
pub use error::{Error, Unsealable};
pub use evidence_bundle_format::{Decision, JobId, Manifest, Timestamp, Usage};
pub use evidence_canonical_json::{Document, Value};
pub use evidence_signing::{PrivateKey, PublicKey, SignError, Signature, Signer};
pub use evidence_store::{Settings, Store, StoreError};
pub use history::StoredSteps;
pub use input::{
    Approval, ApprovedCall, Audit, Contents, FileChange, JobEnd, JobStart, LoopStop, ModelTurn,
    Payload, Permission, ToolCall, ToolOutcome, ToolResult,
};
pub use intake::Intake;
pub use job::{Job, JobHandle};
pub use recorded::{Recorded, Room};
pub use recorder::{Builder, Recorder};
pub use script::{Ack, Acks, Pace, ScriptEvent};
pub use seal::{SealReport, Skipped};
pub use sender::Sender;
pub use stage::{Stage, Staged};
pub use workspace::{Place, Workspace};
