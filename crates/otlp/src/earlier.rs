//! The jobs that a trace has had so far. Their ids follow from the trace's, so the store itself
//! tells which spans have been recorded, also after a restart.

use evidence_hash_chain::Digest;
use evidence_recorder::{Error, JobId, Manifest, Store, StoredSteps};

/// The `stepId` of a `job.end` that is written after the trace's root span has come.
pub(crate) const END_WITH_ROOT: &str = "root";

pub(crate) struct EarlierJob {
    pub(crate) id: JobId,
    pub(crate) steps: StoredSteps,
    pub(crate) is_finished: bool,
    pub(crate) manifest: Option<Manifest>,
}

pub(crate) struct Earlier {
    trace: Digest,
    pub(crate) jobs: Vec<EarlierJob>,
    next: usize,
}

impl Earlier {
    pub(crate) fn read(store: &Store, trace: Digest) -> Result<Self, Error> {
        let mut earlier = Self { trace, jobs: Vec::new(), next: 0 };
        loop {
            let job = store.job(earlier.id(earlier.next));
            if !job.was_ever_used() {
                return Ok(earlier);
            }
            let is_finished = job.is_finished() || !job.exists();
            earlier.jobs.push(EarlierJob {
                id: job.id().clone(),
                steps: StoredSteps::of(&job),
                manifest: job.manifest().ok().flatten(),
                is_finished,
            });
            earlier.next += 1;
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
        self.jobs.iter().find(|job| job.steps.has(step))
    }

    pub(crate) fn has_signed(&self, step: &str) -> bool {
        self.with_step(step).is_some_and(|job| job.is_finished)
    }
}
