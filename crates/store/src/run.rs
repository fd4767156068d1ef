//! The jobs of a run that went on past a cap. This reads what their logs claim, and verifies nothing.

use evidence_bundle_format::{Body, Event, FromJson, JobId, schema};
use evidence_canonical_json::Document;

use crate::{LineFile, StoreError, StoredJob};

impl StoredJob {
    /// The first job of its run, if this is a linked job.
    pub fn first_job(&self) -> Result<Option<Self>, StoreError> {
        let named = self
            .first_line(|line| schema::JobStart::from_json(line.field("data"))?.first_job_id())?;
        Ok(named.flatten().and_then(|id| id.parse().ok()).map(|id| self.store().job(id)))
    }

    /// This job and those in which its run goes on, in order. The last may be missing from the store.
    pub fn with_linked_jobs(&self) -> Vec<Self> {
        let mut jobs = vec![self.clone()];
        while let Some(id) = jobs.last().and_then(Self::continued_in) {
            if jobs.iter().any(|job| *job.id() == id) {
                break;
            }
            jobs.push(self.store().job(id));
        }
        jobs
    }

    /// Only `job.end` follows `truncated`, so the last two lines tell.
    fn continued_in(&self) -> Option<JobId> {
        let (lines, _) = LineFile::open(&self.log_path()).ok()?.end(2).ok()?;
        lines.iter().find_map(|line| {
            let line = Document::parse_bytes(line).ok()?;
            let Body::Truncated(cap) = Event::read(line.root()).ok()?.body() else { return None };
            cap.continued_in()?.parse().ok()
        })
    }
}
