//! Which jobs an archive must hold, by its own audit log. There is no I/O here.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::{AuditEntry, JobId};
use evidence_ledger::{JobTrace, TraceEntry};
use evidence_store::{ArchiveId, Trace};

use crate::run_entry::{RunEntry, archive_of};

/// When a finished job has to be in the archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    /// It was put there, or a run that has finished should have put it there.
    Now,
    /// No finished run has come to it.
    Later,
    /// It was pruned before a run came to it.
    Never,
}

/// The `seq` of a job's entries, and the archives that took it.
#[derive(Default)]
struct Life {
    ended: Option<u64>,
    pruned: Option<u64>,
    archives: Vec<ArchiveId>,
}

#[derive(Default)]
struct Runs {
    first_month: Option<String>,
    /// The `through` and the `seq` of each run that finished. Both rise.
    finished: Vec<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct DueJobs {
    traces: BTreeMap<JobId, JobTrace>,
    lives: BTreeMap<JobId, Life>,
    runs: BTreeMap<ArchiveId, Runs>,
    latest_run: Option<ArchiveId>,
    /// What the gateway has called this archive. The URL at which we read it tells nothing, since
    /// it may have been moved or mirrored.
    names: BTreeSet<ArchiveId>,
}

impl DueJobs {
    pub(super) fn observe(&mut self, entry: &AuditEntry<'_>) {
        if !entry.line.field("source").is_str(Trace::SOURCE) {
            return;
        }
        match RunEntry::read(entry.line) {
            Some(RunEntry::Started { archive, from }) => {
                self.latest_run = Some(archive);
                let first = &mut self.runs.entry(archive).or_default().first_month;
                *first = first.take().into_iter().chain(from).min();
            }
            Some(RunEntry::Finished { archive, through }) => {
                self.runs.entry(archive).or_default().finished.push((through, entry.seq));
            }
            None => self.observe_job(entry),
        }
    }

    fn observe_job(&mut self, entry: &AuditEntry<'_>) {
        let Some(trace) = TraceEntry::read(entry.line) else { return };
        self.traces.entry(trace.job.clone()).or_default().note(&trace);
        let life = self.lives.entry(trace.job);
        match &*trace.action {
            Trace::ENDED => _ = life.or_default().ended.get_or_insert(entry.seq),
            Trace::PRUNED => life.or_default().pruned = Some(entry.seq),
            Trace::EXPORTED => {
                life.or_default().archives.extend(archive_of(entry.line.field("detail")));
            }
            _ => {}
        }
    }

    /// Notes that the log so far was uploaded to this archive, which the latest run therefore names.
    pub(super) fn reach_upload(&mut self) {
        self.names.extend(self.latest_run);
    }

    fn own_runs(&self) -> impl Iterator<Item = &Runs> {
        self.names.iter().filter_map(|name| self.runs.get(name))
    }

    /// The month with which the archived log must start, at the latest.
    pub(super) fn first_month(&self) -> Option<&str> {
        self.own_runs().filter_map(|runs| runs.first_month.as_deref()).min()
    }

    pub(super) fn end_of(&self, job: &JobId) -> Option<u64> {
        self.lives.get(job)?.ended
    }

    pub(super) fn trace_of(&self, job: &JobId) -> JobTrace {
        self.traces.get(job).cloned().unwrap_or_default()
    }

    /// Every job that is known to have ended.
    pub(super) fn jobs(&self) -> impl Iterator<Item = (&JobId, Due)> {
        self.lives.iter().map(|(job, life)| (job, self.due(life)))
    }

    fn due(&self, Life { ended, pruned, archives }: &Life) -> Due {
        let had_its_turn = |Runs { finished, .. }: &Runs| {
            let first = ended.map(|end| finished.partition_point(|&(through, _)| through < end));
            let first = first.and_then(|first| finished.get(first));
            first.is_some_and(|&(_, run)| pruned.is_none_or(|pruned| pruned > run))
        };
        if archives.iter().any(|name| self.names.contains(name))
            || self.own_runs().any(had_its_turn)
        {
            Due::Now
        } else if pruned.is_some() {
            Due::Never
        } else {
            Due::Later
        }
    }
}
