//! Job scripts: JSON lines with one step each, by which a program in any language records.

mod bad_line;
mod fields;
mod lines;
mod step;

use std::collections::HashSet;
use std::io::Read;

use evidence_bundle_format::{Manifest, Timestamp};
use evidence_canonical_json::Parser;

pub use self::bad_line::BadLine;
use self::lines::for_each_line;
use self::step::{Line, Step};
use crate::{Error, Job, Recorder};

/// What [`Recorder::record_script`] tells its caller as it goes. Lines count from 1.
#[derive(Debug)]
pub enum ScriptEvent {
    /// A job has ended and been signed.
    Finished(Box<Manifest>),
    /// The open job had no `job.end`, so it is about to be closed as interrupted.
    Unfinished,
    /// A line could not be recorded. The open job counts it, and recording goes on.
    BadLine(u64, BadLine),
    /// The step on this line was recorded without this field, which its type does not have. It is
    /// told once for each name.
    UnknownField(u64, String),
    /// This line has been dealt with. If it was a snapshot, its files have been read.
    Done(u64),
}

impl Recorder {
    /// Records each step of a job script as it arrives. A script may hold any number of jobs.
    ///
    /// CRLF, a byte-order mark and blank lines are ordinary input. A long script is redacted on
    /// several threads. An error means that the script itself could not be read.
    pub fn record_script(
        &self,
        script: impl Read + Send,
        observe: impl FnMut(ScriptEvent) + Send,
    ) -> Result<(), Error> {
        let mut player =
            Player { recorder: self, job: None, unknown_fields: HashSet::new(), observe, line: 0 };
        let drafter = &self.shared.drafter;
        let read = for_each_line(
            evidence_store::decoded(script),
            |parser: &mut Parser, line| Line::read(drafter, parser, line),
            |line| player.play(line),
        );
        player.close_unfinished();
        Ok(read?)
    }
}

struct Player<'a, F> {
    recorder: &'a Recorder,
    job: Option<Job>,
    unknown_fields: HashSet<String>,
    observe: F,
    line: u64,
}

impl<F: FnMut(ScriptEvent)> Player<'_, F> {
    fn play(&mut self, Line { step, at, mistyped, unknown_fields }: Line) {
        self.line += 1;
        let is_blank = matches!(step, Ok(Step::Blank));
        // A flaw is counted in the step's own job: after a start, and otherwise before an end.
        let (before, after) =
            if matches!(step, Ok(Step::Start(_))) { (None, mistyped) } else { (mistyped, None) };
        before.into_iter().for_each(|problem| self.complain(problem));
        let failure = step.and_then(|step| self.take(step, at)).err();
        failure.or(after).into_iter().for_each(|problem| self.complain(problem));
        for name in unknown_fields {
            if self.unknown_fields.insert(name.clone()) {
                (self.observe)(ScriptEvent::UnknownField(self.line, name));
            }
        }
        if !is_blank {
            (self.observe)(ScriptEvent::Done(self.line));
        }
    }

    fn complain(&mut self, problem: BadLine) {
        // A failure to write has been counted already, as a lost event.
        if let Some(job) = self.job.as_ref().filter(|_| !matches!(problem, BadLine::Failed(_))) {
            job.state().iter_mut().for_each(|state| state.tally.gaps.bad_lines += 1);
        }
        (self.observe)(ScriptEvent::BadLine(self.line, problem));
    }

    fn take(&mut self, step: Step, at: Option<Timestamp>) -> Result<(), BadLine> {
        match step {
            Step::Blank => {}
            Step::Start(start) => {
                // Even after a bad start, the steps that follow are not the earlier job's.
                self.close_unfinished();
                self.job = Some(self.recorder.begin(*start?)?);
            }
            Step::End(end) => {
                let job = self.job.take().ok_or(BadLine::NoJob)?;
                let manifest = job.complete(end)?;
                self.finished(manifest);
            }
            Step::Event(draft) => self.record(|job| job.at(at).commit(draft))?,
            Step::Snapshot(tool, paths) => self.record(|job| job.at(at).snapshot(&tool, &paths))?,
        }
        Ok(())
    }

    fn record(
        &self,
        record: impl FnOnce(&Job) -> Result<crate::Recorded, Error>,
    ) -> Result<(), BadLine> {
        let job = self.job.as_ref().ok_or(BadLine::NoJob)?;
        Ok(job.if_enabled(|| record(job)).map(drop)?)
    }

    fn finished(&mut self, manifest: Option<Manifest>) {
        if let Some(manifest) = manifest {
            (self.observe)(ScriptEvent::Finished(manifest.into()));
        }
    }

    fn close_unfinished(&mut self) {
        let Some(job) = self.job.take() else { return };
        (self.observe)(ScriptEvent::Unfinished);
        match job.interrupt("interrupted: the script ended without job.end") {
            Ok(manifest) => self.finished(manifest),
            Err(error) => (self.observe)(ScriptEvent::BadLine(self.line, error.into())),
        }
    }
}
