//! Work in progress that a kill can leave behind, and its removal by a later process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::{Store, StoredJob, disk, locks};

const STAGING_NOTES: &str = "exporting";
const DISPLACED: &str = "old";

/// A hidden folder in which a file is put together, beside its destination so that it can be
/// renamed there. It is removed when this is dropped, or after a kill by the next
/// [`Store::clear_up`].
#[derive(Debug)]
pub struct Staging {
    destination: PathBuf,
    /// Names the destination to later processes, and is locked while the folder is in use.
    note: PathBuf,
    _lock: File,
}

impl Staging {
    fn folder(&self) -> PathBuf {
        self.destination.with_file_name(format!(".exporting-{}", disk::file_name(&self.note)))
    }

    /// Where the new contents are written first.
    pub fn draft(&self) -> PathBuf {
        self.folder().join("new")
    }

    /// Where to move a folder that is to be replaced. It moves back if nothing replaces it.
    pub fn displaced(&self) -> PathBuf {
        self.folder().join(DISPLACED)
    }

    fn remove(&self) -> Result<(), StoreError> {
        let (folder, destination) = (self.folder(), &self.destination);
        let is_ours = folder.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_ours && destination.symlink_metadata().is_err() {
            fs::rename(self.displaced(), destination).if_present(destination)?;
        }
        fs::remove_dir_all(&folder).if_present(&folder)?;
        fs::remove_file(&self.note).at(&self.note)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // After a failure the note stays, so this is tried again.
        let _ = self.remove();
    }
}

impl Store {
    /// Makes the place in which the contents of `destination`, an absolute path, are put together.
    pub fn stage(&self, destination: &Path) -> Result<Staging, StoreError> {
        // What others left must not stop this.
        let _ = self.clear_staging();
        let (disk, note) = (self.disk(), self.state_path(STAGING_NOTES).join(disk::unique_name()));
        let lock = disk.claim(&note)?.ok_or(ErrorKind::AlreadyExists.into()).at(&note)?;
        let staging = Staging { destination: destination.to_owned(), note, _lock: lock };
        disk.write(&staging._lock, &staging.note, &serde_json::to_vec(destination.as_os_str())?)?;
        disk.make_new_folder(&staging.folder())?;
        Ok(staging)
    }

    /// Clears up after processes that have died: writes the audit entries that they deferred, and
    /// removes their unfinished exports and the jobs that they never began.
    pub fn clear_up(&self) -> Result<(), StoreError> {
        let cleared = self.clear_staging().and(self.clear_failed_starts());
        self.audit().write_waiting().and(cleared)
    }

    fn clear_staging(&self) -> Result<(), StoreError> {
        for note in disk::entries(&self.state_path(STAGING_NOTES))? {
            let Some(mut lock) = locks::abandoned(&note)? else { continue };
            let mut text = Vec::new();
            lock.read_to_end(&mut text).at(&note)?;
            match serde_json::from_slice::<OsString>(&text) {
                Ok(path) => drop(Staging { destination: path.into(), note, _lock: lock }),
                // The folder is made only after the note is whole.
                Err(_) => fs::remove_file(&note).at(&note)?,
            }
        }
        Ok(())
    }

    fn clear_failed_starts(&self) -> Result<(), StoreError> {
        self.open_jobs()?.iter().try_for_each(StoredJob::clear_failed_start)
    }
}

impl StoredJob {
    /// Frees the id, if a process was killed while it was starting this job.
    pub(crate) fn clear_failed_start(&self) -> Result<(), StoreError> {
        let path = self.mark(Mark::Open);
        // A mark with a note is that of a job which did begin, so its id stays used.
        if path.exists()
            && !self.exists()
            && let Some(mark) = locks::abandoned(&path)?
            && mark.metadata().at(&path)?.len() == 0
            && !self.exists()
        {
            self.undo_start()?;
        }
        Ok(())
    }
}
