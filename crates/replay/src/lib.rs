//! What a job's log says, as pure folds over its events.
//!
//! Each fold starts from `default()` and takes one event at a time through `observe`. Each holds
//! the one before it, so take the cheapest that answers the question:
//!
//! - [`Summary`]: the counts.
//! - [`Account`]: also every tool call, decision and file. It writes an export's `REPORT.md`.
//! - [`Replay`]: also the log itself, and so the [`State`] after any step.
//!
//! To show a job, load it as an [`Inspection`], which gives a replay together with its verdict.
//!
//! ```
//! use evidence_bundle_format::Event;
//! use evidence_canonical_json::Document;
//! use evidence_replay::Replay;
//!
//! let zeros = "0".repeat(64);
//! let line = Document::parse(format!(
//!     r#"{{"seq":1,"ts":"2027-01-02T03:04:05.678Z","type":"tool.call","jobId":"j",
//!         "data":{{"name":"edit","args":{{"path":"a.txt"}}}},"prev":"{zeros}","hash":"{zeros}"}}"#
//! ))?;
//! let mut replay = Replay::default();
//! replay.observe(&Event::read(line.root())?);
//! assert_eq!(replay.state(0).tally.tool_calls, 0);
//! assert_eq!(replay.state(1).open_tools[0].name, "edit");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A result belongs to the open call with its id and its tool's name, from the model's newest turn.
//! If several calls fit and their results differ, they count as unpaired and show no outcome.

mod account;
mod approvals;
mod arguments;
mod call;
mod clearance;
mod cost;
mod describe;
mod edits;
mod ending;
mod files;
mod inspection;
mod kept_lines;
mod markdown;
mod moves;
mod pairing;
mod replay;
mod report;
mod ruling;
mod shown_change;
mod source;
mod summary;
mod tally;
mod touched_file;
pub mod words;

pub use account::{Account, Message};
pub use call::{Call, Outcome, ToolTotals};
pub use clearance::{Clearance, Consent};
pub use cost::Cost;
pub use describe::{Details, Headline, Tone, Topic};
pub use edits::{FileEdit, Proof};
pub use inspection::{Inspection, summarise};
pub use kept_lines::{Keep, read_line};
pub use moves::{Move, MoveError};
pub use replay::{OpenTool, Replay, State, Weight};
pub use report::ExportFacts;
pub use ruling::Ruling;
pub use shown_change::{LineKind, ShownChange};
pub use source::RecordedBy;
pub use summary::Summary;
pub use tally::{Decisions, Tally};
pub use touched_file::{Change, FileStatus, Reading, TouchedFile, Witness};
