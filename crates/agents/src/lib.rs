//! What Claude Code, Codex and Gemini CLI write, as the steps of a job script. Nothing here does I/O.
//!
//! Each [`Agent`] is one file that reads its transcript's lines into a [`Transcript`] of [`Step`]s,
//! and says what its hooks are called. A [`Hook`] is one hook's input.
//!
//! ```
//! use evidence_agents::{Agent, Transcript};
//!
//! let line = br#"{"type":"user","sessionId":"s","uuid":"1","message":{"content":"Hello."}}"#;
//! let mut transcript = Transcript::new(Agent::of_line(line).ok_or("not a transcript")?);
//! transcript.read_line(line);
//! assert_eq!((transcript.agent.name, transcript.steps().len()), ("claude-code", 1));
//! # Ok::<(), &str>(())
//! ```

mod agent;
mod claude;
mod codex;
mod fields;
mod gemini;
mod hook;
mod json;
mod step;
mod transcript;

pub use agent::Agent;
pub use fields::Fields;
pub use hook::{Hook, Moment};
pub use step::{Ending, Outcome, Step, ToolResult, Turn, What};
pub use transcript::Transcript;
