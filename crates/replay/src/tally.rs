use evidence_bundle_format::{Event, EventKind};
use evidence_canonical_json::Value;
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
    /// Tokens.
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

/// Tokens by kind. A kind that no turn reported is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Sent to the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<u64>,
    /// Written by the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<u64>,
    /// Read from the provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<u64>,
    /// Written to the provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<u64>,
    /// The total that the provider gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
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
    pub(crate) fn observe(&mut self, event: &Event<'_>) {
        match event.kind {
            EventKind::ModelTurn => {
                self.model_turns += 1;
                self.usage.add(event.data.field("usage"));
            }
            EventKind::UserTurn => self.user_turns += 1,
            EventKind::ToolCall => self.tool_calls += 1,
            EventKind::ToolResult => match Outcome::of_result(event.data) {
                Outcome::Failed => self.tool_errors += 1,
                Outcome::Unknown => self.tool_outcomes_unknown += 1,
                _ => {}
            },
            EventKind::Permission => self.permissions.observe(event),
            EventKind::Approval => self.approvals.observe(event),
            EventKind::LoopGuard => self.loop_stops += 1,
            EventKind::Truncated => self.truncated = true,
            _ => {}
        }
    }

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
        ]);
        trouble.map_or(text.clone(), |trouble| format!("{text} ({trouble})"))
    }
}

impl Usage {
    pub(crate) fn add(&mut self, usage: Value<'_>) {
        for (name, sum) in [
            ("input", &mut self.input),
            ("output", &mut self.output),
            ("cacheRead", &mut self.cache_read),
            ("cacheWrite", &mut self.cache_write),
            ("total", &mut self.total),
        ] {
            if let Some(tokens) = usage.field(name).as_u64() {
                *sum = Some(sum.unwrap_or(0).saturating_add(tokens));
            }
        }
    }

    /// The counts in words, `1,200 input, 80 output`, unless there are none.
    pub fn in_words(&self) -> Option<String> {
        let kinds = [
            (self.input, "input"),
            (self.output, "output"),
            (self.cache_read, "cache read"),
            (self.cache_write, "cache write"),
            (self.total, "in all"),
        ];
        words::nonzero(kinds.map(|(tokens, name)| (tokens.unwrap_or(0), name)))
    }
}

impl Decisions {
    fn observe(&mut self, event: &Event<'_>) {
        self.allowed += u64::from(event.data.field("decision").is_str("allow"));
        self.denied += u64::from(event.is_denial());
    }

    /// The counts in words, `4 allowed, 1 denied`, unless there are none.
    pub fn in_words(&self) -> Option<String> {
        words::nonzero([(self.allowed, "allowed"), (self.denied, "denied")])
    }
}
