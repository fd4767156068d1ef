//! Records coding agents: live through their hooks, and afterwards from their transcripts.
//!
//! A hook is a short process that only passes its input to its session's recorder, and starts that
//! if it is the first. The recorder watches the work tree and the agent's process, reads the
//! transcript, and signs a job for each prompt. [`HookFile`] installs the hooks, and [`import`]
//! records transcripts with the same reader.
//!
//! ```
//! use evidence_hooks::{Agent, HookFile};
//!
//! let project = tempfile::tempdir()?;
//! let file = HookFile::of_project(Agent::ALL[0], project.path());
//! assert!(file.install("/usr/bin/kurahi".as_ref(), "/var/lib/evidence".as_ref())?);
//! assert!(file.uninstall()? && !file.uninstall()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Being one process, the recorder can remember secrets and uncommitted files without writing them
//! down. Hooks do not pair up and lack tokens and exit codes, so the steps come from the
//! transcript, and the hooks give the moments at which to look at the files.

mod activity;
mod error;
mod import;
mod install;
#[cfg(unix)]
mod live;
mod recorded;
mod script;
mod status;

pub use activity::{Activity, Failure};
pub use error::Error;
pub use evidence_agents::Agent;
pub use import::{Imported, import};
pub use install::HookFile;
#[cfg(unix)]
pub use live::{pass_on, record_session};
pub use status::{Installed, Status};
