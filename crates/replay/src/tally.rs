use evidence_bundle_format::{Decision, Usage};
use serde::Serialize;

use crate::{Outcome, words};

/// What a log has added up to so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tally {
    /// Replies of the model.
    pub model_turns: u64,
    /// Messages from the user after the prompt.
    pub user_turns: u64,
    /// Tool calls begun.
    pub tool_calls: u64,
    /// Tool calls that failed.
    pub tool_errors: u64,
    /// Tool calls of which the recorder could not tell whether they took effect.
    pub tool_outcomes_unknown: u64,
    /// Tool calls whose command cannot be read whole: it was clipped, or a mask may hide what ran.
    pub obscured_calls: u64,
    /// Tokens. A kind that no turn reported is `None`.
    pub usage: Usage,
    /// Decisions of a policy.
    pub permissions: Decisions,
    /// Decisions of a person.
    pub approvals: Decisions,
    /// Stops by the loop guard.
    pub loop_stops: u64,
    /// Whether a cap was reached, so that later events are missing.
    pub truncated: bool,
}

/// How often the answer was yes, and how often no.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Decisions {
    /// Yes.
    pub allowed: u64,
    /// No.
    pub denied: u64,
}

impl Tally {
    /// Permissions and approvals together.
    pub fn decisions(&self) -> Decisions {
        Decisions {
            allowed: self.permissions.allowed + self.approvals.allowed,
            denied: self.permissions.denied + self.approvals.denied,
        }
    }

    /// The turns and calls in words: `3 model turns, 5 tool calls (1 failed)`.
    pub fn activity(&self) -> String {
        let mut text = words::count(self.model_turns, "model turn");
        if self.user_turns > 0 {
            text += &format!(", {}", words::count(self.user_turns, "user message"));
        }
        text += &format!(", {}", words::count(self.tool_calls, "tool call"));
        let trouble = words::nonzero([
            (self.tool_errors, Outcome::Failed.name()),
            (self.tool_outcomes_unknown, Outcome::Unknown.name()),
            (self.obscured_calls, "obscured"),
        ]);
        trouble.map_or(text.clone(), |trouble| format!("{text} ({trouble})"))
    }

    /// The tokens in words, `1,200 input, 80 output`, unless there are none.
    pub fn tokens(&self) -> Option<String> {
        let counts = self.usage.counts().map(|(_, tokens)| tokens.unwrap_or(0));
        words::nonzero(counts.zip(["input", "output", "cache read", "cache write", "in all"]))
    }
}

impl Decisions {
    pub(crate) fn add(&mut self, decision: Option<Decision>) {
        self.allowed += u64::from(decision == Some(Decision::Allow));
        self.denied += u64::from(decision == Some(Decision::Deny));
    }

    /// The counts in words, `4 allowed, 1 denied`, unless there are none.
    pub fn in_words(&self) -> Option<String> {
        words::nonzero([(self.allowed, "allowed"), (self.denied, "denied")])
    }
}
