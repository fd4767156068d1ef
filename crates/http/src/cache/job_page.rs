//! A job's web page, and where to find the steps that it does not keep.

use std::sync::Arc;

use evidence_bundle_format::EventKind;
use evidence_page::{Served, Wanted};
use evidence_replay::{Inspection, Keep};
use evidence_store::StoreError;
use evidence_verify::Source;

use super::line::{Line, line_finder};
use super::{Job, Reading};
use crate::reply::Verification;

#[derive(Clone)]
pub(crate) struct JobPage {
    pub(crate) verification: Verification,
    pub(crate) page: Arc<Served>,
    /// The jobs of the run.
    parts: Vec<Job>,
    /// For each step, the index of its job in `parts`, and its line in that job's log.
    lines: Vec<(usize, Line)>,
}

impl JobPage {
    /// Gives `None` if the logs no longer hold the very bytes that were verified.
    pub(crate) fn body(&self, wanted: Wanted) -> Option<String> {
        self.page.body(wanted, |step| {
            let (part, line) = self.lines.get(step.checked_sub(1)?)?;
            line.read(&self.parts[*part])
        })
    }
}

impl Reading for JobPage {
    type Watched = Job;

    fn read(job: &Job) -> Result<Self, StoreError> {
        let parts = job.stored.with_linked_jobs().into_iter();
        let parts: Vec<_> = parts.map(|stored| Job { stored, ..job.clone() }).collect();
        let (mut lines, mut part) = (Vec::new(), 0);
        let (mut own, mut linked) = (line_finder(job, 0), None);
        let folder = job.stored.folder();
        let source = Source::StoredJob(&folder);
        let inspection = Inspection::keeping(Keep::Headlines, &job.verifier, source, |event| {
            let next = parts.get(part + 1).filter(|next| next.stored.id().as_str() == event.job_id);
            if let Some(next) = next.filter(|_| event.kind == EventKind::JobStart) {
                (part, linked) = (part + 1, Some(line_finder(next, 0)));
            }
            // The run's end is in its first job's log, and comes last.
            lines.push(match linked.as_mut().filter(|_| event.kind != EventKind::JobEnd) {
                Some(line_of) => (part, line_of(event)),
                None => (0, own(event)),
            });
        });
        let state = job.stored.state()?;
        let inspection = inspection.in_store(state.is_abandoned(), state.alarm());
        let inspection = evidence_diff::with_stored_diffs(inspection, &job.stored);
        let verification = Verification::of(inspection.verdict());
        Ok(Self { verification, page: Arc::new(Served::new(inspection)), parts, lines })
    }

    fn lasts(&self) -> bool {
        self.verification.was_readable
    }

    fn bytes(&self) -> usize {
        self.page.bytes() + size_of_val(&self.lines[..])
    }
}
