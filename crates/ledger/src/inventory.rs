//! Comparing the jobs in a store with their audit entries.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{AuditedJobs, Found, StoreEntry};
use evidence_canonical_json::Parser;
use evidence_store::{StoreError, StoredJob};
use evidence_verify::Verdict;

use crate::head::{EndCopy, link_of};
use crate::{AuditedJob, Ledger, LedgerError, Standing};

/// A job that is in the store, or that the audit log names.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KnownJob {
    /// Its place in the store, which may be empty.
    pub job: StoredJob,
    /// What the audit log says of it.
    pub audited: AuditedJob,
    /// The audit entry from which on `audited` may be out of date.
    read_to: u64,
}

impl Ledger {
    /// Every job that is in the store or should be, by id.
    ///
    /// It rests on the audit log and its tree, so it is only as good as
    /// [`check_history`](Self::check_history) finds those.
    pub fn inventory(&self) -> Result<Vec<KnownJob>, LedgerError> {
        let (audit, mut audited, mut parser) =
            (self.store.audit(), AuditedJobs::new(), Parser::default());
        let stored = self.store.jobs()?;
        let mut ids: BTreeSet<JobId> = stored.iter().map(|job| job.id().clone()).collect();

        // The tree's copies of job-end entries outlast both a removed month and a rewritten log.
        let oldest = audit.lines_from(0, |line| Break(link_of(line)))?.flatten();
        let observe = |end: EndCopy| {
            // If a job is gone and so is its month, its prune entry may have gone too.
            let in_log = oldest.is_none_or(|(oldest, _)| end.seq >= oldest);
            note(&mut audited, &mut parser, end.entry.as_bytes(), |job| {
                in_log || ids.contains(job)
            });
        };
        let head = self.heads().last();
        let copies =
            head.and_then(|head| head.map_or(Ok(()), |head| self.read_job_ends(&head, observe)));
        // `check_history` reports a damaged tree.
        if !matches!(copies, Err(LedgerError::DamagedTree(_))) {
            copies?;
        }

        let read_to =
            audit.tail(1)?.pop().and_then(|line| link_of(&line)).map_or(0, |(seq, _)| seq);
        self.read_entries(0, &mut audited, |_| true)?;
        let noted =
            audited.iter().filter(|(_, job)| job.judge(Found::Nothing) != Standing::Untraced);
        ids.extend(noted.map(|(id, _)| id.clone()));
        let known = |id| KnownJob {
            audited: audited.remove(&id).unwrap_or_default(),
            job: self.store.job(id),
            read_to,
        };
        Ok(ids.into_iter().map(known).collect())
    }

    fn read_entries(
        &self,
        seq: u64,
        jobs: &mut AuditedJobs,
        wanted: impl Fn(&JobId) -> bool,
    ) -> Result<(), StoreError> {
        let mut parser = Parser::default();
        let read = self.store.audit().lines_from(seq, |line| {
            note(jobs, &mut parser, line, &wanted);
            Continue::<()>(())
        });
        read.map(drop)
    }

    /// Compares a job with its audit entries, given the verdict on its folder if it has one.
    pub fn standing(
        &self,
        known: &KnownJob,
        verdict: Option<&Verdict>,
    ) -> Result<Standing, LedgerError> {
        let KnownJob { job, audited, read_to } = known;
        let found = match verdict.map(Verdict::manifest) {
            _ if !job.exists() => Found::Nothing,
            Some(Some(manifest)) if manifest.job_id != *job.id() => return Ok(Standing::Replaced),
            Some(Some(manifest)) => Found::Finished(manifest.events.into()),
            Some(None) if job.is_finished() => Found::Unreadable,
            Some(None) => Found::Unfinished,
            None => Found::Nothing,
        };
        let standing = audited.judge(found);
        if standing != Standing::Missing {
            return Ok(standing);
        }
        // Retention may have run since the entries were read.
        let mut later = AuditedJobs::new();
        self.read_entries(*read_to, &mut later, |id| id == job.id())?;
        Ok(if later.values().any(|job| job.pruned) { Standing::Pruned } else { standing })
    }
}

/// Takes in an audit line, if it is about a job that is `wanted`.
fn note(jobs: &mut AuditedJobs, parser: &mut Parser, line: &[u8], wanted: impl Fn(&JobId) -> bool) {
    if let Ok(line) = parser.parse_bytes(line)
        && let Some(StoreEntry::Job(entry)) = StoreEntry::read(line)
        && wanted(&entry.job)
    {
        jobs.entry(entry.job.clone()).or_default().note(&entry, line);
    }
}
