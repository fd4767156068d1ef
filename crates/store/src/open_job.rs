//! The right to write one job, and the order in which its files become durable.

use std::fs::{self, File};
use std::io::{ErrorKind, Seek, SeekFrom};
use std::path::PathBuf;

use evidence_bundle_format::audit::{JobAction, JobEntry};
use evidence_bundle_format::{Events, FileEntry, JobId, Manifest};

use crate::error::{AtPath, StoreError};
use crate::job::{Mark, note};
use crate::locks::{RECORDER_PATIENCE, notes_file};
use crate::platform::{private_file, start_writing_out};
use crate::{Store, StoredJob};

/// A long log goes to the disk in parts of this size while it is still being written.
const WRITE_OUT_BYTES: u64 = 1 << 20;

/// A job that this process alone may write. Its lock is what tells others that it is running, and
/// the operating system releases that lock however the process ends.
#[derive(Debug)]
pub struct OpenJob {
    job: StoredJob,
    /// This field comes before `mark`, so that it is dropped while the lock is still held.
    unbegun: UndoStart,
    mark: File,
    log: File,
    log_path: PathBuf,
    /// The length of the log's whole lines.
    length: u64,
    /// Whether a failed write may have left part of a line after them.
    torn: bool,
    /// Whether another process began the job, and so wrote objects before `log` was opened.
    is_taken_over: bool,
}

/// Removes what was made for a job that never began.
#[derive(Debug)]
struct UndoStart(Option<StoredJob>);

impl Drop for UndoStart {
    fn drop(&mut self) {
        // If this fails the mark stays, and a later recorder tries again.
        let _ = self.0.as_ref().map(StoredJob::undo_start);
    }
}

impl Store {
    /// Claims an id that no job has had. The job appears when it [begins](OpenJob::begin).
    pub fn create_job(&self, id: JobId) -> Result<OpenJob, StoreError> {
        let job = self.job(id);
        let (disk, used) = (self.disk(), || StoreError::IdUsed(job.id().clone()));
        job.clear_failed_start()?;
        if job.was_ever_used() {
            return Err(used());
        }
        // The mark comes first, so that whatever a kill leaves of a start can be found.
        let mark = disk.claim(&job.mark(Mark::Open))?.ok_or_else(used)?;
        let made = disk.make_folder(&self.jobs_folder()).and_then(|()| {
            if job.was_ever_used() { Err(used()) } else { disk.make_new_folder(&job.folder()) }
        });
        if let Err(error) = made {
            job.unmark(Mark::Open)?;
            return Err(if error.is(ErrorKind::AlreadyExists) { used() } else { error });
        }
        let (unbegun, log_path) = (UndoStart(Some(job.clone())), job.draft_log());
        let log = disk.open(&log_path, private_file().create(true).truncate(true))?;
        Ok(OpenJob {
            job,
            unbegun,
            mark,
            log,
            log_path,
            length: 0,
            torn: false,
            is_taken_over: false,
        })
    }

    /// Our jobs that were opened and not closed. This costs the same however many jobs have ended.
    pub fn open_jobs(&self) -> Result<Vec<StoredJob>, StoreError> {
        self.jobs_named_in(&Mark::Open.folder(self))
    }
}

impl StoredJob {
    /// Whether it is among the [open jobs](Store::open_jobs).
    pub fn is_open(&self) -> bool {
        self.mark(Mark::Open).exists()
    }

    /// Takes over a job whose recorder is gone. Gives `None` if somebody has it or has closed it.
    pub fn take_over(&self) -> Result<Option<OpenJob>, StoreError> {
        let (disk, lock) = (self.store().disk(), self.store().state_path("take-over.lock"));
        let _one_at_a_time = disk.lock_within(&lock, RECORDER_PATIENCE)?;
        // The lock is tested first, because a recorder closes its job before it releases the lock.
        if self.is_locked()? || (self.is_finished() && !self.is_open()) {
            return Ok(None);
        }
        let (mark_path, log_path) = (self.mark(Mark::Open), self.log_path());
        let mut log = private_file().open(&log_path).at(&log_path)?;
        let mark = disk.open(&mark_path, notes_file().create(true))?;
        mark.lock().at(&mark_path)?;
        let length = log.seek(SeekFrom::End(0)).at(&log_path)?;
        let (job, unbegun) = (self.clone(), UndoStart(None));
        Ok(Some(OpenJob {
            job,
            unbegun,
            mark,
            log,
            log_path,
            length,
            torn: false,
            is_taken_over: true,
        }))
    }

    fn draft_log(&self) -> PathBuf {
        self.aside(".log")
    }

    /// Removes a job that never began, which frees its id. The caller has locked its mark.
    pub(crate) fn undo_start(&self) -> Result<(), StoreError> {
        for path in [self.draft_log(), self.log_path()] {
            fs::remove_file(&path).if_present(&path)?;
        }
        fs::remove_dir(self.folder()).if_present(&self.folder())?;
        self.unmark(Mark::Open)
    }
}

