//! Removing old jobs, and the reasons for which one stays.

use std::fs::{self, File};

use evidence_bundle_format::audit::JobAction;
use evidence_bundle_format::{Events, JobId, Manifest, Timestamp};
use serde::Serialize;

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::platform::private_file;
use crate::{ArchiveId, Settings, Store, StoredJob, disk};

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;
/// Gateways keep jobs with such ids for good.
const GOVERNANCE_PREFIX: &str = "gov-";
/// How many jobs share one sync of the audit log, and one wait for a `hold`.
const BATCH: usize = 256;
const HALF_REMOVED: &str = ".pruned";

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

impl Store {
    /// Removes old jobs with their objects. Each is noted in the audit log before it goes.
    pub fn prune(&self, options: Prune) -> Result<PruneReport, StoreError> {
        let Prune { days, dry_run, .. } = options;
        let cutoff = self.now().plus_millis(-i64::from(days) * DAY_MILLIS);
        let mut report = PruneReport {
            days,
            dry_run,
            cutoff,
            removed: Vec::new(),
            kept: 0,
            held: 0,
            foreign: 0,
            unarchived: 0,
            damaged: Vec::new(),
        };
        let jobs = self.jobs()?;
        for batch in jobs.chunks(BATCH) {
            let _no_new_holds = (!dry_run).then(|| self.retention_lock()).transpose()?;
            let mut going = Vec::new();
            for job in batch {
                going.extend(job.judge(options, &mut report).map(|events| (job, events)));
            }
            if !dry_run {
                let entries =
                    going.iter().map(|(job, events)| job.entry(JobAction::Pruned, Some(*events)));
                self.audit().append_own(None, entries)?;
                going.iter().try_for_each(|(job, _)| job.take_out())?;
            }
        }
        if !dry_run {
            self.delete_taken_out()?;
        }
        report.kept = jobs.len() - report.removed.len();
        Ok(report)
    }

    fn retention_lock(&self) -> Result<File, StoreError> {
        self.disk().lock(&self.state_path("retention.lock"))
    }

    /// This also finishes what an interrupted prune began.
    fn delete_taken_out(&self) -> Result<(), StoreError> {
        for path in disk::entries(&self.jobs_folder())? {
            let id = disk::file_name(&path)
                .strip_prefix('.')
                .and_then(|name| name.strip_suffix(HALF_REMOVED));
            if let Some(job) = id.and_then(|id| id.parse().ok()).map(|id| self.job(id)) {
                for folder in [job.objects_folder(), path] {
                    fs::remove_dir_all(&folder).if_present(&folder)?;
                }
            }
        }
        Ok(())
    }
}

impl StoredJob {
    /// Counts the job in `report`, and gives its log if it is to go.
    fn judge(&self, options: Prune, report: &mut PruneReport) -> Option<Events> {
        let manifest =
            self.manifest().inspect_err(|_| report.damaged.push(self.id().clone())).ok()??;
        let lacks_it =
            |archive| self.archived(archive).is_none_or(|copy| copy.root != manifest.events.root);
        let job_id = self.id().clone();
        match manifest.ended_at.parse() {
            Ok(ended_at) if ended_at > report.cutoff => {}
            _ if self.is_held() || job_id.as_str().starts_with(GOVERNANCE_PREFIX) => {
                report.held += 1
            }
            _ if !options.include_foreign && !self.is_ours() => report.foreign += 1,
            _ if options.archive.is_some_and(lacks_it) => report.unarchived += 1,
            // The signature is checked, so that editing the date cannot get a job pruned.
            Ok(ended_at) if self.is_signed_by(&manifest) => {
                let (bytes, removed) = (self.bytes(), !options.dry_run);
                report.removed.push(Expired { job_id, ended_at, bytes, removed });
                return Some(manifest.events);
            }
            _ => report.damaged.push(job_id),
        }
        None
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

    /// Makes the job vanish in one step, so that a crash never leaves half of it.
    fn take_out(&self) -> Result<(), StoreError> {
        let disk = self.store().disk();
        disk.open(&self.mark(Mark::Ended), private_file().create(true))?;
        disk.rename(&self.folder(), &self.aside(HALF_REMOVED))?;
        [Mark::Open, Mark::Archived].into_iter().try_for_each(|mark| self.unmark(mark))
    }

    fn unmark(&self, mark: Mark) -> Result<(), StoreError> {
        let path = self.mark(mark);
        fs::remove_file(&path).if_present(&path).map(drop)
    }

    /// Whether the job is under a legal hold. In doubt, it is.
    fn is_held(&self) -> bool {
        self.mark(Mark::Held).try_exists().unwrap_or(true)
    }

    /// Puts the job under a legal hold, or releases it. Says whether that changed anything.
    pub fn set_held(&self, held: bool) -> Result<bool, StoreError> {
        let store = self.store();
        let _no_pruning = store.retention_lock()?;
        if !self.exists() {
            return Err(StoreError::NoSuchJob(self.id().to_string()));
        }
        if self.is_held() == held {
            return Ok(false);
        }
        let action = if held { JobAction::Held } else { JobAction::Released };
        store.audit().append_own(None, [self.entry(action, None)])?;
        if held {
            store.disk().create(&self.mark(Mark::Held), b"")?;
        } else {
            self.unmark(Mark::Held)?;
        }
        store.disk().sync_folder(&Mark::Held.folder(store)).map(|()| true)
    }
}
