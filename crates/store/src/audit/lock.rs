//! The lock by which writers of every implementation exclude each other.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::AuditLog;
use crate::{AtPath, StoreError, platform};

const STALE_AFTER: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(2);

pub(super) struct WriterLock {
    path: PathBuf,
    _turn: File,
}

fn our_pid() -> String {
    format!("{}\n", std::process::id())
}

impl AuditLog {
    pub(super) fn lock(&self) -> Result<WriterLock, StoreError> {
        // Our own writers queue on an operating-system lock first. So they do not poll, and no two
        // of them can both find `.lock` stale and remove each other's.
        let disk = self.store.disk();
        let turn = disk.lock(&self.store.state_path("audit.lock"))?;
        let (path, draft) = (self.folder.join(".lock"), self.folder.join(".lock.tmp"));
        loop {
            // Moved into place whole: an empty lock left by a crash would stall everyone.
            disk.create(&draft, our_pid().as_bytes())?;
            if disk.rename_new(&draft, &path)? {
                return Ok(WriterLock { path, _turn: turn });
            }
            if is_stale(&path) {
                fs::remove_file(&path).if_present(&path)?;
            } else {
                std::thread::sleep(RETRY_AFTER);
            }
        }
    }
}

fn is_stale(path: &Path) -> bool {
    let written = path.symlink_metadata().and_then(|lock| lock.modified());
    // A lock from the future, after the clock was set back, must not be waited for either.
    let age = written.map(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()));
    let pid = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok());
    age.is_ok_and(|age| age > STALE_AFTER) || pid.is_some_and(platform::process_is_gone)
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        if fs::read_to_string(&self.path).is_ok_and(|pid| pid == our_pid()) {
            // A lock that cannot be removed goes stale by itself.
            let _ = fs::remove_file(&self.path);
        }
    }
}
