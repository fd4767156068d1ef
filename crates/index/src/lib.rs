//! Answers an operator's questions about a store: which jobs, when, with which tools and files.
//!
//! [`list`] gives the jobs that pass a [`Filter`]. Behind it is a SQLite index, which is only a
//! cache: it follows what any program adds to the store or removes from it, and it is built again
//! if it is deleted or damaged. Each job is verified as it is indexed.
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

mod database;
mod entry;
mod filter;
mod listing;
mod paths;
mod query;
mod refresh;

pub use database::{IndexError, children, discard, list, update};
pub use filter::{Filter, InvalidMoment, Moment};
pub use listing::{ListedJob, Listing};
pub use paths::FilePattern;
