//! What a report counts, for one job and for many.

use std::collections::BTreeMap;

use evidence_replay::Summary;
use evidence_replay::words::{at_least, money, number};
use evidence_verify::{Text, Timestamp, Usage, printable};
use serde::Serialize;

/// Sums of money are rounded to ten decimal places, to hide floating-point error.
const AMOUNT_SCALE: f64 = 1e10;

/// The totals of some jobs, taken from their summaries.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Figures {
    /// The jobs. A run that went on in linked jobs is one.
    pub jobs: u64,
    /// Those whose status is `succeeded`.
    pub succeeded: u64,
    /// Those whose status is `failed`.
    pub failed: u64,
    /// Those that ended in any other way, such as `cancelled`.
    pub other: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// Those that failed.
    pub tool_errors: u64,
    /// Permissions and approvals that were denied.
    pub denials: u64,
    /// Approvals that were given.
    pub approvals: u64,
    /// The files changed, each once for every job that changed it.
    pub files_changed: u64,
    /// Tokens.
    pub usage: Usage,
    /// Their cost.
    pub cost: Cost,
    /// Whether a log has a gap, so that calls and decisions are only lower bounds.
    pub counts_incomplete: bool,
    /// Whether `files_changed` is only a lower bound.
    pub may_have_changed_more: bool,
    /// Whether `usage` is only a lower bound.
    pub usage_incomplete: bool,
}

/// Amounts by currency, and whether they are all.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cost {
    /// The cost of the tokens that were priced.
    pub totals: BTreeMap<Text, f64>,
    /// Whether every job's cost is complete.
    pub complete: bool,
}

impl Default for Cost {
    fn default() -> Self {
        Self { totals: BTreeMap::new(), complete: true }
    }
}

/// One verified job. Its texts are recorded ones.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JobRow {
    /// Its id, agent, user, session, status, start and end, as [`LABELS`](Self::LABELS) names them.
    pub texts: [Option<Text>; 7],
    /// The job that started it.
    pub parent: Option<Text>,
    /// When it started: by its source's word if that gave times, else by the recorder's clock.
    pub began: Option<Timestamp>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// What it did.
    pub figures: Figures,
}

impl JobRow {
    /// The names of its [`texts`](Self::texts).
    pub const LABELS: [&str; 7] =
        ["jobId", "agent", "user", "sessionKey", "status", "startedAt", "endedAt"];

    pub(crate) fn of(summary: &Summary) -> Self {
        let Summary {
            job_id, agent, user, session_key, status, started_at, ended_at, tally, ..
        } = summary;
        let [succeeded, failed] =
            ["succeeded", "failed"].map(|it| u64::from(status.as_deref() == Some(it)));
        let figures = Figures {
            jobs: 1,
            succeeded,
            failed,
            other: 1 - succeeded - failed,
            tool_calls: tally.tool_calls,
            tool_errors: tally.tool_errors,
            denials: tally.decisions().denied,
            approvals: tally.approvals.allowed,
            files_changed: summary.files_changed.len() as u64,
            usage: tally.usage,
            cost: Cost { totals: summary.cost.totals.clone(), complete: summary.cost.complete },
            counts_incomplete: tally.counts_incomplete,
            may_have_changed_more: tally.may_have_changed_more,
            usage_incomplete: tally.usage_incomplete,
        };
        let mut row = Self {
            texts: [job_id, agent, user, session_key, status, started_at, ended_at]
                .map(Clone::clone),
            parent: summary.parent_job_id.clone(),
            began: summary.first_reported_at.or_else(|| started_at.as_ref()?.parse().ok()),
            duration_ms: summary.duration_ms,
            figures: Figures::default(),
        };
        row.figures.add(&figures);
        row
    }

    /// Its agent.
    pub fn agent(&self) -> Option<&Text> {
        self.texts[1].as_ref()
    }
}

impl Figures {
    /// The headings of [`in_words`](Self::in_words).
    pub const HEADINGS: [&str; 8] =
        ["Jobs", "Failed", "Other ends", "Denials", "Approvals", "Files changed", "Tokens", "Cost"];

    pub(crate) fn add(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.jobs, other.jobs),
            (&mut self.succeeded, other.succeeded),
            (&mut self.failed, other.failed),
            (&mut self.other, other.other),
            (&mut self.tool_calls, other.tool_calls),
            (&mut self.tool_errors, other.tool_errors),
            (&mut self.denials, other.denials),
            (&mut self.approvals, other.approvals),
            (&mut self.files_changed, other.files_changed),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.usage = self.usage.plus(other.usage);
        for (currency, amount) in &other.cost.totals {
            let sum = self.cost.totals.entry(currency.clone()).or_default();
            *sum = ((*sum + amount) * AMOUNT_SCALE).round() / AMOUNT_SCALE;
        }
        self.cost.complete &= other.cost.complete;
        self.counts_incomplete |= other.counts_incomplete;
        self.may_have_changed_more |= other.may_have_changed_more;
        self.usage_incomplete |= other.usage_incomplete;
    }

    /// The figures as printable words. Each is true, or says that it is a lower bound or not known.
    pub fn in_words(&self) -> [String; 8] {
        let figure = |count, is_short| match count {
            0 if is_short => "not known".to_owned(),
            _ => at_least(is_short, number(count)),
        };
        let amounts =
            self.cost.totals.iter().map(|(currency, sum)| money(*sum, &printable(currency)));
        let cost = match amounts.reduce(|all, next| format!("{all} + {next}")) {
            Some(amounts) => at_least(!self.cost.complete, amounts),
            None => figure(0, !self.cost.complete),
        };
        [
            number(self.jobs),
            number(self.failed),
            number(self.other),
            figure(self.denials, self.counts_incomplete),
            figure(self.approvals, self.counts_incomplete),
            figure(self.files_changed, self.may_have_changed_more),
            figure(self.usage.total.unwrap_or(0), self.usage_incomplete),
            cost,
        ]
    }
}
