//! Gives a script's steps to an intake, and finds the job of each step that names none.

use std::collections::{HashMap, HashSet};

use evidence_bundle_format::JobId;

use super::line::{Action, Line};
use super::step::Remark;
use super::{BadLine, ScriptEvent};
use crate::Recorded;
use crate::draft::StartDraft;
use crate::ending::Ended;
use crate::intake::{Step, Taken, Visit};
use crate::log::Sent;

/// An open job that the script has started or named.
struct OpenJob {
    line: u64,
    /// The number of stray lines from before it started, or that it has admitted already.
    earlier_stray_lines: u64,
    bad_lines: u64,
}

pub(super) struct Player<'a, F> {
    intake: Visit<'a>,
    open: HashMap<JobId, OpenJob>,
    /// The job of the last `job.start`.
    newest: Option<JobId>,
    /// The open job to which the script gave no id.
    nameless: Option<JobId>,
    /// Whether the job that the steps without an id are for could not be started.
    nameless_start_failed: bool,
    /// Whether steps name their jobs, so that they may come in any order.
    is_interleaved: bool,
    /// Whether the jobs outlive the script, which is then one request of many.
    jobs_stay_open: bool,
    /// The refused lines that could have been any open job's.
    stray_lines: u64,
    remarks: HashSet<Remark>,
    observe: F,
    line: u64,
}

impl<'a, F: FnMut(ScriptEvent)> Player<'a, F> {
    pub(super) fn new(intake: Visit<'a>, observe: F) -> Self {
        Self {
            intake,
            open: HashMap::new(),
            newest: None,
            nameless: None,
            nameless_start_failed: false,
            is_interleaved: false,
            jobs_stay_open: false,
            stray_lines: 0,
            remarks: HashSet::new(),
            observe,
            line: 0,
        }
    }

    pub(super) fn leaving_jobs_open(self) -> Self {
        Self { jobs_stay_open: true, ..self }
    }

    pub(super) fn play(&mut self, Line { action, job, sent, mistyped, remarks }: Line) {
        self.line += 1;
        match action {
            Action::Blank => return,
            Action::Unreadable(problem) => self.refuse(None, problem),
            Action::Start(start) => self.start(start, job, sent, mistyped),
            Action::Step(step) => match self.job_of(job) {
                Ok(job) => self.take(&job, step, sent, mistyped),
                Err(problem) => self.refuse(None, step.err().unwrap_or(problem)),
            },
        }
        for remark in remarks {
            if self.remarks.insert(remark.clone()) {
                (self.observe)(match remark {
                    Remark::Field(name) => ScriptEvent::UnknownField(self.line, name),
                    Remark::Decision(word) => ScriptEvent::UnknownDecision(self.line, word),
                });
            }
        }
        (self.observe)(ScriptEvent::Done(self.line));
    }

    fn job_of(&mut self, named: Option<JobId>) -> Result<JobId, BadLine> {
        self.is_interleaved |= named.is_some();
        let unnamed = || match (self.is_interleaved, self.open.len()) {
            _ if self.nameless_start_failed => Err(BadLine::NoJob),
            (false, _) if self.jobs_stay_open => self.newest.clone().ok_or(BadLine::WhichJob),
            (false, _) => self.newest.clone().ok_or(BadLine::NoJob),
            (true, 0 | 1) if !self.jobs_stay_open => {
                self.open.keys().next().cloned().ok_or(BadLine::NoJob)
            }
            // A job that was started without an id gets the steps that name no job.
            (true, _) => self.nameless.clone().ok_or(BadLine::WhichJob),
        };
        named.map_or_else(unnamed, Ok)
    }

    fn note_open(&mut self, id: &JobId, earlier_stray_lines: u64) {
        if !self.open.contains_key(id) {
            self.open
                .insert(id.clone(), OpenJob { line: self.line, earlier_stray_lines, bad_lines: 0 });
        }
    }

