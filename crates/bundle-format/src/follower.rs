//! The rules that make lines one job's log: the chain, the order of events and the job's id.

use evidence_hash_chain::{Digest, EventHasher};

use crate::{Event, EventKind, JobFacts};

/// A way in which an event does not continue the log before it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's fields are what was expected and found")]
pub enum LogFault {
    /// `seq` does not rise by one.
    #[error("expected seq {expected}, found {found}")]
    Seq { expected: u64, found: u64 },
    /// `prev` is not the hash of the line before.
    #[error("expected prev {expected}, found {found}")]
    Prev { expected: Digest, found: Digest },
    /// `hash` is not what the line's contents give.
    #[error("expected hash {expected}, found {found}")]
    Hash { expected: Digest, found: Digest },
    /// The event is another job's.
    #[error("the event does not belong there")]
    JobId { expected: String, found: String },
    /// An event of its type may not stand there.
    #[error("the event does not belong there")]
    Order { expected: &'static str, found: String },
}

/// Follows a job's log, event by event. Keep it, or a clone, to resume when the log has grown.
#[derive(Debug, Clone, Default)]
pub struct LogFollower {
    hasher: EventHasher,
    job_id: Option<String>,
    last: Option<(u64, EventKind)>,
    facts: JobFacts,
}

impl LogFollower {
    /// A follower of this job's log. The default one takes the id from the first event.
    pub fn of_job(job_id: &str) -> Self {
        Self { job_id: Some(job_id.to_owned()), ..Self::default() }
    }

    /// Gives what is wrong with the next event. The log goes on from that event whatever is wrong,
    /// so each fault is told once.
    #[must_use]
    pub fn follow(&mut self, event: &Event<'_>) -> Vec<LogFault> {
        let mut faults = Vec::from_iter(self.chain_fault(event));
        let job_id = self.job_id.get_or_insert_with(|| event.job_id.to_string());
        if *job_id != event.job_id {
            let (expected, found) = (job_id.clone(), event.job_id.to_string());
            faults.push(LogFault::JobId { expected, found });
        }
        if let Some(expected) = self.expected_instead(event.kind) {
            faults.push(LogFault::Order { expected, found: event.type_name.to_string() });
        }
        self.last = Some((event.seq, event.kind));
        self.facts.observe(event);
        faults
    }

    /// Counts a line that is no event.
    pub fn skip_line(&mut self) {
        self.facts.count += 1;
    }

    /// What the log has said so far.
    pub fn facts(&self) -> &JobFacts {
        &self.facts
    }

    /// Whether the last event is `job.end`.
    pub fn has_ended(&self) -> bool {
        matches!(self.last, Some((_, EventKind::JobEnd)))
    }

    fn chain_fault(&mut self, event: &Event<'_>) -> Option<LogFault> {
        let (seq, prev) = (self.last.map_or(1, |(seq, _)| seq + 1), self.facts.root());
        let hash = event.computed_hash(&mut self.hasher);
        if event.seq != seq {
            Some(LogFault::Seq { expected: seq, found: event.seq })
        } else if event.prev != prev {
            Some(LogFault::Prev { expected: prev, found: event.prev })
        } else {
            (event.hash != hash).then_some(LogFault::Hash { expected: hash, found: event.hash })
        }
    }

    /// What should come next, if an event of this kind may not.
    fn expected_instead(&self, kind: EventKind) -> Option<&'static str> {
        match (self.last.map(|(_, last)| last), kind) {
            _ if self.facts.count == 0 => (kind != EventKind::JobStart).then_some("job.start"),
            (Some(EventKind::JobEnd), _) => Some("nothing after job.end"),
            (Some(_), EventKind::JobStart) => Some("job.start only once"),
            (_, EventKind::JobEnd) => None,
            (Some(EventKind::Truncated), _) => Some("job.end after truncated"),
            _ => None,
        }
    }
}
