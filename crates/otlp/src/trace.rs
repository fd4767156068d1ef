//! One trace whose runs have not all been recorded.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use evidence_recorder::{Intake, Manifest, ScriptEvent, Sender};

use crate::Error;
use crate::earlier::{END_WITH_ROOT, Earlier};
use crate::note::{Note, Parent, SpanId};
use crate::reader::{Reader, span_id};
use crate::runs::runs;
use crate::spool::{Header, Spool};
use crate::steps::{Script, scripts};
use crate::wire::{KeyValue, Span};

/// How long a trace whose root has come waits for spans that seem to be missing. Exporters send a
/// batch every five seconds.
const GRACE: Duration = Duration::from_secs(6);
/// A trace that grows beyond this is recorded as far as it has come.
const MAX_SPANS: usize = 200_000;

pub(crate) struct Trace {
    header: Header,
    sender: Sender,
    reader: Reader,
    notes: Vec<Note>,
    seen: HashSet<SpanId>,
    /// Made when a span of an agent's work first has to wait for its run's end.
    pub(crate) spool: Option<Spool>,
    /// How many of the notes are in it.
    spooled: usize,
    last_span: Instant,
    /// Whether its root has come, here or to an earlier job.
    has_root: bool,
    pub(crate) earlier: Earlier,
}

impl Trace {
    pub(crate) fn new(intake: &Intake, sender: Sender, header: Header, earlier: Earlier) -> Self {
        Self {
            earlier,
            header,
            sender: sender.with_staged_steps(),
            reader: Reader::new(intake.recorder().stage()),
            notes: Vec::new(),
            seen: HashSet::new(),
            spool: None,
            spooled: 0,
            last_span: Instant::now(),
            has_root: false,
        }
    }

    /// Takes over what an earlier process had of it.
    pub(crate) fn restore(
        &mut self,
        intake: &Intake,
        spool: Spool,
        notes: Vec<Note>,
    ) -> Result<(), Error> {
        notes.into_iter().for_each(|note| self.keep(note));
        match self.spool {
            Some(_) => self.store(intake).and_then(|()| Ok(spool.remove()?)),
            None => {
                (self.spool, self.spooled) = (Some(spool), self.notes.len());
                Ok(())
            }
        }
    }

    fn keep(&mut self, note: Note) {
        self.has_root |= note.parent == Parent::None;
        if self.seen.insert(note.id) {
            self.notes.push(note);
        }
    }

    /// Stores the spans, as jobs if they end a run.
    pub(crate) fn add(
        &mut self,
        intake: &Intake,
        spans: &[(&[KeyValue], &Span)],
        signed: &dyn Fn(&Manifest),
    ) -> Result<(), Error> {
        self.last_span = Instant::now();
        for (resource, span) in spans {
            if span_id(&span.span_id).is_some_and(|id| !self.seen.contains(&id)) {
                let note = self.reader.note(resource, span)?;
                self.keep(note);
            }
        }
        let ends_subtree = spans.iter().any(|(_, span)| span.has_remote_parent());
        let recorded = if self.notes.len() > MAX_SPANS {
            self.close(intake, signed)
        } else if self.has_root {
            self.record(intake, None, false, signed)
        } else if ends_subtree {
            self.record(intake, Some(self.below_remote_parents()), false, signed)
        } else {
            Ok(())
        };
        self.store(intake).and(recorded)
    }

    /// Records all that has come, and admits what has not.
    pub(crate) fn close(
        &mut self,
        intake: &Intake,
        signed: &dyn Fn(&Manifest),
    ) -> Result<(), Error> {
        self.last_span = Instant::now();
        self.record(intake, None, true, signed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    pub(crate) fn is_due(&self, idle: Duration) -> bool {
        self.last_span.elapsed() >= if self.has_root { GRACE.min(idle) } else { idle }
    }

    fn store(&mut self, intake: &Intake) -> Result<(), Error> {
        let store = intake.recorder().store();
        if self.spool.is_none() && self.notes[self.spooled..].iter().any(Note::is_of_agent) {
            self.earlier.catch_up(store);
            self.has_root |= self.earlier.has_signed(END_WITH_ROOT);
            self.spool = Some(Spool::create(store, &self.header)?);
        }
        if let Some(spool) = &self.spool {
            spool.append(store, &self.notes[self.spooled..])?;
            if intake.recorder().settings().sync_every_event {
                spool.sync(store)?;
            }
            self.spooled = self.notes.len();
        }
        Ok(())
    }

    /// The spans whose part of the trace has ended, though the rest may go on in another process.
    fn below_remote_parents(&self) -> HashSet<SpanId> {
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for note in &self.notes {
            let parent = if let Parent::Span(parent) = note.parent { Some(parent) } else { None };
            children.entry(parent).or_default().push(note.id);
        }
        let (mut found, mut unvisited) =
            (HashSet::new(), children.remove(&None).unwrap_or_default());
        while let Some(id) = unvisited.pop() {
            found.insert(id);
            unvisited.extend(children.remove(&Some(id)).unwrap_or_default());
        }
        found
    }

    /// Records `only` these spans, or all. Unless this `is_last`, it records nothing while spans
    /// seem to be missing.
    fn record(
        &mut self,
        intake: &Intake,
        only: Option<HashSet<SpanId>>,
        is_last: bool,
        signed: &dyn Fn(&Manifest),
    ) -> Result<(), Error> {
        let is_taken = |note: &Note| only.as_ref().is_none_or(|only| only.contains(&note.id));
        let runs = runs(&Vec::from_iter(self.notes.iter().filter(|note| is_taken(note))));
        if !is_last && runs.iter().any(|run| run.lacks().is_some()) {
            // Nothing else is waiting in a trace whose only root is a remote one.
            self.has_root |= self.notes.iter().all(is_taken);
            return Ok(());
        }
        let recorded = if runs.is_empty() {
            Ok(())
        } else {
            self.earlier.catch_up(intake.recorder().store());
            let scripts = scripts(&runs, &self.header.trace_id, self.has_root, &mut self.earlier);
            scripts.map_err(Error::from).and_then(|scripts| self.play(intake, scripts, signed))
        };
        if recorded.as_ref().is_err_and(Error::may_pass) {
            return recorded;
        }
        self.notes.retain(|note| !is_taken(note));
        // The rest is spooled again. A reader skips what is there twice, or has been recorded.
        (self.seen, self.spooled) = (self.notes.iter().map(|note| note.id).collect(), 0);
        self.spool.take_if(|_| self.notes.is_empty()).map_or(Ok(()), Spool::remove)?;
        recorded
    }

    fn play(
        &self,
        intake: &Intake,
        scripts: Vec<Script>,
        signed: &dyn Fn(&Manifest),
    ) -> Result<(), Error> {
        for Script { job, lines, is_interrupted } in scripts {
            // One line at a time, so that no job is ended after a step of it has failed.
            for line in lines.split_inclusive(|byte| *byte == b'\n') {
                let mut refusal = None;
                intake.play(&self.sender, line, |event| match event {
                    ScriptEvent::Finished(manifest) => signed(&manifest),
                    ScriptEvent::BadLine(_, problem) => refusal = Some(problem),
                    _ => {}
                });
                refusal.map_or(Ok(()), Err)?;
            }
            if is_interrupted {
                intake
                    .interrupt(&self.sender, &job, "interrupted: the trace has no end")?
                    .iter()
                    .for_each(signed);
            }
        }
        Ok(())
    }
}
