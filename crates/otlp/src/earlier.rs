//! The jobs that a trace has had so far. Their ids follow from the trace's, so the store itself
//! tells which spans have been recorded, also after a restart.

use std::collections::HashMap;

use evidence_hash_chain::Digest;
use evidence_recorder::{JobId, Store, StoredSteps};
use evidence_store::StoredJob;

/// The `stepId` of a `job.end` that is written after the trace's root span has come.
pub(crate) const END_WITH_ROOT: &str = "root";

pub(crate) struct EarlierJob {
    pub(crate) stored: StoredJob,
    pub(crate) is_finished: bool,
}

pub(crate) struct Earlier {
    pub(crate) trace: Digest,
    pub(crate) jobs: Vec<EarlierJob>,
    /// The index of the first job that has each step, by the digest of the step's id.
    steps: HashMap<Digest, usize>,
    /// The number of the next new job.
    next: usize,
}

impl Earlier {
    /// It knows of no job until it [catches up](Self::catch_up).
    pub(crate) fn new(trace: Digest) -> Self {
        Self { trace, jobs: Vec::new(), steps: HashMap::new(), next: 0 }
    }

    /// Reads the jobs that are new, or may have changed. A finished job is read only once.
    pub(crate) fn catch_up(&mut self, store: &Store) {
        self.jobs.truncate(self.jobs.iter().take_while(|job| job.is_finished).count());
        loop {
            self.next = self.jobs.len();
            let stored = store.job(self.id(self.next));
            if !stored.was_ever_used() {
                return;
            }
            let is_finished = stored.is_finished() || !stored.exists();
            for step in StoredSteps::of(&stored).digests() {
                let first = self.steps.entry(step).or_insert(self.next);
                *first = self.next.min(*first);
            }
            self.jobs.push(EarlierJob { stored, is_finished });
        }
    }

    fn id(&self, number: usize) -> JobId {
        JobId::derived(Digest::of(format!("{}:{number}", self.trace)))
    }

    pub(crate) fn new_id(&mut self) -> JobId {
        self.next += 1;
        self.id(self.next - 1)
    }

    pub(crate) fn with_step(&self, step: &str) -> Option<&EarlierJob> {
        self.jobs.get(*self.steps.get(&StoredSteps::digest_of(step)?)?)
    }

    pub(crate) fn has_signed(&self, step: &str) -> bool {
        self.with_step(step).is_some_and(|job| job.is_finished)
    }
}
