//! The input of a hook.

use evidence_canonical_json::Document;

use crate::Agent;
use crate::json::{quoted, text};
use crate::step::ToolResult;

/// When a hook runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// The agent has started or resumed a session.
    SessionStart,
    /// The user has given a prompt.
    Prompt,
    /// A tool is about to run.
    BeforeCall,
    /// A tool has run.
    AfterCall,
    /// All the calls of a turn have run, or been refused.
    AfterCalls,
    /// A sub-agent has started.
    SubAgentStart,
    /// The agent or a sub-agent has answered.
    Answer,
    /// The model could not be asked.
    Failure,
    /// The user has stopped the agent.
    Interrupt,
    /// The agent is leaving the session.
    SessionEnd,
}

impl Moment {
    /// Whether the hook runs before or after a single call.
    pub fn is_of_call(self) -> bool {
        matches!(self, Self::BeforeCall | Self::AfterCall)
    }

    /// Whether the agent is stopping, and so gives the hook little time.
    pub fn is_stopping(self) -> bool {
        matches!(self, Self::SessionEnd | Self::Interrupt)
    }
}

/// What a hook is told. The agents give the same things the same names.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hook {
    /// When it runs.
    pub moment: Moment,
    /// The session's id.
    pub session: String,
    /// The sub-agent that it concerns.
    pub sub_agent: Option<String>,
    /// The agent's working folder.
    pub folder: Option<String>,
    /// The transcript that it names.
    pub transcript: Option<String>,
    /// The sub-agent's own transcript, where that is named apart.
    pub sub_agent_transcript: Option<String>,
    /// The id of the prompt at hand.
    pub prompt_id: Option<String>,
    /// The prompt.
    pub prompt: Option<String>,
    /// The last message of the model, or the error.
    pub answer: Option<String>,
    /// The call's id.
    pub call_id: Option<String>,
    /// Its tool.
    pub tool: String,
    /// Its arguments, as JSON.
    pub args: String,
    /// Its result.
    pub result: Option<ToolResult>,
}

impl Agent {
    /// Reads a hook's input, unless it is not that of a hook that is installed.
    pub fn hook(&self, input: &[u8]) -> Option<Hook> {
        let input = String::from_utf8_lossy(input);
        let input = Document::parse(input.trim_start_matches('\u{feff}')).ok()?;
        let (input, field) = (input.root(), |name| text(input.root(), name));
        let (_, moment) =
            self.hooks.iter().find(|(name, _)| input.field("hook_event_name").is_str(name))?;
        Some(Hook {
            moment: *moment,
            session: field("session_id")?,
            sub_agent: field("agent_id"),
            folder: field("cwd"),
            transcript: field("transcript_path"),
            sub_agent_transcript: field("agent_transcript_path"),
            prompt_id: field("prompt_id").or_else(|| field("turn_id")),
            prompt: field("prompt"),
            answer: field("last_assistant_message").or_else(|| field("error")),
            call_id: field("tool_use_id"),
            tool: field("tool_name").unwrap_or_else(|| "unknown".into()),
            args: input
                .get("tool_input")
                .map_or_else(|| quoted(""), |args| args.source().to_owned()),
            result: (*moment == Moment::AfterCall).then(|| (self.hook_result)(input)),
        })
    }
}