    fn start(
        &mut self,
        start: Result<Box<StartDraft>, BadLine>,
        named: Option<JobId>,
        sent: Sent,
        mistyped: Option<BadLine>,
    ) {
        if let Some(unreachable) =
            self.nameless.take_if(|_| named.is_none()).filter(|_| !self.jobs_stay_open)
        {
            self.close_unfinished(&unreachable);
        }
        // Even after a bad start, the steps that follow are not the earlier job's.
        self.newest = None;
        self.nameless_start_failed &= named.is_some() && self.is_interleaved;
        match start.and_then(|start| self.intake.start(*start, sent)) {
            Ok((id, is_new)) => {
                (self.observe)(ScriptEvent::Started(id.clone()));
                if !self.intake.is_enabled() {
                    (self.observe)(ScriptEvent::LeftOut(self.line, Recorded::Disabled));
                }
                if is_new {
                    self.note_open(&id, self.stray_lines);
                    mistyped.into_iter().for_each(|problem| self.refuse(Some(&id), problem));
                } else {
                    (self.observe)(ScriptEvent::Again);
                }
                self.nameless = named.map_or(Some(id.clone()), |_| self.nameless.take());
                self.newest = Some(id);
            }
            Err(problem) => {
                // A second start of an open job may be another run, whose steps would mix with it.
                named.iter().for_each(|id| self.intake.count_bad_lines(id, 1));
                self.nameless_start_failed |= named.is_none();
                (self.observe)(ScriptEvent::BadLine(self.line, problem));
            }
        }
    }

    fn take(
        &mut self,
        id: &JobId,
        step: Result<Step, BadLine>,
        sent: Sent,
        mistyped: Option<BadLine>,
    ) {
        self.note_open(id, 0);
        mistyped.into_iter().for_each(|problem| self.refuse(Some(id), problem));
        if matches!(step, Ok(Step::End(_))) {
            self.admit_bad_lines_of(id);
        }
        match step.and_then(|step| self.intake.take(id, step, sent)) {
            Ok(Taken::Recorded(Recorded::Stored(_))) => return,
            Ok(Taken::Recorded(other)) => (self.observe)(ScriptEvent::LeftOut(self.line, other)),
            Ok(Taken::Again) => (self.observe)(ScriptEvent::Again),
            Ok(Taken::Ended(None)) => {
                (self.observe)(ScriptEvent::LeftOut(self.line, Recorded::Disabled))
            }
            Ok(Taken::Ended(ended)) => self.tell_end(ended),
            Err(problem) => self.refuse(Some(id), problem),
        }
        if !self.intake.is_open(id) {
            self.open.remove(id);
            self.nameless.take_if(|nameless| nameless == id);
            // If the steps have ids, the job stays the newest, so that the rest of a resent script
            // is recognised.
            self.newest.take_if(|newest| newest == id && sent.step.is_none());
            self.is_interleaved &= !self.open.is_empty();
        }
    }

    /// Counts and reports a refused line. If its job is not known, it counts against every open
    /// job.
    fn refuse(&mut self, job: Option<&JobId>, problem: BadLine) {
        let count = job.map_or(Some(&mut self.stray_lines), |id| {
            self.open.get_mut(id).map(|open| &mut open.bad_lines)
        });
        // A failure to write has been counted already, as a lost event.
        count
            .into_iter()
            .for_each(|count| *count += u64::from(!matches!(problem, BadLine::Failed(_))));
        (self.observe)(ScriptEvent::BadLine(self.line, problem));
    }

    fn admit_bad_lines_of(&mut self, id: &JobId) {
        if let Some(open) = self.open.get_mut(id) {
            let stray = self.stray_lines
                - std::mem::replace(&mut open.earlier_stray_lines, self.stray_lines);
            self.intake.count_bad_lines(id, stray + std::mem::take(&mut open.bad_lines));
        }
    }

    fn tell_end(&mut self, ended: Option<Ended>) {
        let Some(Ended { manifest, linked, dropped }) = ended else { return };
        if manifest.events.truncated {
            (self.observe)(ScriptEvent::Capped { linked, dropped });
        }
        (self.observe)(ScriptEvent::Finished(manifest));
    }

    fn close_unfinished(&mut self, id: &JobId) {
        self.admit_bad_lines_of(id);
        self.open.remove(id);
        (self.observe)(ScriptEvent::Unfinished);
        match self.intake.interrupt(id, "interrupted: the script ended without job.end") {
            Ok(ended) => self.tell_end(ended),
            Err(error) => (self.observe)(ScriptEvent::BadLine(self.line, error.into())),
        }
    }

    /// In the order in which they started.
    fn open_jobs(&self) -> Vec<JobId> {
        let mut open = Vec::from_iter(self.open.iter().map(|(id, open)| (open.line, id.clone())));
        open.sort();
        open.into_iter().map(|(_, id)| id).collect()
    }

    pub(super) fn admit_bad_lines(mut self) {
        self.open_jobs().iter().for_each(|id| self.admit_bad_lines_of(id));
    }

    pub(super) fn close_jobs(mut self) {
        self.open_jobs().iter().for_each(|id| self.close_unfinished(id));
    }
}
