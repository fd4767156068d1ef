//! Whether a whole store passes: each job, each job's standing, and the audit log.

use std::collections::BTreeMap;

use evidence_replay::Summarised;
use evidence_store::StoredJob;
use evidence_verify::{Defect, Source, Verifier, in_parallel};

use crate::{History, KnownJob, Ledger, LedgerError, Standing};

/// One job of a store, verified and held against the audit log.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CheckedJob {
    /// Its place in the store.
    pub job: StoredJob,
    /// How it compares with the audit log.
    pub standing: Standing,
    /// Its verdict, which any alarm has made a FAIL. `None` if the job is gone.
    pub found: Option<Summarised>,
    /// Why its standing fails it, if it does.
    pub alarm: Option<String>,
}

/// The verdict on a whole store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoreReport {
    /// How many jobs have each standing.
    pub standings: BTreeMap<Standing, u64>,
    /// How many jobs fail. One that is pruned, or has not ended, does not.
    pub failed: u64,
    /// Whether a job failed because its key has an end, and a stored job has no timestamp.
    pub has_undated_key: bool,
    /// The verdict on the audit log.
    pub history: History,
}

impl StoreReport {
    /// Whether no job fails, and the audit log holds.
    pub fn passed(&self) -> bool {
        self.failed == 0 && self.history.ok
    }
}

impl Ledger {
    /// Checks the audit log, and every job that is in the store or should be, on every core.
    ///
    /// `verify` reads one job, as [`Summarised::of`] does. `each` is given the jobs in the order of
    /// their ids, with the number of all jobs. An error from it stops the check.
    pub fn check_store<E: From<LedgerError>>(
        &self,
        mut verifier: Verifier,
        verify: impl Fn(&Verifier, Source<'_>) -> Summarised + Sync,
        mut each: impl FnMut(CheckedJob, usize) -> Result<(), E>,
    ) -> Result<StoreReport, E> {
        // A stored job has no proof of its own. It is tied to a checkpoint through the audit log.
        let held = std::mem::take(&mut verifier.anchors.checkpoints);
        let history = self.check_history(&held, verifier.trust.as_ref())?;
        let mut report =
            StoreReport { standings: BTreeMap::new(), failed: 0, has_undated_key: false, history };
        let jobs = self.inventory()?;
        let check = |known: &KnownJob| {
            let job = known.job.clone();
            let found = job.exists().then(|| verify(&verifier, Source::StoredJob(&job.folder())));
            let standing = self.standing(known, found.as_ref().map(|found| &found.verdict))?;
            let mut found = found.filter(|_| standing != Standing::Pruned);
            let alarm = known.audited.problem(standing).map(|why| format!("{standing}: {why}"));
            if let (Some(found), Some(alarm)) = (&mut found, &alarm) {
                found.verdict.raise_alarm(alarm);
            }
            Ok::<_, LedgerError>(CheckedJob { job, standing, found, alarm })
        };
        in_parallel(&jobs, check, |_, checked| {
            let checked = checked?;
            let verdict = checked.found.as_ref().map(|found| &found.verdict);
            *report.standings.entry(checked.standing).or_default() += 1;
            report.failed +=
                u64::from(verdict.map_or(checked.alarm.is_some(), |it| !it.is_sound()));
            let mut findings = verdict.iter().flat_map(|verdict| verdict.findings());
            report.has_undated_key |= findings.any(|finding| finding.defect == Defect::UndatedKey);
            each(checked, jobs.len())
        })?;
        Ok(report)
    }
}
