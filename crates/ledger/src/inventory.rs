//! Whether a whole store passes: the audit log, each job, and how the two compare.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Break;

use evidence_bundle_format::audit::{AuditedJobs, Found, NamedJob, note_job};
use evidence_bundle_format::{JobId, printable};
use evidence_canonical_json::Parser;
use evidence_store::{ObjectCheck, StoredJob};
use evidence_verify::fleet::CheckedBundle;
use evidence_verify::{Defect, Source, Verdict, Verifier, in_parallel};

use crate::head::{EndCopy, link_of};
use crate::{AuditedJob, History, Ledger, LedgerError, Standing};

/// One job of a store, verified and held against the audit log.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CheckedJob<S> {
    /// Its place in the store.
    pub job: StoredJob,
    /// How it compares with the audit log.
    pub standing: Standing,
    /// What the audit log says of it, such as when and why it was removed.
    pub noted: NamedJob,
    /// Its verdict, which any alarm has made a FAIL. `None` if the job is gone.
    pub bundle: Option<CheckedBundle<S>>,
    /// Why its standing or its snapshots fail it, if they do.
    pub alarm: Option<String>,
    /// How many contents its log names that are absent, and may never have been kept.
    pub absent_objects: usize,
}

/// The verdict on a whole store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoreReport {
    /// How many jobs have each standing.
    pub standings: BTreeMap<Standing, u64>,
    /// How many jobs fail. One that is pruned or erased, or has not ended, does not.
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

/// A job that is in the store, or that the audit log names.
struct KnownJob {
    job: StoredJob,
    audited: AuditedJob,
    /// The last audit entry that `audited` is sure to have taken in.
    read_to: u64,
}

impl Ledger {
    /// Checks the audit log, and every job that is in the store or should be, on every core.
    ///
    /// `verify` reads one job, and gives its verdict with whatever else it learnt. `each` is given
    /// the jobs in the order of their ids, with the number of all jobs. An error from it stops the
    /// check.
    pub fn check_store<S: Send, E: From<LedgerError>>(
        &self,
        mut verifier: Verifier,
        verify: impl Fn(&Verifier, Source<'_>) -> (Verdict, S) + Sync,
        mut each: impl FnMut(CheckedJob<S>, usize) -> Result<(), E>,
    ) -> Result<StoreReport, E> {
        // A stored job has no proof of its own. It is tied to a checkpoint through the audit log.
        let history = self.check_history_against(&verifier.anchors, verifier.trust.as_ref())?;
        verifier.anchors.checkpoints.clear();
        let mut report =
            StoreReport { standings: BTreeMap::new(), failed: 0, has_undated_key: false, history };
        let jobs = self.inventory()?;
        let check = |known: &KnownJob| {
            let (job, folder) = (known.job.clone(), known.job.folder());
            let found = job.exists().then(|| verify(&verifier, Source::StoredJob(&folder)));
            // These come before the standing, which then shows if retention was removing them.
            let objects = found.as_ref().map(|_| job.check_objects());
            let noted = self.standing(known, found.as_ref().map(|(verdict, _)| verdict))?;
            let standing = noted.standing;
            let is_removed = matches!(standing, Standing::Pruned | Standing::Erased);
            let (objects_alarm, absent_objects) = match objects {
                _ if is_removed => (None, 0),
                Some(Ok(objects)) => (alarm_of(&objects), objects.absent.len()),
                Some(Err(error)) if found.as_ref().is_some_and(|(it, _)| it.is_sound()) => {
                    let why = format!("its snapshots could not be checked: {error}");
                    (Some(printable(&why).into_owned()), 0)
                }
                Some(Err(_)) | None => (None, 0),
            };
            let alarm = known.audited.problem(standing).map(|why| format!("{standing}: {why}"));
            let alarm = alarm.or_else(|| Some(job.state().ok()?.alarm()?.to_owned()));
            let alarm = alarm.or(objects_alarm);
            let bundle = found.filter(|_| !is_removed).map(|(mut verdict, summary)| {
                alarm.iter().for_each(|alarm| verdict.raise_alarm(alarm));
                CheckedBundle { url: folder.display().to_string(), verdict, summary }
            });
            Ok::<_, LedgerError>(CheckedJob { job, standing, noted, bundle, alarm, absent_objects })
        };
        in_parallel(&jobs, check, |_, checked| {
            let checked = checked?;
            let verdict = checked.bundle.as_ref().map(|bundle| &bundle.verdict);
            *report.standings.entry(checked.standing).or_default() += 1;
            report.failed +=
                u64::from(verdict.map_or(checked.alarm.is_some(), |it| !it.is_sound()));
            let mut findings = verdict.iter().flat_map(|verdict| verdict.findings());
            report.has_undated_key |= findings.any(|finding| finding.defect == Defect::UndatedKey);
            each(checked, jobs.len())
        })?;
        Ok(report)
    }

    /// Every job that is in the store or should be, by id.
    fn inventory(&self) -> Result<Vec<KnownJob>, LedgerError> {
        let (audit, mut audited, mut parser) =
            (self.store.audit(), AuditedJobs::new(), Parser::default());
        let stored = self.store.jobs()?;
        let mut ids: BTreeSet<JobId> = stored.iter().map(|job| job.id().clone()).collect();

        // The tree's copies of job-end entries outlast both a removed month and a rewritten log.
        let oldest = audit.lines_from(0, |line| Break(link_of(line)))?.flatten();
        let observe = |end: EndCopy| {
            // If a job is gone and so is its month, its prune entry may have gone too.
            let in_log = oldest.is_none_or(|(oldest, _)| end.seq >= oldest);
            if let Ok(line) = parser.parse(&end.entry) {
                note_job(&mut audited, line, |job| in_log || ids.contains(job));
            }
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
        audit.read_jobs(0, &mut audited, |_| true)?;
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

    /// Compares a job with its audit entries, given the verdict on its folder if it has one.
    fn standing(
        &self,
        known: &KnownJob,
        verdict: Option<&Verdict>,
    ) -> Result<NamedJob, LedgerError> {
        let KnownJob { job, audited, read_to } = known;
        let named = |standing| audited.named(job.id().clone(), standing);
        let found = match verdict.map(Verdict::manifest) {
            _ if !job.exists() => Found::Nothing,
            Some(Some(manifest)) if manifest.job_id != *job.id() => {
                return Ok(named(Standing::Replaced));
            }
            Some(Some(manifest)) => Found::Finished(manifest.events.into()),
            Some(None) if job.is_finished() => Found::Unreadable,
            Some(None) => Found::Unfinished,
            None => Found::Nothing,
        };
        let standing = audited.judge(found);
        if standing != Standing::Missing {
            return Ok(named(standing));
        }
        // Retention may have run since the entries were read.
        let mut later = AuditedJobs::from([(job.id().clone(), audited.clone())]);
        self.store.audit().read_jobs(read_to + 1, &mut later, |id| id == job.id())?;
        let later = later.remove(job.id()).unwrap_or_default();
        Ok(later.named(job.id().clone(), later.judge(found)))
    }
}

fn alarm_of(objects: &ObjectCheck) -> Option<String> {
    let faults = [(&objects.altered, "altered"), (&objects.removed, "removed")];
    let sentences = faults.into_iter().filter_map(|(paths, fault)| {
        let (first, others) = paths.split_first()?;
        let others =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("the stored snapshot of {}{others} has been {fault}", printable(first)))
    });
    sentences.reduce(|first, second| format!("{first}; {second}"))
}
