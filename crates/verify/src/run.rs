//! A run that went on in linked jobs, read as one sequence of events.
//!
//! The first job's log ends with `truncated` and then the end of the whole run. The linked jobs'
//! events belong between those two, so that end is held back until they have been read.

use std::collections::HashSet;

use evidence_bundle_format::{Body, Event, EventKind, FromJson, Gaps, JobFacts, JobId, schema};
use evidence_canonical_json::{Document, Text};

use crate::finding::Report;
use crate::{Defect, Note};

pub(crate) type Visitor<'a> = dyn FnMut(&Event<'_>) + 'a;

/// What was read of a run beyond its first job's log.
#[derive(Debug, Clone)]
pub(crate) struct Linked {
    pub(crate) jobs: Vec<JobId>,
    /// The gaps of the whole run.
    pub(crate) gaps: Gaps,
}

pub(crate) struct Run<'a, 'v> {
    visit: &'a mut Visitor<'v>,
    follows_links: bool,
    /// The facts of the first job, as far as its `truncated`.
    first: JobFacts,
    first_id: String,
    end: Option<Document<'static>>,
}

impl<'a, 'v> Run<'a, 'v> {
    pub(crate) fn new(follows_links: bool, visit: &'a mut Visitor<'v>) -> Self {
        Self {
            visit,
            follows_links,
            first: JobFacts::default(),
            first_id: String::new(),
            end: None,
        }
    }

    fn goes_on(&self) -> bool {
        self.follows_links && self.first.continued_in.is_some() && self.first.first_job_id.is_none()
    }

    /// Takes the next event of the first job.
    pub(crate) fn observe(&mut self, event: &Event<'_>) {
        match event.kind {
            EventKind::JobEnd if self.goes_on() && self.end.is_none() => {
                self.end = Document::parse(event.line.source().to_owned()).ok();
                if self.end.is_some() {
                    return;
                }
            }
            EventKind::JobStart if self.first.count == 0 => {
                self.first_id = event.job_id.to_string();
                self.first.observe(event);
            }
            EventKind::Truncated => self.first.observe(event),
            _ => {}
        }
        (self.visit)(event);
    }

    /// Reads the linked jobs, and then hands on the run's end. `read` checks one job's own log and
    /// gives its facts, or `None` if that log is not at hand. `own` are the first job's gaps.
    pub(crate) fn finish(
        self,
        own: Gaps,
        report: &mut Report,
        mut read: impl FnMut(&JobId, &mut Report, &mut Visitor<'_>) -> Option<JobFacts>,
    ) -> Option<Linked> {
        let goes_on = self.goes_on();
        let Self { visit, first, first_id, end, .. } = self;
        let end = end.as_ref().and_then(|line| Event::read(line.root()).ok());
        let signed = end.iter().filter_map(|end| schema::JobEnd::from_json(end.data));
        let mut signed = signed.flat_map(schema::JobEnd::linked);

        let (mut jobs, mut seen, mut gaps) = (Vec::new(), HashSet::new(), own);
        let mut next = first.continued_in.filter(|_| goes_on);
        while let Some(id) = next.take() {
            let in_log = |defect: Defect| defect.because(format_args!("linked job {id}"));
            if id.as_str() == first_id || !seen.insert(id.clone()) {
                report.add(in_log(Defect::WrongJobId));
                break;
            }
            let mut parent = None;
            let Some(facts) = read(&id, report, &mut |event| match event.body() {
                Body::JobEnd(_) => {}
                Body::JobStart(start) => {
                    parent = start.parent_job_id();
                    visit(event);
                }
                _ => visit(event),
            }) else {
                report.notes.push(Note::LinkedJobAbsent(id));
                break;
            };
            let last_hash = facts.root();
            let named = |text: Option<Text>| text.unwrap_or_default().to_string();
            let before = jobs.last().map_or(&*first_id, JobId::as_str);
            report.compare(&*first_id, &named(facts.first_job_id), || in_log(Defect::WrongJobId));
            report.compare(before, &named(parent), || in_log(Defect::WrongJobId));
            gaps = gaps.continued_by(facts.gaps);
            let root = signed.next().and_then(|signed| {
                report
                    .compare(&*named(signed.job_id()), id.as_str(), || in_log(Defect::WrongJobId));
                signed.root()
            });
            match root {
                Some(root) => report.compare(root, last_hash, || in_log(Defect::WrongRoot)),
                // Nothing in the first job shows where this log stopped.
                None if end.is_some() => {
                    report.notes.push(Note::LinkedJobUnbound(id.clone()));
                    gaps.interrupted = true;
                }
                None => {}
            }
            next = facts.continued_in;
            if next.is_none() && signed.next().is_some() {
                report.add(Defect::WrongJobId.because(format_args!(
                    "the run's end lists a job after linked job {id}, which names none"
                )));
            }
            jobs.push(id);
        }
        end.iter().for_each(visit);
        (!jobs.is_empty()).then_some(Linked { jobs, gaps })
    }
}
