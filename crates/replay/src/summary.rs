use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::{Event, EventKind};
use evidence_canonical_json::{Text, Value};
use serde::Serialize;

use crate::{Tally, touched_paths};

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
    pub prompt_digest: Option<Text>,
    /// The prompt's length in UTF-16 code units.
    pub prompt_chars: Option<u64>,
    /// The digest of the model's last reply.
    pub final_text_digest: Option<Text>,
    /// As much of that reply as was recorded.
    pub final_text_excerpt: Option<Text>,
    /// The error that the job ended with.
    pub error: Option<Text>,
    /// Whether the job has a manifest. The log cannot tell, so the caller sets it.
    pub signed: bool,
}

impl Summary {
    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        let text = |name| event.data.field(name).as_text();
        let number = |name| event.data.field(name).as_u64();
        if self.events == 0 {
            self.job_id = event.line.field("jobId").as_text();
            self.status = Some(RUNNING.into());
            self.started_at = event.line.field("ts").as_text();
        }
        self.events += 1;
        self.tally.observe(event);
        self.files_changed.extend(touched_paths(event));
        match event.kind {
            EventKind::JobStart => {
                [self.agent, self.session_key, self.kind, self.prompt_digest] =
                    ["agent", "sessionKey", "kind", "promptDigest"].map(text);
                self.started_at = text("startedAt").or(self.started_at.take());
                self.prompt_chars = number("promptChars");
            }
            EventKind::ModelTurn => {
                self.final_text_digest = text("textDigest");
                self.final_text_excerpt = reply(event.data);
            }
            EventKind::ToolCall => *self.tools.entry(tool_name(event.data)).or_default() += 1,
            EventKind::Audit => self.audit_seqs.extend(number("seq")),
            EventKind::JobEnd => {
                self.status = Some(text("status").unwrap_or_else(|| "unknown".into()));
                [self.ended_at, self.error] = ["endedAt", "error"].map(text);
                self.duration_ms = duration_ms(event.data);
            }
            _ => {}
        }
    }

    /// The same summary, with [`signed`](Self::signed) set.
    #[must_use]
    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }
}

/// As much of a model turn's text as was recorded.
pub(crate) fn reply(turn: Value<'_>) -> Option<Text> {
    turn.field("text").as_text().or_else(|| turn.field("excerpt").as_text())
}

/// An event's `durationMs`, rounded: a host's clock may give fractions.
pub(crate) fn duration_ms(data: Value<'_>) -> Option<u64> {
    let millis = data.field("durationMs").as_f64().filter(|millis| *millis >= 0.0)?;
    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
    Some(millis.round() as u64)
}

pub(crate) fn tool_name(call: Value<'_>) -> String {
    call.field("name").as_str().unwrap_or("unknown".into()).into_owned()
}
