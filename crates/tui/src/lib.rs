//! A terminal UI that searches jobs and steps through them.
//!
//! A host says where its [`Jobs`] are. A [`Session`] then handles the `/evidence` commands and
//! draws nothing, so the host's own terminal UI can use it. [`App`] adds keys and a screen.
//!
//! ```
//! use evidence_index::{Filter, Listing};
//! use evidence_replay::Inspection;
//! use evidence_tui::{HostError, Jobs, Session};
//! use evidence_verify::{Source, Verifier};
//!
//! struct Zips;
//!
//! impl Jobs for Zips {
//!     fn list(&self, _: &Filter) -> Result<Listing, HostError> {
//!         Ok(Listing::default())
//!     }
//!
//!     fn open(&self, name: &str) -> Result<Inspection, HostError> {
//!         Ok(Inspection::of(&Verifier::default(), Source::Path(name.as_ref())))
//!     }
//! }
//!
//! let mut session = Session::new(Zips);
//! session.run("/evidence missing.zip".parse()?)?;
//! assert!(session.job().is_some_and(|job| !job.is_sound()));
//! assert!(session.run("/evidence jump 3".parse()?).is_err());
//! # Ok::<(), evidence_tui::CommandError>(())
//! ```

mod app;
mod job_list;
mod job_view;
mod rows;
mod scrolling;
mod search;
mod session;

pub use app::App;
pub use rows::Row;
pub use session::{Command, CommandError, HostError, Jobs, Session};
