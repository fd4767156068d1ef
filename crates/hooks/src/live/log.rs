//! A live session's transcript, and the place of its next step.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use evidence_agents::{Agent, What};
use evidence_store::{Store, StoreError};

use super::job::Source;
use super::tail::Tail;
use crate::recorded::{Mark, Recorded};

/// How long a transcript may take to catch up with a hook.
const LAG: Duration = Duration::from_secs(3);

pub(super) struct Log {
    pub(super) tail: Tail,
    next: Option<usize>,
    history: usize,
}

impl Log {
    /// The first `history_bytes` were written before its first job began.
    pub(super) fn new(agent: &'static Agent, path: PathBuf, history_bytes: u64) -> Self {
        let mut tail = Tail::new(agent, path);
        // It may not have been made yet.
        let _ = tail.read_to(history_bytes);
        Self { history: tail.transcript.steps().len(), tail, next: None }
    }

    /// Goes on after the steps of the last run that an earlier recorder has stored.
    pub(super) fn skip_recorded(&mut self, store: &Store) -> Result<(), StoreError> {
        let _ = self.tail.read();
        let (steps, recorded) = (self.tail.transcript.steps(), Recorded::read(store)?);
        let run = steps.iter().rposition(|step| matches!(step.what, What::Prompt { .. }));
        let last = steps.iter().rposition(|step| recorded.jobs.contains_key(&Mark::of(step)));
        self.next = last.filter(|_| last >= run).map(|last| last + 1);
        Ok(())
    }

    pub(super) fn source(&mut self) -> Source<'_> {
        Source { transcript: &self.tail.transcript, next: &mut self.next, history: self.history }
    }

    pub(super) fn has_new_turn(&mut self) -> bool {
        let mut new = self.tail.transcript.steps().iter().skip(self.next.unwrap_or(self.history));
        new.any(|step| matches!(step.what, What::Turn(_)))
    }

    /// Reads on until this holds or the time is up, and says which.
    pub(super) fn wait_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> bool {
        let began = Instant::now();
        while !(holds(self) || self.tail.read().is_ok() && holds(self)) {
            if began.elapsed() > LAG {
                return false;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        true
    }
}
