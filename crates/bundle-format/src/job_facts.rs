use evidence_canonical_json::Text;
use evidence_hash_chain::Digest;

use crate::{Body, Event};

/// What a log says of its job as a whole, gathered event by event. A manifest repeats most of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JobFacts {
    /// The number of lines.
    pub count: u64,
    /// The last event's hash.
    pub root: Option<Digest>,
    /// From `job.start`.
    pub agent: Option<Text>,
    /// From `job.start`.
    pub session_key: Option<Text>,
    /// From `job.start`.
    pub kind: Option<Text>,
    /// From `job.start`.
    pub started_at: Option<Text>,
    /// From `job.end`.
    pub status: Option<Text>,
    /// From `job.end`.
    pub ended_at: Option<Text>,
    /// What the log admits that it lacks.
    pub gaps: Gaps,
}

/// What a log admits that it lacks. No log can show that its host reported everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gaps {
    /// The line at which a cap was reached, so that later events were left out.
    pub truncated_at: Option<u64>,
    /// Whether the job was closed without its host, so that its last steps may be missing.
    pub interrupted: bool,
    /// The bytes of a half-written last line.
    pub torn_bytes: u64,
    /// The events that the recorder could not write.
    pub lost_events: u64,
    /// The lines of its input that the recorder refused.
    pub bad_lines: u64,
}

impl Gaps {
    /// Whether a cap was reached.
    pub fn is_truncated(self) -> bool {
        self.truncated_at.is_some()
    }

    /// Whether the recorder refused or failed to write some steps.
    pub fn has_lost_steps(self) -> bool {
        self.lost_events > 0 || self.bad_lines > 0
    }
}

impl JobFacts {
    /// The hash that the next line must give as its `prev`.
    pub fn root(&self) -> Digest {
        self.root.unwrap_or(Digest::GENESIS)
    }

    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        use Body::*;
        (self.count, self.root) = (self.count + 1, Some(event.hash));
        let gaps = &mut self.gaps;
        let lost_before = event.common().lost_before().unwrap_or(0);
        gaps.lost_events = gaps.lost_events.saturating_add(lost_before);
        match event.body() {
            JobStart(start) => {
                (self.agent, self.session_key) = (start.agent(), start.session_key());
                (self.kind, self.started_at) = (start.kind(), start.started_at());
            }
            Truncated(_) => gaps.truncated_at = Some(self.count),
            JobEnd(end) => {
                (self.status, self.ended_at) = (end.status(), end.ended_at());
                gaps.interrupted = end.interrupted();
                gaps.torn_bytes = end.torn().and_then(|torn| torn.size()).unwrap_or(0);
                gaps.lost_events = gaps.lost_events.max(end.lost_events().unwrap_or(0));
                gaps.bad_lines = end.bad_lines().unwrap_or(0);
            }
            ModelTurn(_) | UserTurn(_) | ToolCall(_) | ToolResult(_) | Snapshot(_)
            | Permission(_) | Approval(_) | Redaction(_) | LoopGuard(_) | Audit(_) | Unknown(_) => {
            }
        }
    }
}
