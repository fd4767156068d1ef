use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use tempfile::TempPath;

use crate::error::{AtPath, StoreError};
use crate::platform::{self, private_file, private_folder};

/// Up to this many files are synced one by one, since syncing a whole file system may wait for the
/// writes of other programs.
const SYNCED_ONE_BY_ONE: usize = 64;

/// The calls on which durability rests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiskOperation {
    /// Writing to a file. An injected failure writes half, as a full disk may.
    Write,
    /// Syncing a file or a folder.
    Sync,
    /// Moving a file or a folder into place.
    Rename,
}

type Faults = dyn Fn(DiskOperation, &Path) -> io::Result<()> + Send + Sync;

/// Private, durable writing. Every write, sync and rename in the state folder goes through here.
#[derive(Clone, Default)]
pub struct Disk {
    faults: Option<Arc<Faults>>,
    /// The state folder. If root makes a file there, the file is given to the folder's owner.
    home: Option<Arc<Path>>,
}

impl Disk {
    /// A disk that asks `faults` before each operation, to test what happens when one fails.
    pub fn with_faults(
        faults: impl Fn(DiskOperation, &Path) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { faults: Some(Arc::new(faults)), home: None }
    }

    pub(crate) fn of_home(self, home: Arc<Path>) -> Self {
        Self { home: Some(home), ..self }
    }

    fn is_in_home(&self, path: &Path) -> bool {
        self.home.as_ref().is_some_and(|home| parent(path).starts_with(home))
    }

    fn allow(&self, operation: DiskOperation, path: &Path) -> io::Result<()> {
        self.faults.as_ref().map_or(Ok(()), |faults| faults(operation, path))
    }

    /// Makes a folder and its missing parents, durably.
    pub fn make_folder(&self, path: &Path) -> Result<(), StoreError> {
        if path.is_dir() {
            return Ok(());
        }
        self.make_folder(parent(path))?;
        match self.make_new_folder(path) {
            Err(error) if !path.is_dir() => Err(error),
            _ => self.sync_folder(parent(path)),
        }
    }

    /// Makes a folder that must not exist, without syncing it.
    pub(crate) fn make_new_folder(&self, path: &Path) -> Result<(), StoreError> {
        private_folder().create(path).at(path)?;
        if self.is_in_home(path)
            && let Ok(folder) = File::open(path)
        {
            platform::hand_over(&folder, path);
        }
        Ok(())
    }

    /// Opens a file, making its folder first if that is missing.
    pub fn open(&self, path: &Path, options: &OpenOptions) -> Result<File, StoreError> {
        let file = match options.open(path).if_present(path)? {
            Some(file) => file,
            None => self.make_folder(parent(path)).and_then(|()| options.open(path).at(path))?,
        };
        if self.is_in_home(path) {
            platform::hand_over(&file, path);
        }
        Ok(file)
    }

    /// Writes to `file`, which is at `path`.
    pub fn write(&self, mut file: &File, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        match self.allow(DiskOperation::Write, path) {
            Ok(()) => file.write_all(bytes),
            Err(fault) => file.write_all(&bytes[..bytes.len() / 2]).and(Err(fault)),
        }
        .at(path)
    }

    /// Makes the contents of `file`, which is at `path`, durable.
    pub fn sync(&self, file: &File, path: &Path) -> Result<(), StoreError> {
        self.sync_by(path, || platform::sync(file, File::sync_data))
    }

    /// Makes a folder's entries durable.
    pub fn sync_folder(&self, path: &Path) -> Result<(), StoreError> {
        self.sync_by(path, || platform::sync_folder(path))
    }

    /// Makes a folder's files durable, with their names. Many are synced at once, given a file that
    /// was opened before they were written.
    pub(crate) fn sync_files_in(
        &self,
        folder: &Path,
        older: Option<&File>,
    ) -> Result<(), StoreError> {
        let files = entries(folder)?;
        // A failure may be that of an unrelated file, so the syncs below decide.
        if let Some(older) = older.filter(|_| files.len() > SYNCED_ONE_BY_ONE)
            && self.allow(DiskOperation::Sync, folder).is_ok()
            && platform::sync_file_system(folder, older)
        {
            return Ok(());
        }
        files.iter().try_for_each(|path| self.sync(&private_file().open(path).at(path)?, path))?;
        if files.is_empty() { Ok(()) } else { self.sync_folder(folder) }
    }

    /// A network file system that cannot sync can still hold evidence, so that is no error.
    fn sync_by(
        &self,
        path: &Path,
        sync: impl FnOnce() -> io::Result<()>,
    ) -> Result<(), StoreError> {
        match self.allow(DiskOperation::Sync, path).and_then(|()| sync()) {
            Err(error) if platform::is_unsupported(&error) => Ok(()),
            other => other.at(path),
        }
    }

    /// Renames a file or a folder, replacing a file at `to`.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<(), StoreError> {
        self.allow(DiskOperation::Rename, to).and_then(|()| fs::rename(from, to)).at(to)
    }

    /// Renames a file unless `to` exists, and says whether it did. Either way `from` is gone.
    pub fn rename_new(&self, from: &Path, to: &Path) -> Result<bool, StoreError> {
        let from = TempPath::try_from_path(from).at(from)?;
        self.allow(DiskOperation::Rename, to).at(to)?;
        match from.persist_noclobber(to) {
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            other => other.map(|()| true).map_err(io::Error::from).at(to),
        }
    }

    /// Writes a whole file, without syncing it. In the state folder, a failure leaves no part of it.
    pub fn create(&self, path: &Path, bytes: &[u8]) -> Result<File, StoreError> {
        let open = || self.open(path, private_file().create(true).truncate(true));
        let file = open().or_else(|error| {
            // Root may have been killed before it could hand the file over.
            let is_roots = error.is(io::ErrorKind::PermissionDenied) && self.is_in_home(path);
            if is_roots && fs::remove_file(path).is_ok() { open() } else { Err(error) }
        })?;
        self.write(&file, path, bytes).inspect_err(|_| self.discard(path))?;
        Ok(file)
    }

    /// Replaces a file so that readers, and a crash, see the old contents or the new. The caller
    /// must be the file's only writer, and syncs the folder if the new contents must last.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        self.replace_from(&path.with_added_extension("tmp"), path, bytes)
    }

    pub(crate) fn replace_from(
        &self,
        draft: &Path,
        path: &Path,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        let synced = self.sync(&self.create(draft, bytes)?, draft);
        synced.and_then(|()| self.rename(draft, path)).inspect_err(|_| self.discard(draft))
    }

    fn discard(&self, path: &Path) {
        if self.is_in_home(path) {
            // The error that led here is the one to report.
            let _ = fs::remove_file(path);
        }
    }
}

/// A file name that no other process makes. The names of one process sort from oldest to newest.
pub(crate) fn unique_name() -> String {
    static LAST: Mutex<u128> = Mutex::new(0);
    let mut last = evidence_bundle_format::lock(&LAST);
    *last = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().max(*last + 1);
    format!("{:020}-{}", *last, std::process::id())
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The entries of a folder, which has none if it is missing.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let entries = fs::read_dir(folder).if_present(folder)?.into_iter().flatten();
    entries.map(|entry| Ok(entry.at(folder)?.path())).collect()
}

/// A path's last part, or nothing if that is not Unicode.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
