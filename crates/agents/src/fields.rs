//! Writing steps as the lines of a job script.

use evidence_bundle_format::Timestamp;

use crate::json::quoted;
use crate::{Ending, Outcome, Step, ToolResult, What};

/// The members of one line of a job script.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Fields(String);

impl Fields {
    /// A step of this type.
    pub fn of(kind: &str) -> Self {
        Self::default().text("type", kind)
    }

    /// A step which admits that something is missing.
    pub fn gap(reason: &str) -> Self {
        Self::of("gap").text("reason", reason)
    }

    /// Adds a member that is JSON already.
    pub fn json(mut self, name: &str, json: impl std::fmt::Display) -> Self {
        // JSON escapes the line ends in its strings, so any that are left are only white space.
        self.0 += &format!(",\"{name}\":{json}").replace(['\n', '\r'], " ");
        self
    }

    /// Adds a text, unless it is `None`.
    pub fn text<'a>(self, name: &str, text: impl Into<Option<&'a str>>) -> Self {
        text.into().into_iter().fold(self, |fields, text| fields.json(name, quoted(text)))
    }

    /// Adds the time at which it happened, unless that is not a valid time.
    pub fn at(self, time: Option<&str>) -> Self {
        let is_time = |time: &&str| time.parse().is_ok_and(|time: Timestamp| time.millis() > 0);
        self.text("at", time.filter(is_time))
    }

    /// The line, with its newline.
    pub fn line(&self) -> String {
        format!("{{{}}}\n", self.0.trim_start_matches(','))
    }
}

impl Step {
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
            What::Gap(reason) => Fields::gap(reason),
            What::Prompt { .. } | What::SubAgent(_) | What::End(_) => return None,
        };
        Some(fields.at(self.at.as_deref()))
    }
}

impl Ending {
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
