//! Records the calls between a Model Context Protocol client and a stdio server.
//!
//! [`proxy`] stands in for a server: it starts the real one, passes every byte through, and shows
//! each line to a [`Connection`]. That does no I/O of its own on either side, so a host with
//! another transport can use it directly.
//!
//! ```
//! use evidence_mcp_proxy::{Connection, Ending, Options, Passage};
//! use evidence_recorder::{Recorder, Store};
//!
//! let home = tempfile::tempdir()?;
//! let recorder = Recorder::open(Store::at(home.path()))?;
//! let warn = |problem: &_| eprintln!("{problem}");
//! let mut connection = Connection::new(Some(recorder.clone()), Options::default(), warn);
//!
//! let call = br#"{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{"name":"clock"}}"#;
//! assert_eq!(connection.client_sent(call), Passage::Forward);
//! connection.server_sent(br#"{"id":0,"result":{"content":[{"type":"text","text":"noon"}]}}"#);
//! connection.finish(&Ending::Closed);
//!
//! assert!(recorder.store().jobs()?[0].is_finished());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Calls
//!
//! A call's `toolCallId` is its JSON-RPC id as JSON, so `1` and `"1"` differ. A call that only a
//! lenient parser accepts is recorded as JavaScript reads it, and its `meta` names the flaw. A line
//! that names a call and cannot be read at all becomes a gap, and goes to the audit log as
//! `mcp.unreadable_call` unless it is refused.
//!
//! A result is recorded just after the client has it, or first if the proxy is strict or a call
//! with a snapshot is open. A call gets the outcome `unknown` when the connection ends, or at the
//! client's first message 30 seconds after it cancelled. A later reply is recorded too.
//!
//! # Questions and tasks
//!
//! Until the 2026 revision, a question does not name its call, so it is tied to the running call if
//! there is just one. From that revision on, the client sends the call again with `inputResponses`,
//! and the log has one call with one result. A retry that differs from the first request, or comes
//! on a new connection, is a call of its own.
//!
//! A call that runs as a task stays open until a reply or a notification tells how it ended. If the
//! task was cancelled, is still running or was never collected, the outcome is unknown. A task from
//! another connection is recorded as a call of `tasks/result`, whose `taskId` ties the two jobs
//! together.
//!
//! # Endings
//!
//! The server runs in a process group of its own. A signal is passed on, and the group is killed
//! 0.8 seconds later. If the proxy itself is killed, a watchdog ends the group. Windows has neither
//! groups nor signals, so there the proxy uses `taskkill`.

mod answers;
mod blobs;
mod call;
mod calls;
mod connection;
mod files;

mod message;
mod operation;
mod options;
mod passage;
mod platform;
mod problem;
mod proxy;
mod questions;
mod recording;
mod relay;
mod repair;
mod reply;
mod requests;
mod retries;
mod skim;
mod tasks;
mod tools;

pub use connection::{Connection, Ending};
pub use options::Options;
pub use passage::Passage;
pub use problem::Problem;
pub use proxy::proxy;
