use evidence_canonical_json::Text;
use evidence_hash_chain::Digest;

use crate::{Body, Event, Gaps, JobId};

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
    /// From `job.start`, if this is a linked job.
    pub first_job_id: Option<Text>,
    /// From `truncated`, if the run goes on in a linked job.
    pub continued_in: Option<JobId>,
    /// From `job.end`.
    pub status: Option<Text>,
    /// From `job.end`.
    pub ended_at: Option<Text>,
    /// What the log admits that it lacks.
    pub gaps: Gaps,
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
        self.gaps.observe(event);
        match event.body() {
            JobStart(start) if self.count == 1 => {
                (self.agent, self.session_key) = (start.agent(), start.session_key());
                (self.kind, self.started_at) = (start.kind(), start.started_at());
                self.first_job_id = start.first_job_id();
            }
            Truncated(cap) => self.continued_in = cap.continued_in().and_then(|id| id.parse().ok()),
            JobEnd(end) => (self.status, self.ended_at) = (end.status(), end.ended_at()),
            _ => {}
        }
    }
}
