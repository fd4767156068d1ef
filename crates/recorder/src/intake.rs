//! The one way in for steps. It keeps the open jobs, gives each step to the job that it names,
//! leaves out a step that is sent again, and closes the jobs that fall silent.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use evidence_bundle_format::schema::IfSome;
use evidence_bundle_format::{JobId, Manifest, lock};
use evidence_hash_chain::Digest;

use crate::draft::{Draft, EndDraft, StartDraft};
use crate::ending::Ended;
use crate::files::Timing;
use crate::keeper::Keeper;
use crate::log::Sent;
use crate::redacted::Label;
use crate::shared::random_id;
use crate::{BadLine, Error, Job, Recorded, Recorder, Sender, StoredSteps, history};

/// One script remembers the step ids of at most this many ended jobs.
const MAX_RECALLED_JOBS: usize = 256;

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

/// Takes the steps of any number of jobs, from any number of threads, through
/// [`play`](Self::play).
///
/// When it is dropped, the jobs of a [named](Sender::named) sender stay in the store for the next
/// intake to take up. The others are closed as interrupted.
pub struct Intake {
    pub(crate) recorder: Recorder,
    max_open_jobs: usize,
    slots: Mutex<HashMap<JobId, Arc<Mutex<Slot>>>>,
}

/// Each job has a slot. Whoever holds its lock may start, resume, add to or end that job.
#[derive(Default)]
struct Slot {
    open: Option<OpenJob>,
    /// The slot has been removed from `slots`, so whoever waited for its lock must look it up
    /// again.
    is_retired: bool,
}

struct OpenJob {
    job: Job,
    sender: Option<Arc<str>>,
    steps: HashSet<Digest>,
    last_step: Instant,
}

/// One script's or request's use of an intake.
pub(crate) struct Visit<'a> {
    intake: &'a Intake,
    sender: &'a Sender,
    ended: HashMap<JobId, StoredSteps>,
}

impl Intake {
    /// An intake that refuses to start a job while `max_open_jobs` are open.
    pub fn new(recorder: Recorder, max_open_jobs: usize) -> Self {
        Self { recorder, max_open_jobs, slots: Mutex::default() }
    }

    /// The recorder that it records with.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// How many jobs may be open at once.
    pub fn max_open_jobs(&self) -> usize {
        self.max_open_jobs
    }

    /// Takes up every job that a stopped server left open, so that it is closed if it stays silent.
    pub fn resume_jobs(&self) -> Result<(), Error> {
        for job in self.recorder.store().open_jobs()? {
            self.with_slot(job.id(), |open| self.resume(job.id(), open, None));
        }
        Ok(())
    }

    /// Closes as interrupted, and signs, the jobs that have had no step for this long.
    pub fn close_idle(&self, idle: Duration) -> Vec<Manifest> {
        let is_idle = |open: &OpenJob| open.last_step.elapsed() >= idle;
        let may_be_idle = |slot: &Mutex<Slot>| {
            slot.try_lock().is_ok_and(|slot| slot.open.as_ref().is_some_and(is_idle))
        };
        let ids = Vec::from_iter(
            lock(&self.slots)
                .iter()
                .filter(|(_, slot)| may_be_idle(slot))
                .map(|(id, _)| id.clone()),
        );
        let close = |id| {
            let interrupt =
                |open: OpenJob| open.job.interrupt("interrupted: its sender fell silent");
            let ended =
                self.with_slot(&id, |open| open.take_if(|open| is_idle(open)).map(interrupt))?;
            Some(*self.recorder.shared.report(ended)??.manifest)
        };
        ids.into_iter().filter_map(close).collect()
    }

    /// Closes as interrupted, and signs, an open job of this sender whose end will not come.
    pub fn interrupt(
        &self,
        sender: &Sender,
        id: &JobId,
        error: &'static str,
    ) -> Result<Option<Manifest>, Error> {
        Ok(self.visit(sender).interrupt(id, error)?.map(|ended| *ended.manifest))
    }

    pub(crate) fn visit<'a>(&'a self, sender: &'a Sender) -> Visit<'a> {
        Visit { intake: self, sender, ended: HashMap::new() }
    }

    fn with_slot<T>(&self, id: &JobId, work: impl FnOnce(&mut Option<OpenJob>) -> T) -> T {
        loop {
            let known = lock(&self.slots).get(id).cloned();
            let slot = known
                .unwrap_or_else(|| Arc::clone(lock(&self.slots).entry(id.clone()).or_default()));
            let mut slot = lock(&slot);
            if !slot.is_retired {
                let result = work(&mut slot.open);
                if slot.open.is_none() {
                    slot.is_retired = true;
                    lock(&self.slots).remove(id);
                }
                return result;
            }
        }
    }

    /// Resumes the job if a server left it open. With `only_of`, it must be that sender's job.
    fn resume(&self, id: &JobId, open: &mut Option<OpenJob>, only_of: Option<&str>) {
        let stored = self.recorder.store().job(id.clone());
        if open.is_some() || !stored.is_open() || !matches!(stored.first_job(), Ok(None)) {
            return;
        }
        let Some(sender) =
            history::sender(&stored).filter(|it| only_of.is_none_or(|name| **it == *name))
        else {
            return;
        };
        let resumed = self.recorder.resume(&stored);
        let resumed =
            resumed.map_err(|reason| Error::NotSealed { job: id.clone(), reason: reason.into() });
        *open = self.recorder.shared.report(resumed).flatten().map(|job| OpenJob {
            job,
            sender: Some((*sender).into()),
            steps: StoredSteps::of(&stored).0,
            last_step: Instant::now(),
        });
    }
}

