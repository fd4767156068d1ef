//! Recording a session while it runs.
//!
//! Each hook passes its input over a socket to the session's recorder, which is a process of its
//! own. That keeps raw text off the disk, lets a job remember its secrets, and outlives the agent.

mod agent_process;
mod calls;

mod files;
mod hook;
mod job;
mod listener;
mod server;
mod session;
mod sink;
mod tail;

pub use hook::pass_on;
pub use listener::record_session;
