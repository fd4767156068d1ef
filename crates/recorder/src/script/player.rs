//! Gives a script's steps to an intake, and finds the job of each step that names none.

use std::collections::{HashMap, HashSet};

use evidence_bundle_format::JobId;

use super::line::{Action, Line, Remark};
use super::{BadLine, ScriptEvent, Sender};
use crate::draft::{Draft, StartDraft};
use crate::ending::Ended;
use crate::files::Timing;
use crate::intake::{Intake, Step, Taken};
use crate::log::Sent;
use crate::{Recorded, Recorder};

/// When a job started.
#[derive(Clone, Copy)]
struct Opened {
    line: u64,
    stray_lines: u64,
}

pub(super) struct Player<F> {
    intake: Intake,
    sender: Sender,
    open: HashMap<JobId, Opened>,
    /// The job of the last `job.start`.
    newest: Option<JobId>,
    /// The open job to which the script gave no id.
    nameless: Option<JobId>,
    /// Whether steps name their jobs, so that they may come in any order.
    is_interleaved: bool,
    /// Whether the job that the steps without an id are for could not be started.
    lacks_nameless: bool,
    /// The refused lines that could have been any open job's.
    stray_lines: u64,
    remarks: HashSet<Remark>,
    observe: F,
    line: u64,
}

impl<F: FnMut(ScriptEvent)> Player<F> {
    pub(super) fn new(recorder: Recorder, sender: Sender, observe: F) -> Self {
        Self {
            intake: Intake::new(recorder),
            sender,
            open: HashMap::new(),
            newest: None,
            nameless: None,
            is_interleaved: false,
            lacks_nameless: false,
            stray_lines: 0,
            remarks: HashSet::new(),
            observe,
            line: 0,
        }
    }

    /// Takes lines that arrived together.
    pub(super) fn play(&mut self, mut lines: Vec<Line>) {
        if self.sender == Sender::Waits {
            trust_awaited_snapshots(&mut lines);
        }
        lines.into_iter().for_each(|line| self.play_line(line));
    }

    fn play_line(&mut self, Line { action, job, sent, mistyped, remarks }: Line) {
        self.line += 1;
        match action {
            Action::Blank => return,
            Action::Unreadable(problem) => self.refuse_stray(problem),
            Action::Start(start) => self.start(start, job, sent, mistyped),
            Action::Step(step) => match self.job_of(job) {
                Ok(job) => self.take(&job, step, sent, mistyped),
                Err(problem) => self.refuse_stray(step.err().unwrap_or(problem)),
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
            _ if self.lacks_nameless => Err(BadLine::NoJob),
            (false, _) => self.newest.clone().ok_or(BadLine::NoJob),
            (true, 0 | 1) => self.open.keys().next().cloned().ok_or(BadLine::NoJob),
            // Its steps cannot name it, so those that name none are its own.
            (true, _) => self.nameless.clone().ok_or(BadLine::WhichJob),
        };
        named.map_or_else(unnamed, Ok)
    }

    fn start(
        &mut self,
        start: Result<Box<StartDraft>, BadLine>,
        named: Option<JobId>,
        sent: Sent,
        mistyped: Option<BadLine>,
    ) {
        if let Some(unreachable) = self.nameless.take_if(|_| named.is_none()) {
            self.close_unfinished(&unreachable);
        }
        // Even after a bad start, the steps that follow are not the earlier job's.
        self.newest = None;
        self.lacks_nameless &= named.is_some() && self.is_interleaved;
        match start.and_then(|start| Ok(self.intake.start(*start, sent)?)) {
            Ok(None) => self.newest = named,
            Ok(Some(id)) => {
                self.open
                    .insert(id.clone(), Opened { line: self.line, stray_lines: self.stray_lines });
                mistyped.into_iter().for_each(|problem| self.refuse(&id, problem));
                if named.is_none() {
                    self.nameless = Some(id.clone());
                }
                self.newest = Some(id);
            }
            Err(problem) => {
                // A second start of an open job may be another run, whose steps would mix with it.
                named.iter().for_each(|id| self.intake.count_bad_lines(id, 1));
                self.lacks_nameless |= named.is_none();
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
        mistyped.into_iter().for_each(|problem| self.refuse(id, problem));
        if matches!(step, Ok(Step::End(_))) {
            self.count_stray_lines(id);
        }
        match step.and_then(|step| self.intake.take(id, step, sent)) {
            Ok(Taken::Recorded(Recorded::Stored(_)) | Taken::Again) => return,
            Ok(Taken::Recorded(other)) => (self.observe)(ScriptEvent::LeftOut(self.line, other)),
            Ok(Taken::Ended(ended)) => self.tell_end(ended),
            Err(problem) => self.refuse(id, problem),
        }
        if !self.intake.is_open(id) && self.open.remove(id).is_some() {
            self.newest.take_if(|newest| newest == id);
            self.nameless.take_if(|nameless| nameless == id);
            self.is_interleaved &= !self.open.is_empty();
        }
    }

    fn refuse(&mut self, id: &JobId, problem: BadLine) {
        // A failure to write has been counted already, as a lost event.
        self.intake.count_bad_lines(id, u64::from(!matches!(problem, BadLine::Failed(_))));
        (self.observe)(ScriptEvent::BadLine(self.line, problem));
    }

    fn refuse_stray(&mut self, problem: BadLine) {
        self.stray_lines += 1;
        (self.observe)(ScriptEvent::BadLine(self.line, problem));
    }

    fn count_stray_lines(&mut self, id: &JobId) {
        if let Some(opened) = self.open.get_mut(id) {
            let counted = std::mem::replace(&mut opened.stray_lines, self.stray_lines);
            self.intake.count_bad_lines(id, self.stray_lines - counted);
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
        self.count_stray_lines(id);
        self.open.remove(id);
        (self.observe)(ScriptEvent::Unfinished);
        match self.intake.interrupt(id, "interrupted: the script ended without job.end") {
            Ok(ended) => self.tell_end(ended),
            Err(error) => (self.observe)(ScriptEvent::BadLine(self.line, error.into())),
        }
    }

    /// Closes the jobs that are still open, in the order in which they started.
    pub(super) fn finish(mut self) {
        let mut open =
            Vec::from_iter(self.open.iter().map(|(id, opened)| (opened.line, id.clone())));
        open.sort();
        open.iter().for_each(|(_, id)| self.close_unfinished(id));
    }
}

/// A sender that was asked to wait has not, if its tool's result or its job's end is here already.
fn trust_awaited_snapshots(lines: &mut [Line]) {
    let mut later = HashSet::new();
    for Line { action, job, .. } in lines.iter_mut().rev() {
        match action {
            Action::Step(Ok(Step::End(_))) => _ = later.insert((job.clone(), None)),
            Action::Step(Ok(Step::Event(Draft::Result(_, call, _)))) => {
                later.insert((job.clone(), Some(call.tool.to_ascii_lowercase())));
            }
            Action::Step(Ok(Step::Snapshot(snapshot))) => {
                let tools = [None, Some(snapshot.tool.to_ascii_lowercase())];
                if !tools.into_iter().any(|tool| later.contains(&(job.clone(), tool))) {
                    snapshot.timing = Timing::BeforeEdit;
                }
            }
            _ => {}
        }
    }
}
