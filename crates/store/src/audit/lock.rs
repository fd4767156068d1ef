//! The audit log's lock. Gateways honour it too. It is the file `.lock`, with a process id in it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::AuditLog;
use crate::locks::RETRY_AFTER;
use crate::{AtPath, Disk, StoreError, platform};

const STALE_AFTER: Duration = Duration::from_secs(15);

pub(super) struct WriterLock<'a> {
    disk: &'a Disk,
    path: PathBuf,
    /// Whether we made the file. A gateway in another container may have our process id.
    was_taken: bool,
    /// What `.lock` holds while it is ours.
    pid: String,
    _turn: File,
}

impl AuditLog {
    pub(super) fn turn_path(&self) -> PathBuf {
        self.store.state_path("audit.lock")
    }

    /// Gives [`StoreError::Busy`] once `patience` is used up.
    pub(super) fn lock(&self, patience: Duration) -> Result<WriterLock<'_>, StoreError> {
        // Our own writers first queue on an operating-system lock. That way they need not poll, and
        // none of them can take the `.lock` of another living one for stale.
        let (disk, began) = (self.store.disk(), Instant::now());
        let turn = disk.lock_within(&self.turn_path(), patience)?;
        let path = self.folder.join(".lock");
        let pid = format!("{}\n", std::process::id());
        let mut lock = WriterLock { disk, path, was_taken: false, pid, _turn: turn };
        lock.take(patience.saturating_sub(began.elapsed()))?;
        Ok(lock)
    }
}

impl WriterLock<'_> {
    /// Takes `.lock`, for the first time or after losing it.
    pub(super) fn take(&mut self, patience: Duration) -> Result<(), StoreError> {
        let (path, began) = (&self.path, Instant::now());
        let draft = path.with_file_name(".lock.tmp");
        loop {
            // It is renamed into place, since an empty lock left by a crash would stall everyone.
            let drafted = self.disk.create(&draft, self.pid.as_bytes())?.metadata();
            // The file system's clock dated the other lock, so it must tell the time now too.
            let now = drafted.and_then(|file| file.modified()).at(&draft)?;
            self.was_taken = self.disk.rename_new(&draft, path)?;
            if self.was_taken {
                return Ok(());
            }
            if is_stale(path, now) {
                fs::remove_file(path).if_present(path)?;
            } else if began.elapsed() >= patience {
                return Err(StoreError::Busy(path.clone()));
            } else {
                std::thread::sleep(RETRY_AFTER);
            }
        }
    }

    /// This is false if the process was suspended for so long that a gateway has taken the lock.
    pub(super) fn is_held(&self) -> bool {
        // This is asked three times for each entry, and one short read is the quickest way.
        let mut text = [0; 16];
        let read = File::open(&self.path).and_then(|mut file| file.read(&mut text));
        self.was_taken && read.is_ok_and(|length| text[..length] == *self.pid.as_bytes())
    }
}

fn is_stale(path: &Path, now: SystemTime) -> bool {
    let written = path.symlink_metadata().and_then(|lock| lock.modified());
    // A lock from the future, after the clock was set back, must not be waited for either.
    let age = written.map(|time| now.duration_since(time).unwrap_or_else(|ahead| ahead.duration()));
    let pid = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok());
    // A gateway that is only stopped would write its entry on waking, and fork the chain.
    let is_old = age.is_ok_and(|age| age > STALE_AFTER);
    pid.is_some_and(platform::process_is_gone)
        || (is_old && !pid.is_some_and(platform::process_is_stopped))
}

impl Drop for WriterLock<'_> {
    fn drop(&mut self) {
        if self.is_held() {
            // A lock that cannot be removed goes stale by itself.
            let _ = fs::remove_file(&self.path);
        }
    }
}