impl OpenJob {
    /// The job.
    pub fn job(&self) -> &StoredJob {
        &self.job
    }

    /// Adds whole lines to the log. On an error none of them counts, and appending can go on.
    pub fn append(&mut self, lines: &[u8]) -> Result<(), StoreError> {
        if self.torn {
            self.cut_to(self.length)?;
        }
        self.torn = true;
        self.job.store().disk().write(&self.log, &self.log_path, lines)?;
        self.torn = false;
        let start = self.length / WRITE_OUT_BYTES * WRITE_OUT_BYTES;
        self.length += lines.len() as u64;
        if self.length >= start + WRITE_OUT_BYTES {
            start_writing_out(&self.log, start..start + WRITE_OUT_BYTES);
        }
        Ok(())
    }

    fn cut_to(&mut self, length: u64) -> Result<(), StoreError> {
        self.log
            .set_len(length)
            .and_then(|()| self.log.seek(SeekFrom::End(0)))
            .at(&self.log_path)?;
        self.length = length;
        Ok(())
    }

    /// Makes the log so far durable.
    pub fn sync(&self) -> Result<(), StoreError> {
        self.job.store().disk().sync(&self.log, &self.log_path)
    }

    /// Moves the `torn` bytes at the end of the log to a file beside the job's objects, and returns
    /// that file's digest and size. If an earlier attempt has made the file already, it is kept.
    pub fn set_aside(&mut self, torn: &[u8]) -> Result<Option<FileEntry>, StoreError> {
        let (disk, path) = (self.job.store().disk(), self.job.objects_folder().join("torn"));
        if !torn.is_empty() {
            if !path.exists() {
                disk.replace(&path, torn)?;
                disk.sync_folder(&self.job.objects_folder())?;
            }
            self.cut_to(self.length.saturating_sub(torn.len() as u64))?;
        }
        Ok(fs::read(&path).if_present(&path)?.map(|bytes| FileEntry::of(&bytes)))
    }

    /// Moves a new job's log into place once it has its first line. So a crash leaves neither a job
    /// with nothing to sign nor an audit entry of a job that is not there.
    pub fn begin(&mut self) -> Result<(), StoreError> {
        let store = self.job.store();
        self.sync()?;
        store.disk().rename(&self.log_path, &self.job.log_path())?;
        self.log_path = self.job.log_path();
        store.disk().sync_folder(&self.job.folder())?;
        store.disk().sync_folder(&store.jobs_folder())?;
        self.unbegun.0 = None;
        Ok(())
    }

    /// Notes in the audit log that the job of this agent has begun.
    pub fn note_start(&self, agent: Option<&str>) -> Result<(), StoreError> {
        self.note(JobAction::Started, agent, None)
    }

    /// Ends the job: its objects, its log, its manifest and its folder become durable in that order.
    pub fn commit(&self, manifest: &Manifest) -> Result<(), StoreError> {
        let job = &self.job;
        let text = manifest
            .to_json()
            .map_err(|cause| StoreError::Manifest { job: job.id().clone(), cause })?;
        let older = (!self.is_taken_over).then_some(&self.log);
        job.store().disk().sync_files_in(&job.objects_folder(), older)?;
        self.sync()?;
        job.store().disk().replace_from(
            &job.aside(".manifest"),
            &job.manifest_path(),
            text.as_bytes(),
        )?;
        job.store().disk().sync_folder(&job.folder())
    }

    /// Notes the end of a committed job in the audit log, and closes it. Until this has succeeded,
    /// the job is among the [open ones](Store::open_jobs), so a later recorder will try again.
    pub fn note_end(self, manifest: &Manifest) -> Result<(), StoreError> {
        self.note(JobAction::Ended, manifest.agent.as_deref(), Some(manifest.events))?;
        self.add_to_mark(&self.job.notes_of_objects()?)?;
        self.close()
    }

    /// Takes the job off the [open ones](Store::open_jobs).
    pub fn close(self) -> Result<(), StoreError> {
        let store = self.job.store();
        store.disk().make_folder(&Mark::Ended.folder(store))?;
        store.disk().rename(&self.job.mark(Mark::Open), &self.job.mark(Mark::Ended))
    }

    /// Writes an audit entry, and keeps its `seq` in the mark so that it is found without a search.
    fn note(
        &self,
        action: JobAction,
        agent: Option<&str>,
        events: Option<Events>,
    ) -> Result<(), StoreError> {
        let entry = JobEntry::new(self.job.id().clone(), action, events.map(Into::into));
        let entry = JobEntry { agent: agent.map(Into::into), ..entry }.into();
        let link = self.job.store().audit().append_own_or_defer(None, &entry)?;
        link.map_or(Ok(()), |link| self.add_to_mark(&note(action.name(), link.seq)))
    }

    fn add_to_mark(&self, notes: &str) -> Result<(), StoreError> {
        if notes.is_empty() {
            return Ok(());
        }
        self.job.store().disk().write(&self.mark, &self.job.mark(Mark::Open), notes.as_bytes())
    }
}
