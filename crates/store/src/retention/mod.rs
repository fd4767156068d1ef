//! Removing jobs, for their age or on request, and the reasons for which one stays.

mod age;
mod copies;
mod erasure;
mod hold;
mod remains;
mod removal;

use std::collections::BTreeSet;
use std::fs::File;
use std::time::Duration;

use evidence_bundle_format::audit::LogId;
use evidence_bundle_format::{JobId, Manifest, Timestamp};
use serde::Serialize;

pub use self::copies::OtherCopy;
pub use self::erasure::{Erase, EraseRefusal, ErasedJob};
use crate::locks::OPERATOR_PATIENCE;
use crate::{ArchiveId, Settings, Store, StoreError, StoredJob};

/// Gateways keep jobs with such ids for good.
const GOVERNANCE_PREFIX: &str = "gov-";
/// How many jobs are removed together. They share one sync, and `hold` waits for at most one batch.
const BATCH: usize = 256;

/// What to prune.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prune {
    /// Remove jobs that ended more than this many days ago.
    pub days: u32,
    /// Only report what would go.
    pub dry_run: bool,
    /// Also remove jobs that another program recorded, whose holds we cannot see.
    pub include_foreign: bool,
    /// Remove only jobs that are confirmed to be in this archive.
    pub archive: Option<ArchiveId>,
}

impl From<&Settings> for Prune {
    fn from(settings: &Settings) -> Self {
        Self {
            days: settings.retention_days,
            dry_run: false,
            include_foreign: false,
            archive: settings.archive.as_deref().map(ArchiveId::of),
        }
    }
}

/// What a prune did. It serializes as the JSON of the `prune` command.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PruneReport {
    /// The retention period.
    pub days: u32,
    /// Whether nothing was really removed.
    pub dry_run: bool,
    /// Jobs that ended before this were old enough.
    pub cutoff: Timestamp,
    /// The jobs that went, or would go.
    pub removed: Vec<Expired>,
    /// How many jobs stay, for any reason.
    pub kept: usize,
    /// How many old jobs stay for a legal hold, or for being named `gov-…`.
    pub held: usize,
    /// How many old jobs stay because another program recorded them.
    pub foreign: usize,
    /// How many old jobs stay because they are not in the archive yet.
    pub unarchived: usize,
    /// How many jobs stay although they are dated before the cutoff, because the audit log has
    /// their end after it, or not yet.
    pub postdated: usize,
    /// Jobs that stay because their age cannot be known.
    pub damaged: Vec<JobId>,
}

/// A job past its retention.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expired {
    /// The job.
    pub job_id: JobId,
    /// When it ended.
    pub ended_at: Timestamp,
    /// The size of its log and manifest.
    pub bytes: u64,
    /// False in a dry run.
    pub removed: bool,
}

impl PruneReport {
    /// Lists these jobs as removed and gives their logs, unless the date of one is in doubt.
    fn remove(&mut self, run: Vec<StoredJob>) -> Option<Vec<(StoredJob, LogId)>> {
        let (mut expired, mut going) = (Vec::new(), Vec::new());
        for job in run {
            // The signature is checked, so that editing the date cannot get a job pruned.
            let manifest = job.manifest().ok().flatten().filter(|it| job.is_signed_by(it));
            let dated = manifest.and_then(|it| Some((it.ended_at.parse().ok()?, it.events.into())));
            let job_id = job.id().clone();
            let Some((ended_at, log)) = dated else {
                self.damaged.push(job_id);
                return None;
            };
            expired.push(Expired { job_id, ended_at, bytes: job.bytes(), removed: !self.dry_run });
            going.push((job, log));
        }
        self.removed.extend(expired);
        Some(going)
    }
}

impl Store {
    /// Removes old jobs with their objects. Each is noted in the audit log before it goes, or on a
    /// full disk as soon as that has made room.
    ///
    /// It stops if the settings cannot be [read whole](Self::whole_settings), or change meanwhile.
    pub fn prune(&self, options: Prune) -> Result<PruneReport, StoreError> {
        self.prune_as_of(self.now(), options, &self.whole_settings()?, OPERATOR_PATIENCE)
    }

    /// Prunes without an operator, if the settings [ask for it](Settings::prunes_in_background). It
    /// goes by a time that the clock has kept to for a day, and gives up if another process holds a
    /// lock.
    pub fn prune_in_background(&self) -> Result<(), StoreError> {
        let (settings, audit) = (self.settings()?, self.audit());
        if !settings.prunes_in_background() {
            return Ok(());
        }
        let Some(time) = audit.believed_time(self.now())? else { return Ok(()) };
        match self.prune_as_of(time, (&settings).into(), &settings, audit.recorder_patience()?) {
            Err(StoreError::Busy(_) | StoreError::SettingsChanged) => Ok(()),
            other => other.map(drop),
        }
    }

