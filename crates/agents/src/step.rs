//! The steps of a transcript, whichever agent wrote it.

use evidence_bundle_format::Usage;

/// One thing that happened.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// A text that identifies the step in any transcript, so that a fork does not repeat it.
    pub identity: String,
    /// When it happened, as the agent wrote it.
    pub at: Option<String>,
    /// What it was.
    pub what: What,
}

/// The kinds of step. Each `id` is a call's, and all JSON is kept as the agent wrote it.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of the script's steps")]
pub enum What {
    /// The user's prompt, which begins a run. `id` is the one that its hook is given.
    Prompt { id: Option<String>, text: String },
    /// A further message from the user.
    Message(String),
    /// A reply of the model.
    Turn(Turn),
    /// A tool is called.
    Call { id: String, name: String, args: String },
    /// A call is allowed or refused, by the user or else by a rule.
    Decision { id: String, is_allowed: bool, by_user: bool, reason: Option<String> },
    /// A call has ended.
    Result { id: String, result: ToolResult },
    /// A sub-agent with this id has been started.
    SubAgent(String),
    /// Something is missing, for this reason.
    Gap(String),
    /// The agent says that the run has ended.
    End(Ending),
}

/// A reply of the model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Turn {
    /// What it said.
    pub text: String,
    /// What it thought.
    pub reasoning: String,
    /// The model.
    pub model: Option<String>,
    /// Its tokens, with the cached ones apart.
    pub usage: Option<Usage>,
    /// Why it stopped.
    pub stop_reason: Option<String>,
    /// What went wrong.
    pub error: Option<String>,
}

/// What a call returned.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolResult {
    /// As JSON.
    pub result: String,
    /// How it turned out.
    pub outcome: Outcome,
}

/// How a call turned out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// It worked.
    Succeeded,
    /// It failed or was refused, for this reason.
    Failed(String),
    /// It was stopped or is still running, or the agent does not say.
    Unknown,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// With an answer.
    Answered,
    /// With this error.
    Failed(String),
    /// The user stopped it.
    Cancelled,
    /// Without an answer, for this reason.
    CutOff(&'static str),
}

impl Step {
    /// A step that a hook has seen and its transcript does not have yet.
    pub fn of_hook(what: What) -> Self {
        let identity = match &what {
            What::Call { id, .. } => format!("call:{id} "),
            What::Result { id, .. } => format!("result:{id} "),
            _ => String::new(),
        };
        Self { identity, at: None, what }
    }

    /// Whether it is something that the agent did.
    pub fn is_work(&self) -> bool {
        matches!(self.what, What::Turn(_) | What::Call { .. } | What::Result { .. })
    }

    /// Whether it is a prompt, and so begins a run.
    pub fn is_prompt(&self) -> bool {
        matches!(self.what, What::Prompt { .. })
    }

    /// Whether it is a reply of the model.
    pub fn is_turn(&self) -> bool {
        matches!(self.what, What::Turn(_))
    }

    /// Whether the agent says here that the run has ended.
    pub fn is_end(&self) -> bool {
        matches!(self.what, What::End(_))
    }
}

impl Ending {
    /// How these steps of a run end, if they show that.
    pub fn of(steps: &[Step]) -> Option<Self> {
        match &steps.iter().rfind(|step| step.is_work() || step.is_end())?.what {
            What::End(ending) => Some(ending.clone()),
            What::Turn(Turn { error: Some(error), .. }) => Some(Self::Failed(error.clone())),
            What::Turn(turn) if turn.stop_reason.as_deref() != Some("tool_use") => {
                Some(Self::Answered)
            }
            _ => None,
        }
    }
}
