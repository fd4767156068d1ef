use evidence_bundle_format::{Decision, Usage};
use serde::Serialize;

use crate::Outcome;
use crate::words::{self, at_least, count};

/// What a log has added up to so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tally {
    /// Replies of the model.
    pub model_turns: u64,
    /// Those that failed.
    pub model_errors: u64,
    /// Messages from the user after the prompt.
    pub user_turns: u64,
    /// Tool calls begun.
    pub tool_calls: u64,
    /// Tool calls that failed.
    pub tool_errors: u64,
    /// Tool calls of which the recorder could not tell whether they took effect.
    pub tool_outcomes_unknown: u64,
    /// Tool calls for which the log has no result.
    pub unanswered_calls: u64,
    /// Tool calls that share an id, so that it cannot be told which result is whose.
    pub unpaired_calls: u64,
    /// Tool calls whose command cannot be read whole: it was clipped, or a mask may hide what ran.
    pub obscured_calls: u64,
    /// Tokens. A kind that no turn reported is `None`.
    pub usage: Usage,
    /// The turns that did not say what they sent and received.
    pub unmetered_turns: u64,
    /// Whether `usage` is only a lower bound.
    pub usage_incomplete: bool,
    /// Decisions of a policy.
    pub permissions: Decisions,
    /// Decisions of a person.
    pub approvals: Decisions,
    /// Decisions of either whose word is not known to mean yes or no.
    pub unclear_decisions: u64,
    /// Denials of either that came after a cap, and that only the job's end counts.
    #[serde(skip_serializing_if = "is_zero")]
    pub dropped_denials: u64,
    /// Stops by the loop guard.
    pub loop_stops: u64,
    /// Whether a cap was reached. The later events are missing unless linked jobs took them.
    pub truncated: bool,
    /// Whether events are missing, so that the counts are only lower bounds.
    pub counts_incomplete: bool,
    /// Whether files may have changed that are not listed as changed.
    pub may_have_changed_more: bool,
    /// Whether even the turns and calls are lower bounds. Past a cap, the job's end has their totals.
    #[serde(skip)]
    pub(crate) lacks_totals: bool,
    /// Whether the job's source cannot see the model.
    #[serde(skip)]
    pub(crate) hides_model: bool,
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
    /// Permissions and approvals together, with the denials past a cap.
    pub fn decisions(&self) -> Decisions {
        Decisions {
            allowed: self.permissions.allowed + self.approvals.allowed,
            denied: (self.permissions.denied + self.approvals.denied)
                .saturating_add(self.dropped_denials),
        }
    }

    /// The decisions in words, `4 allowed, 1 denied`, unless there are none.
    pub fn decisions_in_words(&self) -> Option<String> {
        let Decisions { allowed, denied } = self.decisions();
        self.some([(allowed, "allowed"), (denied, "denied"), (self.unclear_decisions, "unclear")])
    }

    /// The turns and calls in words: `3 model turns, 5 tool calls (1 failed)`.
    pub fn activity(&self) -> String {
        let with = |total, noun, trouble: Option<String>| {
            // The end of a capped job has the totals, but not how many of them failed.
            let is_unknown = self.counts_incomplete && !self.lacks_totals && total > 0;
            let trouble = trouble.or(is_unknown.then(|| "failures not known".to_owned()));
            let total = at_least(self.lacks_totals, count(total, noun));
            trouble.map_or(total.clone(), |trouble| format!("{total} ({trouble})"))
        };
        let turns =
            with(self.model_turns, "model turn", self.some([(self.model_errors, "failed")]));
        let messages = at_least(self.counts_incomplete, count(self.user_turns, "user message"));
        let trouble = self.some([
            (self.tool_errors, Outcome::Failed.name()),
            (self.tool_outcomes_unknown, Outcome::Unknown.name()),
            (self.unanswered_calls, "without a result"),
            (self.unpaired_calls, "not paired with a result"),
            (self.obscured_calls, "obscured"),
        ]);
        let parts = [
            (self.model_turns > 0 || !self.hides_model).then_some(turns),
            (self.user_turns > 0).then_some(messages),
            Some(with(self.tool_calls, "tool call", trouble)),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    /// The tokens in words, `1,200 input, 80 output, 1,280 in all`, unless there were no turns.
    pub fn tokens(&self) -> Option<String> {
        let counts = self.usage.counts().map(|(_, tokens)| tokens.unwrap_or(0));
        let names = ["input", "output", "cache read", "cache write", "in all"];
        let known = words::nonzero(counts.zip(names)).map(|it| at_least(self.usage_incomplete, it));
        let tokens = known.or_else(|| self.total_tokens())?;
        Some(match self.unmetered_turns {
            0 => tokens,
            turns => format!("{tokens} ({} gave no usage)", count(turns, "turn")),
        })
    }

    /// All the tokens as one figure, unless there were no turns.
    pub fn total_tokens(&self) -> Option<String> {
        match self.usage.total {
            None | Some(0) if self.usage_incomplete => Some("not known".to_owned()),
            total => Some(at_least(self.usage_incomplete, words::number(total?))),
        }
    }

    /// One of the counts of events as a figure: `3`, `at least 3` or `none recorded`.
    pub fn figure(&self, count: u64) -> String {
        match count {
            0 if self.counts_incomplete => "none recorded".to_owned(),
            _ => at_least(self.counts_incomplete, words::number(count)),
        }
    }

    /// The model's turns and the tool calls as figures.
    pub fn turns_and_calls(&self) -> [String; 2] {
        let figure = |count| at_least(self.lacks_totals, words::number(count));
        let is_unseen = self.hides_model && self.model_turns == 0;
        [
            if is_unseen { "not seen".into() } else { figure(self.model_turns) },
            figure(self.tool_calls),
        ]
    }

    fn some<const N: usize>(&self, counts: [(u64, &str); N]) -> Option<String> {
        Some(at_least(self.counts_incomplete, words::nonzero(counts)?))
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Decisions {
    pub(crate) fn add(&mut self, decision: Option<Decision>) {
        self.allowed += u64::from(decision == Some(Decision::Allow));
        self.denied += u64::from(decision == Some(Decision::Deny));
    }
}