    fn prune_as_of(
        &self,
        time: Timestamp,
        options: Prune,
        settings: &Settings,
        patience: Duration,
    ) -> Result<PruneReport, StoreError> {
        let Prune { days, dry_run, .. } = options;
        let cutoff = time.plus_millis(-i64::from(days) * Timestamp::DAY_MILLIS);
        let mut report = PruneReport {
            days,
            dry_run,
            cutoff,
            removed: Vec::new(),
            kept: 0,
            held: 0,
            foreign: 0,
            unarchived: 0,
            postdated: 0,
            damaged: Vec::new(),
        };
        // The open jobs are listed before the log is read, so that none ends unseen in between.
        let (jobs, open) = (self.jobs()?, self.open_jobs()?);
        let mut recent = self.audit().ended_after(cutoff, self.now())?;
        recent.extend(open.iter().map(|job| job.id().clone()));
        for batch in jobs.chunks(BATCH) {
            let _no_new_holds = (!dry_run).then(|| self.retention_lock(patience)).transpose()?;
            let going = batch.iter().flat_map(|job| job.judge_run(options, &recent, &mut report));
            let going = Vec::from_iter(going.flatten());
            if !dry_run && !going.is_empty() {
                if self.whole_settings()? != *settings {
                    return Err(StoreError::SettingsChanged);
                }
                self.note_and_take_out(&going, patience)?;
            }
        }
        if !dry_run {
            self.delete_taken_out(patience)?;
        }
        report.kept = jobs.len().saturating_sub(report.removed.len());
        report.damaged.sort();
        report.damaged.dedup();
        Ok(report)
    }

    fn retention_lock(&self, patience: Duration) -> Result<File, StoreError> {
        self.disk().lock_within(&self.state_path("retention.lock"), patience)
    }
}

impl StoredJob {
    /// Counts the job in `report`, and gives the jobs that are to go: it and any linked jobs. A run
    /// stays or goes whole, by the age of its first job, which ends last.
    fn judge_run(
        &self,
        options: Prune,
        recent: &BTreeSet<JobId>,
        report: &mut PruneReport,
    ) -> Option<Vec<(StoredJob, LogId)>> {
        let manifest =
            self.manifest().inspect_err(|_| report.damaged.push(self.id().clone())).ok()??;
        if manifest.ended_at.parse().is_ok_and(|ended_at: Timestamp| ended_at > report.cutoff) {
            return None;
        }
        let first = self.first_job().ok().flatten();
        if first.as_ref().is_some_and(Self::exists) {
            return None;
        }
        // If an earlier prune stopped after a run's first job, its linked jobs go one by one.
        let is_run = manifest.events.truncated && first.is_none();
        let mut run = if is_run { self.with_linked_jobs() } else { vec![self.clone()] };
        run.retain(Self::exists);
        // The export of a run's first job may lack some of what the others hold.
        let lacks_it = |archive| !run.iter().all(|job| job.is_in(archive));
        let reason = if run.iter().any(Self::is_kept) {
            &mut report.held
        } else if !options.include_foreign && !self.is_ours() {
            &mut report.foreign
        } else if options.archive.is_some_and(lacks_it) {
            &mut report.unarchived
        } else if run.iter().any(|job| recent.contains(job.id())) {
            &mut report.postdated
        } else {
            return report.remove(run);
        };
        *reason += run.len();
        None
    }

    fn is_kept(&self) -> bool {
        self.is_held() || self.id().as_str().starts_with(GOVERNANCE_PREFIX)
    }

    fn is_in(&self, archive: ArchiveId) -> bool {
        let copy = self.archived(archive).zip(self.manifest().ok().flatten());
        copy.is_some_and(|(copy, manifest)| copy.root == manifest.events.root)
    }

    fn is_ours(&self) -> bool {
        matches!(self.owner(), Ok(Some(owner)) if owner.is_ours())
    }

    fn is_signed_by(&self, manifest: &Manifest) -> bool {
        let signs = |text: String| {
            manifest.signer.public_key.verifies(text.as_bytes(), &manifest.signature)
        };
        manifest.job_id == *self.id() && manifest.signed_text().is_ok_and(signs)
    }
}
