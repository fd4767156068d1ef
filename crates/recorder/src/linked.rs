//! The logs of one run. When a log reaches a cap, a linked job takes the later events.
//!
//! The first job stays open until the run ends, so that its `job.end` has the run's status and
//! totals, and signs the root of every linked job.

use evidence_bundle_format::JobId;
use evidence_bundle_format::schema::{IfSome, build};

use evidence_hash_chain::Digest;

use crate::log::{LogWriter, Sent};
use crate::memory::Memory;
use crate::redacted::Label;
use crate::shared::{Shared, random_id};
use crate::{Error, Room};

/// The status of a linked job that has reached a cap in its turn.
const CONTINUED: &str = "continued";

/// How the end of a run names one of its linked jobs.
pub(crate) fn entry(id: JobId, root: Option<Digest>) -> build::LinkedJob {
    build::LinkedJob::default().job_id(id).root(root)
}

pub(crate) struct Logs {
    pub(crate) first: LogWriter,
    newest: Option<LogWriter>,
    /// A linked job that has begun, but is not named in the previous log because that write failed.
    unnamed: Option<LogWriter>,
    /// The linked jobs that have ended.
    ended: Vec<(JobId, build::LinkedJob)>,
    /// What each linked job's `job.start` repeats from the first.
    identity: build::JobStart,
}

impl Logs {
    pub(crate) fn new(first: LogWriter, identity: build::JobStart) -> Self {
        Self { first, newest: None, unnamed: None, ended: Vec::new(), identity }
    }

    /// Adds the next linked job: an open one, or one that has ended with this root.
    pub(crate) fn add(&mut self, id: JobId, open: Option<LogWriter>, root: Option<Digest>) {
        match open {
            Some(log) => self.newest = Some(log),
            None => self.ended.push((id.clone(), entry(id, root))),
        }
    }

    pub(crate) fn current(&mut self) -> &mut LogWriter {
        self.newest.as_mut().unwrap_or(&mut self.first)
    }

    /// Whether the run has used up its last linked job.
    pub(crate) fn is_full(&mut self, shared: &Shared) -> bool {
        !self.may_link(shared) && self.cap_reached(shared).is_some()
    }

    fn cap_reached(&mut self, shared: &Shared) -> Option<&'static str> {
        match self.current().room(&shared.drafter.settings) {
            Room { events: 0, .. } => Some("max_events"),
            Room { bytes: 0, .. } => Some("max_bytes"),
            _ => None,
        }
    }

    fn may_link(&self, shared: &Shared) -> bool {
        let settings = &shared.drafter.settings;
        let linked = self.ended.len() + usize::from(self.newest.is_some());
        // A linked job needs room for its start and for one step.
        linked < settings.max_linked_jobs && settings.max_events > 1
    }

    /// The log for the next event, or `None` if the run is full. A failure can be tried again.
    pub(crate) fn with_room(
        &mut self,
        shared: &Shared,
        memory: &Memory,
    ) -> Result<Option<&mut LogWriter>, Error> {
        let Some(reason) = self.cap_reached(shared) else { return Ok(Some(self.current())) };
        if self.current().progress.facts.gaps.is_truncated() {
            return Ok(None);
        }
        // The linked job comes first, so that no log names a job that was never made.
        if self.unnamed.is_none() && self.may_link(shared) {
            let start = self.identity.clone().first_job_id(self.first.id().clone());
            let start =
                start.parent_job_id(self.current().id().clone()).started_at(self.first.now());
            self.unnamed =
                Some(LogWriter::begin(shared, random_id()?, start, Sent::default(), memory)?);
        }
        let next = self.unnamed.as_ref().map(|log| log.id().clone());
        let full = self.current();
        let cap = build::Truncated::default().reason(reason).events(full.progress.facts.count);
        full.append(cap.bytes(full.progress.bytes.size()).continued_in(IfSome(next)).into())?;

        let Some(next) = self.unnamed.take() else { return Ok(None) };
        if let Some(full) = self.newest.replace(next) {
            self.end(shared, full, Some(Label::own(CONTINUED)));
        }
        Ok(Some(self.current()))
    }

    /// Ends the open linked jobs with the run's `status`, or without one as interrupted. Gives the
    /// ids of all, and their list for the first job's end.
    pub(crate) fn end_linked(
        &mut self,
        shared: &Shared,
        status: Option<&Label>,
    ) -> (Vec<JobId>, Vec<build::LinkedJob>) {
        self.newest.take().into_iter().for_each(|log| self.end(shared, log, status.cloned()));
        let linked = std::mem::take(&mut self.ended).into_iter().unzip();
        self.unnamed.take().into_iter().for_each(|log| self.end(shared, log, status.cloned()));
        linked
    }

    /// A log that cannot be ended is sealed later, and the run goes on.
    fn end(&mut self, shared: &Shared, mut log: LogWriter, status: Option<Label>) {
        let (id, end) = (log.id().clone(), build::JobEnd::default());
        let written = match status {
            Some(status) => log.append(end.status(status).ended_at(log.now()).into()).map(drop),
            None => log.interrupt("interrupted: its run did not finish", end),
        };
        // A log that has its end keeps this root, even if it is signed only later.
        let root = written.is_ok().then(|| log.progress.facts.root());
        shared.report(written.and_then(|()| log.sign(shared)));
        self.add(id, None, root);
    }
}