impl Drop for Intake {
    fn drop(&mut self) {
        for slot in lock(&self.slots).values() {
            if let Some(OpenJob { job, sender: Some(_), .. }) = lock(slot).open.take() {
                job.suspend();
            }
        }
    }
}

impl Visit<'_> {
    /// Gives the job's id, and whether the job is new. It is not new if this start was sent before.
    pub(crate) fn start(
        &mut self,
        start: StartDraft,
        sent: Sent,
    ) -> Result<(JobId, bool), BadLine> {
        let (intake, sender) = (self.intake, self.sender);
        if !sender.may_start(&start.profile.session_key.text, &start.profile.agent.text) {
            return Err(BadLine::OtherSession);
        }
        let id = start.job_id.clone().map_or_else(random_id, Ok)?;
        intake.with_slot(&id.clone(), |open| {
            if self.has(&id, open, sent) {
                return Ok((id, false));
            }
            if open.is_none() && lock(&intake.slots).len() > intake.max_open_jobs {
                return Err(BadLine::TooManyJobs(intake.max_open_jobs));
            }
            // The name is not redacted: the host chose it, and a mask would hide who owns the job.
            let name = sender.name().map(Label::own);
            let identity = start.identity.sender(IfSome(name));
            let job = intake.recorder.begin(StartDraft {
                identity,
                job_id: Some(id.clone()),
                sent,
                ..start
            })?;
            let (sender, steps) = (sender.name.clone(), sent.step.into_iter().collect());
            *open = Some(OpenJob { job, sender, steps, last_step: Instant::now() });
            Ok((id, true))
        })
    }

    pub(crate) fn take(&mut self, id: &JobId, step: Step, sent: Sent) -> Result<Taken, BadLine> {
        let intake = self.intake;
        intake.with_slot(id, |slot| {
            if self.has(id, slot, sent) {
                return Ok(Taken::Again);
            }
            let not_open =
                || BadLine::NotOpen(intake.recorder.shared.drafter.label(id.as_str()).text);
            let open = self.own(slot).ok_or_else(not_open)?;
            open.last_step = Instant::now();
            let job = open.job.sent(sent);
            let stored_before = job.stored_steps();
            let recorded = match step {
                Step::Event(draft) => job.if_enabled(|| job.commit(draft)),
                Step::Snapshot(Snapshot { tool, call, paths, timing }) => {
                    let job = call.map_or_else(|| job.clone(), |call| job.for_call(&call));
                    job.read_files(&tool, &paths, &Keeper::of_all(), timing)
                }
                Step::End(end) => {
                    let open = slot.take().ok_or_else(not_open)?;
                    self.ended.remove(id);
                    return Ok(Taken::Ended(open.job.complete(EndDraft { sent, ..end })?));
                }
            };
            // A step can fail after its event was written, and is then not to be written again.
            open.steps.extend(sent.step.filter(|_| job.stored_steps() > stored_before));
            Ok(Taken::Recorded(recorded?))
        })
    }

    /// The open job, if it is this sender's. Another sender's job is treated as if it did not
    /// exist.
    fn own<'s>(&self, slot: &'s mut Option<OpenJob>) -> Option<&'s mut OpenJob> {
        slot.as_mut().filter(|open| open.sender == self.sender.name)
    }

    /// Whether the job has this step already. It first takes the job up, if it was left open.
    fn has(&mut self, id: &JobId, slot: &mut Option<OpenJob>, sent: Sent) -> bool {
        if let (None, Some(name)) = (&slot, self.sender.name()) {
            self.intake.resume(id, slot, Some(name));
        }
        let Some(step) = sent.step else { return false };
        if slot.is_some() {
            // A step that is sent again still shows that its sender is there.
            return self.own(slot).is_some_and(|open| {
                open.last_step = Instant::now();
                open.steps.contains(&step)
            });
        }
        if self.ended.len() == MAX_RECALLED_JOBS && !self.ended.contains_key(id) {
            self.ended.clear();
        }
        let (stored, sender) = (self.intake.recorder.store().job(id.clone()), self.sender.name());
        let read = || match history::sender(&stored).as_deref() == sender {
            true => StoredSteps::of(&stored),
            false => StoredSteps::default(),
        };
        stored.exists() && self.ended.entry(id.clone()).or_insert_with(read).0.contains(&step)
    }

    /// Admits, in an open job, that this many lines which may have been its own were refused.
    pub(crate) fn count_bad_lines(&self, id: &JobId, count: u64) {
        self.intake.with_slot(id, |slot| match self.own(slot) {
            _ if count == 0 => {}
            // A count that waits in memory for the job's end would not outlive a restart.
            Some(OpenJob { job, sender: Some(_), .. }) => {
                drop(job.gap(Some(count), "the server refused them"))
            }
            Some(open) => {
                open.job.state().iter_mut().for_each(|state| state.tally.gaps.bad_lines += count)
            }
            None => {}
        });
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.intake.recorder.settings().enabled
    }

    pub(crate) fn is_open(&self, id: &JobId) -> bool {
        self.intake.with_slot(id, |slot| self.own(slot).is_some())
    }

    pub(crate) fn interrupt(
        &self,
        id: &JobId,
        error: &'static str,
    ) -> Result<Option<Ended>, Error> {
        self.intake.with_slot(id, |slot| {
            let open = slot.take_if(|open| open.sender == self.sender.name);
            open.map_or(Ok(None), |open| open.job.interrupt(error))
        })
    }
}
