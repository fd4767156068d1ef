//! A job's web page.

use axum::body::Bytes;
use evidence_replay::Inspection;
use evidence_store::StoreError;
use evidence_verify::Source;

use super::{Job, Reading};
use crate::reply::Verification;

#[derive(Clone)]
pub(crate) struct JobPage {
    pub(crate) verification: Verification,
    pub(crate) html: Bytes,
}

impl Reading for JobPage {
    type Watched = Job;

    fn read(job: &Job) -> Result<Self, StoreError> {
        let inspection = Inspection::of(&job.verifier, Source::StoredJob(&job.stored.folder()));
        let state = job.stored.state()?;
        let inspection = inspection.in_store(state.is_abandoned(), state.alarm());
        let inspection = evidence_diff::with_stored_diffs(inspection, &job.stored);
        Ok(Self {
            verification: Verification::of(inspection.verdict()),
            html: evidence_page::render(&inspection).into_bytes().into_boxed_slice().into(),
        })
    }

    fn lasts(&self) -> bool {
        self.verification.was_readable
    }

    fn bytes(&self) -> usize {
        self.html.len()
    }
}
