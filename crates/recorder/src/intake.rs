//! The one way in for steps: it keeps a sender's open jobs, gives each step to the job that it
//! names, and leaves out a step that is sent again.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;

use crate::captured::Keeper;
use crate::draft::{Draft, EndDraft, StartDraft};
use crate::ending::Ended;
use crate::files::Timing;
use crate::log::Sent;
use crate::{BadLine, Error, Job, Recorded, Recorder, history};

/// A step for a job that has started.
pub(crate) enum Step {
    Event(Draft),
    Snapshot(Snapshot),
    End(EndDraft),
}

pub(crate) struct Snapshot {
    pub(crate) tool: String,
    pub(crate) call: Option<String>,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) timing: Timing,
}

/// What became of a step that was not refused.
pub(crate) enum Taken {
    Recorded(Recorded),
    /// The job has it already.
    Again,
    Ended(Option<Ended>),
}

struct OpenJob {
    job: Job,
    steps: HashSet<Digest>,
}

pub(crate) struct Intake {
    recorder: Recorder,
    open: HashMap<JobId, OpenJob>,
    /// The steps of the ended job that was asked about last.
    recalled: Option<(JobId, HashSet<Digest>)>,
}

impl Intake {
    pub(crate) fn new(recorder: Recorder) -> Self {
        Self { recorder, open: HashMap::new(), recalled: None }
    }

    /// Gives the new job's id, or `None` if the job has this start already.
    pub(crate) fn start(&mut self, start: StartDraft, sent: Sent) -> Result<Option<JobId>, Error> {
        if start.job_id.as_ref().is_some_and(|id| self.has(id, sent)) {
            return Ok(None);
        }
        let job = self.recorder.begin(StartDraft { sent, ..start })?;
        let id = job.id().clone();
        self.open.insert(id.clone(), OpenJob { job, steps: sent.step.into_iter().collect() });
        Ok(Some(id))
    }

    pub(crate) fn take(&mut self, id: &JobId, step: Step, sent: Sent) -> Result<Taken, BadLine> {
        if self.has(id, sent) {
            return Ok(Taken::Again);
        }
        let not_open = || BadLine::NotOpen(self.recorder.shared.drafter.label(id.as_str()).text);
        let open = self.open.get_mut(id).ok_or_else(not_open)?;
        let job = open.job.sent(sent);
        let stored_before = job.stored_steps();
        let recorded = match step {
            Step::Event(draft) => job.if_enabled(|| job.commit(draft)),
            Step::Snapshot(Snapshot { tool, call, paths, timing }) => {
                let job = call.map_or_else(|| job.clone(), |call| job.for_call(&call));
                job.read_files(&tool, &paths, &Keeper::of_all(), timing)
            }
            Step::End(end) => {
                let open = self.open.remove(id).ok_or_else(not_open)?;
                return Ok(Taken::Ended(open.job.complete(EndDraft { sent, ..end })?));
            }
        };
        // A step can fail after its event was written, and is then not to be written again.
        open.steps.extend(sent.step.filter(|_| job.stored_steps() > stored_before));
        Ok(Taken::Recorded(recorded?))
    }

    fn has(&mut self, id: &JobId, sent: Sent) -> bool {
        let Some(step) = sent.step else { return false };
        if let Some(open) = self.open.get(id) {
            return open.steps.contains(&step);
        }
        self.recalled.take_if(|(recalled, _)| recalled != id);
        let stored = self.recorder.store().job(id.clone());
        let (_, steps) = self.recalled.get_or_insert_with(|| (id.clone(), history::steps(&stored)));
        let has = steps.contains(&step);
        // The job may be about to start.
        self.recalled.take_if(|(_, steps)| steps.is_empty());
        has
    }

    /// Admits, in an open job, that this many lines which may have been its own were refused.
    pub(crate) fn count_bad_lines(&self, id: &JobId, count: u64) {
        if let Some(open) = self.open.get(id) {
            open.job.state().iter_mut().for_each(|state| state.tally.gaps.bad_lines += count);
        }
    }

    pub(crate) fn is_open(&self, id: &JobId) -> bool {
        self.open.contains_key(id)
    }

    /// Closes a job whose end will not come.
    pub(crate) fn interrupt(
        &mut self,
        id: &JobId,
        why: &'static str,
    ) -> Result<Option<Ended>, Error> {
        self.open.remove(id).map_or(Ok(None), |open| open.job.interrupt(why))
    }
}
