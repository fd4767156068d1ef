//! Taking jobs out of the store, so that neither a crash nor a full disk leaves half of one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_bundle_format::audit::{JobAction, JobEntry, LogId, StoreEntry};

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::platform::private_file;
use crate::{Store, StoredJob, disk};

const HALF_REMOVED: &str = ".pruned";

/// A job that is being removed. Its folder is renamed to `.JOB.pruned`. If the disk is too full for
/// the audit entry, the name is `.JOB@COUNT@ROOT.pruned`, from which that entry is written later.
struct TakenOut {
    job: StoredJob,
    owed: Option<LogId>,
}

impl TakenOut {
    fn folder(&self) -> PathBuf {
        let owed = self.owed.map(|log| format!("@{}@{}", log.count, log.root)).unwrap_or_default();
        self.job.aside(&(owed + HALF_REMOVED))
    }

    fn at(store: &Store, path: &Path) -> Option<Self> {
        let name = disk::file_name(path).strip_prefix('.')?.strip_suffix(HALF_REMOVED)?;
        let (id, owed) = match name.split('@').collect::<Vec<_>>()[..] {
            [id] => (id, None),
            [id, count, root] => {
                (id, Some(LogId { root: root.parse().ok()?, count: count.parse().ok()? }))
            }
            _ => return None,
        };
        Some(Self { job: store.job(id.parse().ok()?), owed })
    }

    /// Makes the job vanish in one step.
    fn move_aside(&self) -> Result<(), StoreError> {
        let (job, disk) = (&self.job, self.job.store().disk());
        disk.open(&job.mark(Mark::Ended), private_file().create(true))?;
        disk.rename(&job.folder(), &self.folder())?;
        job.unmark(Mark::Archived)
    }

    /// Frees the job's space, and leaves only its empty folder and its empty mark.
    fn empty(&self) -> Result<(), StoreError> {
        let (objects, mark) = (self.job.objects_folder(), self.job.mark(Mark::Ended));
        remove(&objects)?;
        private_file().truncate(true).open(&mark).if_present(&mark)?;
        disk::entries(&self.folder())?.iter().try_for_each(|path| remove(path))
    }
}

/// Removes a file or a folder, if it is there.
pub(super) fn remove(path: &Path) -> Result<(), StoreError> {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).if_present(path).map(drop)
}

fn prune_entry(job: &StoredJob, log: LogId) -> StoreEntry {
    job.removal_entry(JobAction::Pruned, Some(log)).into()
}

impl StoredJob {
    pub(super) fn removal_entry(&self, action: JobAction, log: Option<LogId>) -> JobEntry {
        let manifest = self.manifest().ok().flatten();
        let (ended_at, agent) = manifest
            .map(|it| (it.ended_at.parse().ok(), it.agent.as_deref().map(Into::into)))
            .unwrap_or_default();
        JobEntry { ended_at, agent, ..JobEntry::new(self.id().clone(), action, log) }
    }

    /// Takes out a job whose removal is already in the audit log.
    pub(super) fn take_out(&self) -> Result<(), StoreError> {
        TakenOut { job: self.clone(), owed: None }.move_aside()
    }
}

impl Store {
    /// Notes these jobs in the audit log, and takes them out. The caller has the retention lock.
    pub(super) fn note_and_take_out(
        &self,
        jobs: &[(StoredJob, LogId)],
        patience: Duration,
    ) -> Result<(), StoreError> {
        let entries = jobs.iter().map(|(job, log)| prune_entry(job, *log));
        let is_owed = match self.audit().append_own_within(None, entries, patience) {
            Err(error) if error.is_for_want_of_space() => true,
            other => other.map(|_| false)?,
        };
        for (job, log) in jobs {
            let going = TakenOut { job: job.clone(), owed: is_owed.then_some(*log) };
            going.move_aside()?;
        }
        if is_owed { self.disk().sync_folder(&self.jobs_folder()) } else { Ok(()) }
    }

    /// Deletes what has been taken out, also by a prune that was cut short, and writes the entries
    /// that are owed once there is room for them.
    pub(super) fn delete_taken_out(&self, patience: Duration) -> Result<(), StoreError> {
        let found = disk::entries(&self.jobs_folder())?;
        let mut owing = Vec::new();
        for gone in found.iter().filter_map(|path| TakenOut::at(self, path)) {
            gone.empty()?;
            if gone.owed.is_some() {
                owing.push(gone);
            } else {
                fs::remove_dir(gone.folder()).if_present(&gone.folder())?;
            }
        }
        if owing.is_empty() {
            return Ok(());
        }
        let _one_at_a_time = self.retention_lock(patience)?;
        owing.retain(|gone| gone.folder().exists());
        let entries = owing.iter().filter_map(|gone| Some(prune_entry(&gone.job, gone.owed?)));
        self.audit().append_own_within(None, entries, patience)?;
        owing.iter().try_for_each(|gone| fs::remove_dir(gone.folder()).at(&gone.folder()))
    }
}
