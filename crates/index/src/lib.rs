//! Answers an operator's questions about a store: which jobs, when, with which tools and files.
//!
//! [`list`] gives the jobs that pass a [`Filter`]. Behind it is a SQLite index, which is only a
//! cache: it follows what any program adds to the store or removes from it, and it is built again
//! if it is deleted or damaged. Each job is verified as it is indexed.
//!
//! Jobs outside a store get the same rule, through an index in memory: [`list_entries`] for many,
//! and a [`Matcher`] for one.
//!
//! ```
//! use evidence_index::{Filter, list};
//! use evidence_recorder::{JobEnd, JobStart, Recorder, Store, ToolCall};
//!
//! let home = tempfile::tempdir()?;
//! let store = Store::at(home.path());
//! let job = Recorder::open(store.clone())?.start(JobStart::new("atlas"))?;
//! job.tool_call(ToolCall::new("1", "read", &serde_json::json!({"path": "/srv/billing/app.yaml"})))?;
//! job.finish(JobEnd::new("succeeded"))?;
//!
//! let filter = Filter { file: Some("billing/*.yaml".parse()?), ..Filter::default() };
//! assert_eq!(list(&store, &filter, |_done, _total| ())?.jobs.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod conditions;
mod cursor;
mod database;
mod entry;
mod filter;
mod in_memory;
mod listing;
mod moment;
mod paths;
mod query;
mod refresh;
mod sessions;
mod sql;
mod stored;
mod tables;
mod text;
mod unknown_values;

pub use cursor::{Cursor, InvalidCursor};
pub use database::{IndexError, children, discard, erase, list, update};
pub use entry::{Entry, EntryReader};
pub use filter::{Filter, FilterError};
pub use in_memory::{Match, Matcher, interpret, list_entries};
pub use listing::{ListedCost, ListedJob, Listing, NotSearched};
pub use moment::{InvalidMoment, Moment};
pub use paths::FilePattern;
pub use sessions::Sessions;
pub use text::{InvalidText, MatchingStep, TextMatches, TextPattern};
pub use unknown_values::STATUSES;
