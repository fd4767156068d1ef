//! Finding the job that an operator means.

use std::ops::ControlFlow::Continue;

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{AuditedJobs, Erasure, job_of, note_job};
use evidence_canonical_json::Parser;
use memchr::memmem::Finder;

use crate::job::Mark;
use crate::{Store, StoreError, StoredJob};

/// What became of a job that is no longer in the store.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Fate {
    /// Retention removed it at this time.
    #[display("was pruned at {_0}")]
    Pruned(Timestamp),
    /// It was removed on request.
    #[display("was {_0}")]
    Erased(Erasure),
    /// Nothing says why it is gone.
    #[display("is missing: it was in this store, and the audit log has no prune of it")]
    Missing,
}

impl Store {
    /// The job with this id, or the only one whose id starts so. An id that was ever used names
    /// that job alone, even after it has gone.
    pub fn find_job(&self, id_or_prefix: &str) -> Result<StoredJob, StoreError> {
        let unknown = || StoreError::NoSuchJob(id_or_prefix.to_owned());
        let exact = self.job(id_or_prefix.parse().map_err(|_| unknown())?);
        if exact.exists() {
            return Ok(exact);
        }
        if let Some(fate) = exact.fate()? {
            return Err(StoreError::Gone { job: exact.id().clone(), fate });
        }
        let mut matches = self.jobs_starting_with(id_or_prefix)?;
        match matches.len() {
            ..=1 => matches.pop().ok_or_else(unknown),
            count => Err(StoreError::AmbiguousPrefix { prefix: id_or_prefix.to_owned(), count }),
        }
    }
}

impl StoredJob {
    /// What became of this absent job, or `None` if there is no trace of it. Either the marks or
    /// the audit log may have been lost, so both are asked.
    fn fate(&self) -> Result<Option<Fate>, StoreError> {
        let marks = [Mark::Open, Mark::Ended, Mark::Held, Mark::Archived].map(|it| self.mark(it));
        let folders = [self.folder(), self.objects_folder()];
        let mut has_trace = marks.iter().chain(&folders).any(|at| at.exists());
        let mut audited = AuditedJobs::new();
        let (quoted, mut parser) = (format!("\"{}\"", self.id()), Parser::default());
        let id = Finder::new(&quoted);
        self.store().audit().lines_from(0, |line| {
            if let Some(line) = id.find(line).and_then(|_| parser.parse_bytes(line).ok())
                && job_of(line).is_str(self.id().as_str())
            {
                has_trace = true;
                note_job(&mut audited, line, |_| true);
            }
            Continue::<()>(())
        })?;
        let noted = audited.remove(self.id()).unwrap_or_default();
        Ok(match (noted.removed, noted.erasure) {
            (Some(_), Some(erasure)) => Some(Fate::Erased(erasure)),
            (Some((_, time)), None) => Some(Fate::Pruned(time)),
            _ => has_trace.then_some(Fate::Missing),
        })
    }
}
