//! Operating-system locks on files. A process that is stopped keeps its locks, so whatever a
//! recorder waits for has a limit.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::Disk;
use crate::error::{AtPath, StoreError};
use crate::platform::{ChangeStamp, private_file};

/// The longest that a recorder waits for another process.
pub(crate) const RECORDER_PATIENCE: Duration = Duration::from_secs(3);
/// The longest that an operator's command waits. It outlasts a lock that a gateway has left behind.
pub(crate) const OPERATOR_PATIENCE: Duration = Duration::from_secs(20);
pub(crate) const RETRY_AFTER: Duration = Duration::from_millis(2);

impl Disk {
    /// Waits for the lock that the file at `path` stands for. It is held until the file is dropped.
    pub fn lock(&self, path: &Path) -> Result<File, StoreError> {
        let file = self.open(path, private_file().create(true))?;
        file.lock().at(path)?;
        Ok(file)
    }

    /// Like [`lock`](Self::lock), but gives [`StoreError::Busy`] once `patience` is used up.
    pub(crate) fn lock_within(&self, path: &Path, patience: Duration) -> Result<File, StoreError> {
        let (deadline, busy) = (Instant::now() + patience, || StoreError::Busy(path.to_owned()));
        loop {
            let file = self.open(path, private_file().create(true))?;
            if is_taken(file.try_lock(), path)? {
                return Ok(file);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(busy());
            }
            // Waiting in the system's queue is quicker and fairer than polling, but has no time
            // limit, so another thread waits. If that thread gets the lock too late, it releases it
            // at once.
            let (give, locked) = mpsc::sync_channel(0);
            match thread::Builder::new().spawn(move || give.send(file.lock().map(|()| file))) {
                Ok(_) => return locked.recv_timeout(left).map_err(|_| busy())?.at(path),
                Err(_) => thread::sleep(RETRY_AFTER),
            }
        }
    }

    /// Makes and locks a file that stands for work in progress, or gives `None` if it exists.
    pub(crate) fn claim(&self, path: &Path) -> Result<Option<File>, StoreError> {
        loop {
            let file = match self.open(path, notes_file().create_new(true)) {
                Err(error) if error.is(ErrorKind::AlreadyExists) => return Ok(None),
                other => other?,
            };
            file.lock().at(path)?;
            // Until it was locked, another process could have removed it as abandoned.
            if is_at(&file, path)? {
                return Ok(Some(file));
            }
        }
    }
}

/// Locks a [claim](Disk::claim) whose maker is gone.
pub(crate) fn abandoned(path: &Path) -> Result<Option<File>, StoreError> {
    let Some(file) = notes_file().open(path).if_present(path)? else { return Ok(None) };
    Ok((is_taken(file.try_lock(), path)? && is_at(&file, path)?).then_some(file))
}

/// Options for a file that is locked and added to. Windows locks it only if it can be read too.
pub(crate) fn notes_file() -> OpenOptions {
    let mut options = private_file();
    options.read(true).append(true);
    options
}

/// Whether an attempt got its lock.
pub(crate) fn is_taken(attempt: Result<(), TryLockError>, path: &Path) -> Result<bool, StoreError> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause).at(path),
    }
}

fn is_at(file: &File, path: &Path) -> Result<bool, StoreError> {
    let open = ChangeStamp::from(&file.metadata().at(path)?);
    Ok(ChangeStamp::of(path).is_some_and(|named| named.file == open.file))
}
