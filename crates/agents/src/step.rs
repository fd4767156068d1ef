//! The steps of a transcript, whichever agent wrote it.

use evidence_bundle_format::Usage;

use crate::json::quoted;

/// One thing that happened.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// What it is known by in every transcript, so that a forked session does not repeat it.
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

/// The members of one line of a job script.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Fields(String);

impl Fields {
    /// A step of this type.
    pub fn of(kind: &str) -> Self {
        Self::default().text("type", kind)
    }

    /// Adds a member that is JSON already.
    pub fn json(mut self, name: &str, json: impl std::fmt::Display) -> Self {
        // White space within JSON is never part of a string.
        self.0 += &format!(",\"{name}\":{json}").replace(['\n', '\r'], " ");
        self
    }

    /// Adds a text, unless it is `None`.
    pub fn text<'a>(self, name: &str, text: impl Into<Option<&'a str>>) -> Self {
        text.into().into_iter().fold(self, |fields, text| fields.json(name, quoted(text)))
    }

    /// The line, with its newline.
    pub fn line(&self) -> String {
        format!("{{{}}}\n", self.0.trim_start_matches(','))
    }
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

    /// The step of a script that records it, if it needs one. `tool_of` names a call's tool.
    pub fn fields<'a>(
        &self,
        provider: Option<&str>,
        tool_of: impl Fn(&str) -> Option<&'a str>,
    ) -> Option<Fields> {
        let tool = |id| tool_of(id).unwrap_or("unknown");
        let fields = match &self.what {
            What::Message(text) => Fields::of("user.turn").text("text", &**text),
            What::Turn(turn) => Fields::of("model.turn")
                .text("text", &*turn.text)
                .text("reasoning", &*turn.reasoning)
                .text("provider", provider)
                .text("model", turn.model.as_deref())
                .text("stopReason", turn.stop_reason.as_deref())
                .text("error", turn.error.as_deref())
                .json("usage", serde_json::json!(turn.usage)),
            What::Call { id, name, args } => Fields::of("tool.call")
                .text("toolCallId", &**id)
                .text("name", &**name)
                .json("args", args),
            What::Decision { id, is_allowed, by_user, reason } => {
                let fields = match by_user {
                    true => Fields::of("approval").text("toolCallId", &**id),
                    false => Fields::of("permission").text("reason", reason.as_deref()),
                };
                fields
                    .text("tool", tool(id))
                    .text("decision", if *is_allowed { "allow" } else { "deny" })
            }
            What::Result { id, result: ToolResult { result, outcome } } => {
                let fields = Fields::of("tool.result")
                    .text("toolCallId", &**id)
                    .text("name", tool(id))
                    .json("result", result);
                match outcome {
                    Outcome::Succeeded => fields,
                    Outcome::Failed(error) => fields.text("error", &**error),
                    Outcome::Unknown => fields.text("outcome", "unknown"),
                }
            }
            What::Gap(reason) => Fields::of("gap").text("reason", &**reason),
            What::Prompt { .. } | What::SubAgent(_) | What::End(_) => return None,
        };
        Some(fields.at(self.at.as_deref()))
    }

    /// Whether it is something that the agent did.
    pub fn is_work(&self) -> bool {
        matches!(self.what, What::Turn(_) | What::Call { .. } | What::Result { .. })
    }
}

impl Fields {
    /// Adds the time at which it happened, if that is one.
    pub fn at(self, time: Option<&str>) -> Self {
        let is_time = |time: &&str| {
            time.parse().is_ok_and(|time: evidence_bundle_format::Timestamp| time.millis() > 0)
        };
        self.text("at", time.filter(is_time))
    }
}

impl Ending {
    /// How these steps of a run end, if they show that.
    pub fn of<'a>(steps: impl DoubleEndedIterator<Item = &'a Step>) -> Option<Self> {
        match &steps.rev().find(|step| step.is_work() || matches!(step.what, What::End(_)))?.what {
            What::End(ending) => Some(ending.clone()),
            What::Turn(Turn { error: Some(error), .. }) => Some(Self::Failed(error.clone())),
            What::Turn(turn) if turn.stop_reason.as_deref() != Some("tool_use") => {
                Some(Self::Answered)
            }
            _ => None,
        }
    }

    /// The step of a script that ends its job.
    pub fn fields(&self) -> Fields {
        let end = |status| Fields::of("job.end").text("status", status);
        match self {
            Self::Answered => end("succeeded"),
            Self::Failed(error) => end("failed").text("error", &**error),
            Self::Cancelled => end("cancelled")
                .text("error", "interrupted: the user stopped the agent")
                .json("interrupted", true),
            Self::CutOff(reason) => end("failed")
                .text("error", &*format!("interrupted: {reason}"))
                .json("interrupted", true),
        }
    }
}
