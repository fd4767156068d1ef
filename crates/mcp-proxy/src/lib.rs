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

mod answers;
mod blobs;
mod call;
mod calls;
mod connection;
mod files;

mod message;
mod operation;
mod options;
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

pub use connection::{Connection, Ending, Passage};
pub use options::Options;
pub use problem::Problem;
pub use proxy::proxy;
