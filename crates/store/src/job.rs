use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use evidence_bundle_format::{JobId, Manifest, layout};

use crate::Store;
use crate::error::{AtPath, StoreError};

/// One job's place in a store. Making one touches nothing on disk.
#[derive(Debug, Clone)]
pub struct StoredJob {
    store: Store,
    id: JobId,
}

/// A small file that says something about a job, and is named after it. Marks are kept outside the
/// job's own folder, which must stay a bundle.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Mark {
    /// Locked by whoever writes the job.
    Open,
    /// The open mark is renamed to this. It outlives the job, so that the id is never used again.
    Ended,
    Held,
    Archived,
    /// The digests and numbers that outlast an erasure.
    Erased,
}

impl Mark {
    pub(crate) fn folder(self, store: &Store) -> PathBuf {
        store.state_path(match self {
            Self::Open => "open",
            Self::Ended => "ended",
            Self::Held => "held",
            Self::Archived => "archived",
            Self::Erased => "erased",
        })
    }
}

/// A line to append to a job's mark. A line that a crash has torn lacks its `;`, and is ignored.
pub(crate) fn note(name: &str, value: impl Display) -> String {
    format!("\n{name} {value};")
}

/// The values that a mark's text has under this name.
pub(crate) fn noted<T: FromStr>(notes: &str, name: &str) -> impl Iterator<Item = T> {
    let value = move |line: &str| line.strip_prefix(name)?.strip_suffix(';')?.trim().parse().ok();
    notes.lines().filter_map(value)
}

impl StoredJob {
    pub(crate) fn new(store: Store, id: JobId) -> Self {
        Self { store, id }
    }

    /// The job's id.
    pub fn id(&self) -> &JobId {
        &self.id
    }

    /// The store that it is in.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Its folder, which is a bundle once the job has ended.
    pub fn folder(&self) -> PathBuf {
        self.store.jobs_folder().join(self.id.as_str())
    }

    /// Its log.
    pub fn log_path(&self) -> PathBuf {
        self.folder().join(layout::EVENTS)
    }

    pub(crate) fn manifest_path(&self) -> PathBuf {
        self.folder().join(layout::MANIFEST)
    }

    pub(crate) fn mark(&self, mark: Mark) -> PathBuf {
        mark.folder(&self.store).join(self.id.as_str())
    }

    pub(crate) fn unmark(&self, mark: Mark) -> Result<(), StoreError> {
        let path = self.mark(mark);
        fs::remove_file(&path).if_present(&path).map(drop)
    }

    /// The text of a closed job's mark.
    pub(crate) fn notes(&self) -> String {
        fs::read_to_string(self.mark(Mark::Ended)).unwrap_or_default()
    }

    /// A path beside the job's folder that no program takes for a job.
    pub(crate) fn aside(&self, suffix: &str) -> PathBuf {
        self.store.jobs_folder().join(format!(".{}{suffix}", self.id))
    }

    /// Whether it has a log or a manifest. A folder with neither is somebody else's.
    pub fn exists(&self) -> bool {
        self.log_path().exists() || self.is_finished()
    }

    /// Whether a job has had this id, even if that job is gone.
    pub fn was_ever_used(&self) -> bool {
        // A start makes its folder before the job has begun, and may have been killed there.
        let is_starting = || self.mark(Mark::Open).metadata().is_ok_and(|mark| mark.len() == 0);
        let has_folder = self.folder().symlink_metadata().is_ok();
        (has_folder && (!is_starting() || self.exists())) || self.mark(Mark::Ended).exists()
    }

    /// Whether it has a manifest.
    pub fn is_finished(&self) -> bool {
        self.manifest_path().exists()
    }

    /// Its manifest, unverified, or `None` if it has not ended.
    pub fn manifest(&self) -> Result<Option<Manifest>, StoreError> {
        let path = self.manifest_path();
        let manifest = fs::read(&path).if_present(&path)?.map(|bytes| Manifest::parse(&bytes));
        manifest.transpose().map_err(|cause| StoreError::Manifest { job: self.id.clone(), cause })
    }

    /// The size of its log and manifest together.
    pub fn bytes(&self) -> u64 {
        let files = [self.log_path(), self.manifest_path()];
        files.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }
}
