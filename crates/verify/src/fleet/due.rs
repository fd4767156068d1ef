//! Which jobs an archive must hold, by its own audit log.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{ArchiveId, AuditedJob, AuditedJobs, StoreEntry};
use evidence_canonical_json::Value;

/// When a finished job has to be in the archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    /// It was put there, or a run that has finished should have put it there.
    Now,
    /// No finished run has come to it.
    Later,
    /// It was pruned before a run came to it, or has been erased.
    Never,
}

#[derive(Default)]
struct Runs {
    first_month: Option<String>,
    /// The `through` and the `seq` of each run that finished. Both rise.
    finished: Vec<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct DueJobs {
    pub(super) jobs: AuditedJobs,
    runs: BTreeMap<ArchiveId, Runs>,
    latest_run: Option<ArchiveId>,
    /// The ids under which the gateway has uploaded to this archive. They cannot be worked out from
    /// the URL at which we read it, since it may have been moved or mirrored.
    names: BTreeSet<ArchiveId>,
}

impl DueJobs {
    /// Takes in the entry that was read from `line`, which has this `seq`.
    pub(super) fn observe(&mut self, entry: &StoreEntry, seq: u64, line: Value<'_>) {
        match entry {
            StoreEntry::RunStarted { archive, from } => {
                self.latest_run = Some(*archive);
                let first = &mut self.runs.entry(*archive).or_default().first_month;
                *first = first.take().into_iter().chain(from.clone()).min();
            }
            StoreEntry::RunFinished { archive, through } => {
                self.runs.entry(*archive).or_default().finished.push((*through, seq));
            }
            StoreEntry::Job(job) => self.jobs.entry(job.job.clone()).or_default().note(job, line),
            StoreEntry::Pack(_) => {}
        }
    }

    /// Notes that the log up to here was uploaded to this archive. So the latest run was to this one.
    pub(super) fn reach_upload(&mut self) {
        self.names.extend(self.latest_run);
    }

    fn own_runs(&self) -> impl Iterator<Item = &Runs> {
        self.names.iter().filter_map(|name| self.runs.get(name))
    }

    /// Whether the log notes any run of the archiver.
    pub(super) fn has_runs(&self) -> bool {
        self.latest_run.is_some()
    }

    /// The month with which the archived log must start, at the latest.
    pub(super) fn first_month(&self) -> Option<&str> {
        self.own_runs().filter_map(|runs| runs.first_month.as_deref()).min()
    }

    pub(super) fn job(&self, job: &JobId) -> AuditedJob {
        self.jobs.get(job).cloned().unwrap_or_default()
    }

    /// Every job that is known to have ended.
    pub(super) fn ended(&self) -> impl Iterator<Item = (&JobId, Due)> {
        let has_ended = |job: &AuditedJob| {
            job.ended.is_some() || job.last_removal.is_some() || job.log.is_some()
        };
        self.jobs.iter().filter(move |(_, job)| has_ended(job)).map(|(id, job)| (id, self.due(job)))
    }

    fn due(&self, AuditedJob { ended, last_removal, archives, erasure, .. }: &AuditedJob) -> Due {
        let was_tried = |Runs { finished, .. }: &Runs| {
            let first =
                ended.map(|(end, _)| finished.partition_point(|&(through, _)| through < end));
            let first = first.and_then(|first| finished.get(first));
            first.is_some_and(|&(_, run)| last_removal.is_none_or(|(removal, _)| removal > run))
        };
        if erasure.is_some() {
            Due::Never
        } else if archives.iter().any(|name| self.names.contains(name))
            || self.own_runs().any(was_tried)
        {
            Due::Now
        } else if last_removal.is_some() {
            Due::Never
        } else {
            Due::Later
        }
    }
}
