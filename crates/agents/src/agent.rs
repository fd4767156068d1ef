//! What is particular to one agent.

use std::path::{Path, PathBuf};

use evidence_canonical_json::{Document, Value};

use crate::step::ToolResult;
use crate::{Moment, Transcript, claude, codex, gemini};

/// Reads the lines of one transcript, in order.
pub(crate) trait Reader: Send {
    fn read(&mut self, line: Value<'_>, into: &mut Transcript);
}

/// A coding agent.
#[derive(Debug)]
pub struct Agent {
    /// Its name on the command line and in jobs.
    pub name: &'static str,
    /// The environment variable that moves its home, and the path of its folder within that home.
    pub home_variable: (&'static str, &'static str),
    /// Its folder in the user's home, and in a project.
    pub folder: &'static str,
    /// The name of the file there that lists its hooks: first the user's, then a project's.
    pub hook_files: [&'static str; 2],
    /// The folder there that holds its transcripts.
    pub transcripts: &'static str,
    /// What the user must do before it runs a new hook, if anything.
    pub approval: Option<&'static str>,
    /// The value of a hook's `timeout` that means one second.
    pub timeout_unit: u32,
    /// The hooks that are installed.
    pub hooks: &'static [(&'static str, Moment)],
    /// The variable in which it gives a hook its process id.
    pub pid_variable: Option<&'static str>,
    /// The tools that only start a sub-agent or wait for one, by the ends of their names.
    pub(crate) delegating_tools: &'static [&'static str],
    /// Where a sub-agent's transcript is, given the session's, if that follows from their ids.
    pub(crate) sub_agent_path: fn(transcript: &Path, session: &str, id: &str) -> Option<PathBuf>,
    /// The result in the input of a hook that runs after a call.
    pub(crate) hook_result: fn(Value<'_>) -> ToolResult,
    /// Whether only this agent writes such a line.
    pub(crate) recognises: fn(Value<'_>) -> bool,
    pub(crate) reader: fn() -> Box<dyn Reader>,
}

impl Agent {
    /// Every agent.
    pub const ALL: [&Self; 3] = [&claude::AGENT, &codex::AGENT, &gemini::AGENT];

    /// The agent of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|agent| agent.name == name)
    }

    /// The agent whose transcripts alone have such a line.
    pub fn of_line(line: &[u8]) -> Option<&'static Self> {
        let line = Document::parse_bytes(line).ok()?;
        Self::ALL.into_iter().find(|agent| (agent.recognises)(line.root()))
    }

    /// Whether a tool changes nothing itself, because a sub-agent does its work.
    pub fn delegates(&self, tool: &str) -> bool {
        self.delegating_tools.iter().any(|name| tool.ends_with(name))
    }

    /// Where a sub-agent's transcript is, given its session's.
    pub fn sub_agent_path(&self, transcript: &Path, session: &str, id: &str) -> Option<PathBuf> {
        let is_name =
            |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        (is_name(session) && is_name(id)).then(|| (self.sub_agent_path)(transcript, session, id))?
    }
}
