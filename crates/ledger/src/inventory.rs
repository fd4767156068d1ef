//! Comparing the jobs in a store with their traces.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::JobId;
use evidence_store::{StoreError, StoredJob};
use evidence_verify::Verdict;

use crate::head::{JobEnd, link_of};
use crate::{Found, JobTrace, Ledger, LedgerError, Standing, Traces};

/// A job that is in the store, or of which the audit log has a trace.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KnownJob {
    /// Its place in the store, which may be empty.
    pub job: StoredJob,
    /// What the audit log says of it.
    pub trace: JobTrace,
    /// The audit entry from which on `trace` may be out of date.
    traced_to: u64,
}

impl Ledger {
    /// Every job that is in the store or should be, by id.
    ///
    /// It rests on the audit log and its tree, so it is only as good as
    /// [`check_history`](Self::check_history) finds those.
    pub fn inventory(&self) -> Result<Vec<KnownJob>, LedgerError> {
        let (audit, mut traces) = (self.store.audit(), Traces::default());
        let stored = self.store.jobs()?;
        let mut ids: BTreeSet<JobId> = stored.iter().map(|job| job.id().clone()).collect();

        // The tree's copies of job-end entries outlast both a removed month and a rewritten log.
        let oldest = audit.lines_from(0, |line| Break(link_of(line)))?.flatten();
        let observe = |end: JobEnd| {
            // If a job is gone and so is its month, its prune entry may have gone too.
            let in_log = oldest.is_none_or(|(oldest, _)| end.seq >= oldest);
            traces.observe_if(end.entry.as_bytes(), |job| in_log || ids.contains(job));
        };
        let head = self.heads().last();
        let copies =
            head.and_then(|head| head.map_or(Ok(()), |head| self.read_job_ends(&head, observe)));
        // `check_history` reports a damaged tree.
        if !matches!(copies, Err(LedgerError::DamagedTree(_))) {
            copies?;
        }

        let traced_to =
            audit.tail(1)?.pop().and_then(|line| link_of(&line)).map_or(0, |(seq, _)| seq);
        self.read_traces(0, |line| traces.observe(line))?;
        let traced = traces
            .jobs()
            .iter()
            .filter(|(_, trace)| trace.judge(Found::Nothing) != Standing::Untraced);
        ids.extend(traced.map(|(id, _)| id.clone()));
        let known = |id| KnownJob {
            trace: traces.jobs().get(&id).cloned().unwrap_or_default(),
            job: self.store.job(id),
            traced_to,
        };
        Ok(ids.into_iter().map(known).collect())
    }

    fn read_traces(&self, seq: u64, mut visit: impl FnMut(&[u8])) -> Result<(), StoreError> {
        let read = self.store.audit().lines_from(seq, |line| {
            visit(line);
            Continue::<()>(())
        });
        read.map(drop)
    }

    /// Compares a job with its traces, given the verdict on its folder if it has one.
    pub fn standing(
        &self,
        known: &KnownJob,
        verdict: Option<&Verdict>,
    ) -> Result<Standing, LedgerError> {
        let KnownJob { job, trace, traced_to } = known;
        let found = match verdict.map(Verdict::manifest) {
            _ if !job.exists() => Found::Nothing,
            Some(Some(manifest)) if manifest.job_id != *job.id() => return Ok(Standing::Replaced),
            Some(Some(manifest)) => Found::Finished(manifest.events.into()),
            Some(None) if job.is_finished() => Found::Unreadable,
            Some(None) => Found::Unfinished,
            None => Found::Nothing,
        };
        let standing = trace.judge(found);
        if standing != Standing::Missing {
            return Ok(standing);
        }
        // Retention may have run since the traces were read.
        let mut later = Traces::default();
        self.read_traces(*traced_to, |line| later.observe_if(line, |id| id == job.id()))?;
        Ok(if later.jobs().values().any(|trace| trace.pruned) {
            Standing::Pruned
        } else {
            standing
        })
    }
}
