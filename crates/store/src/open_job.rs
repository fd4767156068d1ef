//! The right to write one job, and the order in which its files become durable.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Seek, SeekFrom};
use std::path::PathBuf;

use evidence_bundle_format::audit::JobAction;
use evidence_bundle_format::{Events, FileEntry, JobId, Manifest};

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::job_entries::span_note;
use crate::platform::{private_file, private_folder, start_writing_out};
use crate::{Store, StoredJob};

/// A long log goes to the disk in parts of this size while it is still being written.
const WRITE_OUT_BYTES: u64 = 1 << 20;

/// A job that this process alone may write. Its lock is what tells others that it is running, and
/// the operating system releases that lock however the process ends.
#[derive(Debug)]
pub struct OpenJob {
    job: StoredJob,
    mark: File,
    log: File,
    log_path: PathBuf,
    /// The length of the log's whole lines.
    length: u64,
    /// Whether a failed write may have left part of a line after them.
    torn: bool,
}

impl Store {
    /// Claims an id that no job has had. The job appears when it [begins](OpenJob::begin).
    pub fn create_job(&self, id: JobId) -> Result<OpenJob, StoreError> {
        let job = self.job(id);
        let (folder, used) = (job.folder(), || StoreError::IdUsed(job.id().clone()));
        if job.mark(Mark::Ended).exists() {
            return Err(used());
        }
        self.disk().make_folder(&self.jobs_folder())?;
        match private_folder().create(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(used()),
            other => other.at(&folder),
        }?;
        let draft = job.aside(".log");
        OpenJob::lock(job, draft, private_file().create(true).truncate(true))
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
        let _one_at_a_time =
            self.store().disk().lock(&self.store().state_path("take-over.lock"))?;
        // In this order: whoever had the job closed it before letting go.
        if self.is_locked()? || (self.is_finished() && !self.is_open()) {
            return Ok(None);
        }
        OpenJob::lock(self.clone(), self.log_path(), &private_file()).map(Some)
    }
}

impl OpenJob {
    fn lock(job: StoredJob, log_path: PathBuf, options: &OpenOptions) -> Result<Self, StoreError> {
        let mark = job.store().disk().lock(&job.mark(Mark::Open))?;
        let mut log = options.open(&log_path).at(&log_path)?;
        let length = log.seek(SeekFrom::End(0)).at(&log_path)?;
        Ok(Self { job, mark, log, log_path, length, torn: false })
    }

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

    /// Moves the `torn` bytes that end the log to a file beside the job's objects, and describes
    /// that file. Where an earlier attempt has made it already, the first bytes set aside stand.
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

    /// Moves a new job's log, with its first line, into place. So no crash leaves a job that has
    /// nothing to sign, nor an audit entry of a job that is not there.
    pub fn begin(&mut self) -> Result<(), StoreError> {
        let store = self.job.store();
        self.sync()?;
        store.disk().rename(&self.log_path, &self.job.log_path())?;
        self.log_path = self.job.log_path();
        store.disk().sync_folder(&self.job.folder())?;
        store.disk().sync_folder(&store.jobs_folder())
    }

    /// Notes in the audit log that the job has begun.
    pub fn note_start(&self) -> Result<(), StoreError> {
        self.note(JobAction::Started, None)
    }

    /// Ends the job: its objects, its log, its manifest and its folder become durable in that order.
    pub fn commit(&self, manifest: &Manifest) -> Result<(), StoreError> {
        let job = &self.job;
        let text = manifest
            .to_json()
            .map_err(|cause| StoreError::Manifest { job: job.id().clone(), cause })?;
        job.sync_objects()?;
        self.sync()?;
        job.store().disk().replace_from(
            &job.aside(".manifest"),
            &job.manifest_path(),
            text.as_bytes(),
        )?;
        job.store().disk().sync_folder(&job.folder())
    }

    /// Notes the end of a committed job in the audit log, and closes it. Until this has succeeded
    /// the job is among the [open ones](Store::open_jobs), so a later recorder makes up for it.
    pub fn note_end(self, manifest: &Manifest) -> Result<(), StoreError> {
        self.note(JobAction::Ended, Some(manifest.events))?;
        self.close()
    }

    /// Takes the job off the [open ones](Store::open_jobs).
    pub fn close(self) -> Result<(), StoreError> {
        let store = self.job.store();
        store.disk().make_folder(&Mark::Ended.folder(store))?;
        store.disk().rename(&self.job.mark(Mark::Open), &self.job.mark(Mark::Ended))
    }

    /// Writes an audit entry, and keeps its `seq` in the mark so that it is found without a search.
    fn note(&self, action: JobAction, events: Option<Events>) -> Result<(), StoreError> {
        let link = self.job.store().audit().append_own(None, [self.job.entry(action, events)])?;
        let note = link.map(|link| span_note(action, link)).unwrap_or_default();
        let path = self.job.mark(Mark::Open);
        (&self.mark).seek(SeekFrom::End(0)).at(&path)?;
        self.job.store().disk().write(&self.mark, &path, note.as_bytes())
    }
}
