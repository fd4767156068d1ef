//! The answer to each line of a script.

use evidence_bundle_format::JobId;
use serde::Serialize;

use super::ScriptEvent;
use crate::Recorded;

/// What became of one line. It serializes as `{done, ok, error?, jobId?, duplicate?, warnings?}`.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Ack {
    /// The line's number, from 1.
    pub done: u64,
    /// Whether the step is stored whole.
    pub ok: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The job that it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<JobId>,
    /// Whether the job had the step already.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
    /// What the step holds that is not known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Gathers what a script's events say of each line.
#[derive(Debug, Default)]
pub struct Acks(Ack);

impl Acks {
    /// Takes in the next event, and gives a line's answer once that line is done.
    pub fn observe(&mut self, event: &ScriptEvent) -> Option<Ack> {
        match event {
            ScriptEvent::Started(id) => self.0.job_id = Some(id.clone()),
            ScriptEvent::Again => self.0.duplicate = true,
            ScriptEvent::BadLine(_, problem) => self.0.error = Some(problem.to_string()),
            ScriptEvent::LeftOut(_, Recorded::Disabled) => {
                self.0.error = Some("recording is switched off".into())
            }
            ScriptEvent::LeftOut(..) => {
                self.0.error = Some("the job and its linked jobs are full".into())
            }
            ScriptEvent::Done(line) => {
                let ack = std::mem::take(&mut self.0);
                return Some(Ack { done: *line, ok: ack.error.is_none(), ..ack });
            }
            other => self.0.warnings.extend(other.warning().map(|(_, warning)| warning)),
        }
        None
    }
}

impl ScriptEvent {
    /// The line and the words of a warning about a step that was recorded.
    pub fn warning(&self) -> Option<(u64, String)> {
        match self {
            Self::UnknownField(line, name) => Some((
                *line,
                format!("`{name}` is not a field of this step, so it is not recorded"),
            )),
            Self::UnknownDecision(line, word) => Some((
                *line,
                format!(
                    "the decision `{word}` is recorded, but counts as neither `allow` nor `deny`"
                ),
            )),
            _ => None,
        }
    }
}
