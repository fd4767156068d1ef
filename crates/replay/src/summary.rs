use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::{Body, Event, Gaps};
use evidence_canonical_json::Text;
use evidence_verify::Digest;
use serde::Serialize;

use crate::{Outcome, Tally, touched_paths, words};

/// The status of a job whose log has no end.
pub(crate) const RUNNING: &str = "running";

/// A job in a few counts. It serializes as the `summary` of the commands and the HTTP API.
///
/// Everything but [`signed`](Self::signed) comes from the log, and nothing from the manifest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The job that the first event names.
    pub job_id: Option<Text>,
    /// Who ran.
    pub agent: Option<Text>,
    /// The session that the job belongs to.
    pub session_key: Option<Text>,
    /// The kind of job.
    pub kind: Option<Text>,
    /// How it ended, or `running`. `None` for an empty log.
    pub status: Option<Text>,
    /// When it started.
    pub started_at: Option<Text>,
    /// When it ended.
    pub ended_at: Option<Text>,
    /// How long it took. An interrupted job does not say.
    pub duration_ms: Option<u64>,
    /// The number of events.
    pub events: u64,
    /// Turns, calls, tokens and decisions.
    #[serde(flatten)]
    pub tally: Tally,
    /// The files that were snapshotted or that an editing tool was called on.
    pub files_changed: BTreeSet<Text>,
    /// The number of calls of each tool.
    pub tools: BTreeMap<String, u64>,
    /// The audit entries that the log links.
    pub audit_seqs: Vec<u64>,
    /// The digest of the prompt.
    pub prompt_digest: Option<Digest>,
    /// The prompt's length in UTF-16 code units.
    pub prompt_chars: Option<u64>,
    /// The digest of the model's last reply.
    pub final_text_digest: Option<Digest>,
    /// As much of that reply as was recorded.
    pub final_text_excerpt: Option<Text>,
    /// The error that the job ended with.
    pub error: Option<Text>,
    /// What the log admits that it lacks.
    pub gaps: Gaps,
    /// Whether the job has a manifest. The log cannot tell, so the caller sets it.
    pub signed: bool,
}

impl Summary {
    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        use Body::*;
        if self.events == 0 {
            self.job_id = event.line.field("jobId").as_text();
            self.status = Some(RUNNING.into());
            self.started_at = event.line.field("ts").as_text();
        }
        self.events += 1;
        self.gaps.observe(event);

        self.files_changed.extend(touched_paths(event));
        let (tally, body) = (&mut self.tally, event.body());
        match body {
            JobStart(start) => {
                (self.agent, self.session_key) = (start.agent(), start.session_key());
                self.kind = start.kind();
                self.started_at = start.started_at().or(self.started_at.take());
                self.prompt_digest = start.prompt().digest();
                self.prompt_chars = start.prompt().chars();
            }
            ModelTurn(turn) => {
                tally.model_turns += 1;
                tally.usage = tally.usage.plus(turn.usage().unwrap_or_default());
                self.final_text_digest = turn.text().digest();
                self.final_text_excerpt = turn.reply().stored().as_text();
            }
            UserTurn(_) => tally.user_turns += 1,
            ToolCall(call) => {
                tally.tool_calls += 1;
                tally.obscured_calls += u64::from(call.is_obscured());
                *self.tools.entry(words::tool_name(call.name())).or_default() += 1;
            }
            ToolResult(result) => match Outcome::of_result(result) {
                Outcome::Failed => tally.tool_errors += 1,
                Outcome::Unknown => tally.tool_outcomes_unknown += 1,
                Outcome::Succeeded | Outcome::Unanswered => {}
            },
            Permission(_) => tally.permissions.add(body.decision()),
            Approval(_) => tally.approvals.add(body.decision()),
            LoopGuard(_) => tally.loop_stops += 1,
            Audit(link) => self.audit_seqs.extend(link.seq()),
            Truncated(_) => tally.truncated = true,
            JobEnd(end) => {
                self.status = Some(end.status().unwrap_or_else(|| "unknown".into()));
                (self.ended_at, self.error) = (end.ended_at(), end.error().as_text());
                self.duration_ms = words::whole_millis(end.duration_ms());
            }
            Snapshot(_) | FileChange(_) | Redaction(_) | Gap(_) | Unknown(_) => {}
        }
    }

    /// The same summary, with [`signed`](Self::signed) set.
    #[must_use]
    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }
}
