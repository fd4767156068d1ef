use std::collections::BTreeMap;

use evidence_bundle_format::schema::{ToolCall, ToolResult};
use evidence_bundle_format::{Reach, flags_error};
use evidence_canonical_json::{Document, Text};
use evidence_verify::Digest;

use crate::approvals::Clue;
use crate::{Clearance, arguments, words};

/// A tool call together with its result.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The step that made it.
    pub step: usize,
    /// The id that ties it to its result.
    pub id: Option<Text>,
    /// The tool.
    pub name: String,
    /// Its arguments, on one short line.
    pub gist: String,
    /// How it turned out.
    pub outcome: Outcome,
    /// The start of the error that it returned.
    pub error: Option<String>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// What was decided about it.
    pub clearance: Clearance,
    /// What it may have changed beyond the files that the log names.
    pub reach: Reach,
    /// Whether its command cannot be read whole.
    pub is_obscured: bool,
    pub(crate) args_digest: Option<Digest>,
    /// The files that it edits (true), or that were only read for it, sorted. A map would take
    /// room for a dozen in every call.
    pub(crate) files: Box<[(Text, bool)]>,
    /// The step of its result, if that is surely its own.
    pub result_step: Option<usize>,
    /// The step from which it no longer counts as open.
    pub(crate) closed_at: Option<usize>,
}

/// How a tool call turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It returned without an error.
    Succeeded,
    /// It returned an error.
    Failed,
    /// The recorder stopped waiting, as for a cancelled call. It may have taken effect.
    Unknown,
    /// The log has no result for it. It may have taken effect.
    Unanswered,
    /// It shares its id with another call, and it cannot be told which result is whose.
    Unpaired,
}

/// All the calls of one tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolTotals<'a> {
    /// The tool.
    pub name: &'a str,
    /// Its calls.
    pub calls: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those with no result, or with an unknown one.
    pub unknown: u64,
    /// The time of those that were timed.
    pub duration_ms: Option<u64>,
}

impl Call {
    pub(crate) fn open(step: usize, call: ToolCall<'_>) -> Self {
        Self {
            step,
            id: call.tool_call_id(),
            name: words::tool_name(call.name()),
            gist: arguments::gist(call),
            outcome: Outcome::Unanswered,
            error: None,
            duration_ms: None,
            clearance: Clearance::default(),
            reach: Reach::default(),
            is_obscured: call.is_obscured(),
            args_digest: call.args().digest(),
            files: Box::default(),
            result_step: None,
            closed_at: None,
        }
    }

    /// Whether it was denied and did not run. A result without an error says that it may have.
    pub fn was_stopped(&self) -> bool {
        self.clearance.denied_at.is_some()
            && matches!(self.outcome, Outcome::Failed | Outcome::Unanswered)
    }

    pub(crate) fn runs_programs(&self) -> bool {
        self.reach == Reach::Anything
    }

    /// What an approval can know it by.
    pub(crate) fn clues(&self) -> impl Iterator<Item = Clue> + use<> {
        [self.args_digest.map(Clue::Arguments), self.id.clone().map(Clue::Id)].into_iter().flatten()
    }

    /// The step of its result.
    pub fn answered_at(&self) -> Option<usize> {
        self.closed_at.filter(|_| self.outcome != Outcome::Unanswered)
    }

    pub(crate) fn answer(&mut self, result: ToolResult<'_>) {
        self.result_step = self.closed_at;
        self.error = result.error().as_str().map(|error| words::brief(&error));
        self.duration_ms = words::whole_millis(result.duration_ms());
    }
}

impl Outcome {
    pub(crate) fn of_result(result: ToolResult<'_>) -> Self {
        if result.outcome().as_deref() == Some("unknown") {
            Self::Unknown
        } else if result.is_error() || holds_error_flag(result) {
            Self::Failed
        } else {
            Self::Succeeded
        }
    }

    /// The outcome in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "ok",
            Self::Failed => "failed",
            Self::Unknown => "outcome unknown",
            Self::Unanswered => "no result recorded",
            Self::Unpaired => "result not known: another call has its id",
        }
    }
}

/// Gateways and the first release stored a structured result as compact JSON, and missed its flag.
fn holds_error_flag(result: ToolResult<'_>) -> bool {
    let stored = result.result().stored();
    let source = stored.source();
    let may_flag = source.starts_with(r#""{\""#)
        && ["rror\\\"", "ok\\\":", "success\\\":"].iter().any(|key| source.contains(key));
    let text = may_flag.then(|| stored.as_str()).flatten();
    // Any other layout is a text that the tool returned, such as a file's contents.
    let json = text
        .as_deref()
        .and_then(|text| Document::parse(text).ok().filter(|json| json.root().compact() == text));
    flags_error(json.as_ref().map_or(stored, Document::root))
}

impl<'a> ToolTotals<'a> {
    /// The calls, the failed ones, the unknown ones and the time, each as a table's cell.
    pub fn figures(&self) -> [String; 4] {
        let [calls, failed, unknown] = [self.calls, self.failed, self.unknown].map(words::number);
        [calls, failed, unknown, self.duration_ms.map(words::duration).unwrap_or_default()]
    }

    /// The totals of each tool, the most used first.
    pub fn of(calls: &'a [Call]) -> Vec<Self> {
        let mut tools = BTreeMap::new();
        for call in calls {
            let tool =
                tools.entry(&call.name).or_insert(Self { name: &call.name, ..Self::default() });
            tool.calls += 1;
            tool.failed += u64::from(call.outcome == Outcome::Failed);
            tool.unknown +=
                u64::from(!matches!(call.outcome, Outcome::Succeeded | Outcome::Failed));
            if let Some(millis) = call.duration_ms {
                tool.duration_ms = Some(tool.duration_ms.unwrap_or(0).saturating_add(millis));
            }
        }
        let mut tools: Vec<_> = tools.into_values().collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.calls));
        tools
    }
}
