use std::path::{Path, PathBuf};
use std::sync::Arc;

use evidence_bundle_format::{JobId, Timestamp};
use evidence_signing::Signer;

use crate::audit::Queue;
use crate::disk::{self, Disk};
use crate::{Settings, StoreError, StoredJob, platform};

/// A handle on one state folder. Making one touches nothing on disk.
#[derive(Clone, derive_more::Debug)]
#[debug("Store({home:?})")]
pub struct Store {
    home: Arc<Path>,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    disk: Disk,
    pub(crate) audit_queue: Arc<Queue>,
    pub(crate) host_signer: Option<Arc<dyn Signer>>,
    pub(crate) host_settings: Option<Arc<Settings>>,
}

impl Store {
    /// The store in this folder, which is made when something is first written.
    pub fn at(home: impl AsRef<Path>) -> Self {
        // Absolute, so that a host may change its working folder while jobs run.
        let home: Arc<Path> = std::path::absolute(&home).as_deref().unwrap_or(home.as_ref()).into();
        Self {
            clock: Arc::new(Timestamp::now),
            disk: Disk::default().of_home(home.clone()),
            home,
            audit_queue: Arc::default(),
            host_signer: None,
            host_settings: None,
        }
    }

    /// The store at `KOLO_HOME`, else at `~/.kolo` (`%LOCALAPPDATA%\KoLo` on Windows).
    pub fn from_env() -> Result<Self, StoreError> {
        let named = std::env::var_os("KOLO_HOME").filter(|home| !home.is_empty());
        named
            .map(PathBuf::from)
            .or_else(platform::default_home)
            .map(Self::at)
            .ok_or(StoreError::NoHome)
    }

    /// The same store, telling the time by `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        // A queue's writer dates every entry by its own clock, so the queue cannot be shared.
        Self { clock: Arc::new(clock), audit_queue: Arc::default(), ..self }
    }

    /// The same store, signing everything with `signer`. It never makes a key file.
    #[must_use]
    pub fn with_signer(self, signer: impl Signer + 'static) -> Self {
        Self { host_signer: Some(Arc::new(signer)), ..self }
    }

    /// The same store, with these settings in place of those in `kolo.json`.
    #[must_use]
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { host_settings: Some(Arc::new(settings)), ..self }
    }

    /// The same store, writing through `disk`.
    #[must_use]
    pub fn with_disk(self, disk: Disk) -> Self {
        Self { disk: disk.of_home(self.home.clone()), audit_queue: Arc::default(), ..self }
    }

    /// The state folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whether the folder is there, and is either empty or has something of a store in it.
    pub fn exists(&self) -> bool {
        let parts = ["kolo.json", "identity", "evidence", "evidence-state", "audit"];
        // A folder that cannot be read may well be one, and using it gives the better error.
        let is_empty = || self.home.read_dir().map_or(true, |mut files| files.next().is_none());
        let has = |part: &&str| self.home.join(part).symlink_metadata().is_ok();
        self.home.is_dir() && (parts.iter().any(has) || is_empty())
    }

    /// The time by the store's clock.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// How the store writes.
    pub fn disk(&self) -> &Disk {
        &self.disk
    }

    /// The folder that holds one folder for each job.
    pub fn jobs_folder(&self) -> PathBuf {
        self.home.join("evidence")
    }

    pub(crate) fn all_objects_folder(&self) -> PathBuf {
        self.home.join("evidence-objects")
    }

    /// The folder of the exports that were asked for over HTTP, each named `JOB-TIME`.
    pub fn exports_folder(&self) -> PathBuf {
        self.home.join("evidence-exports")
    }

    /// A path among our own bookkeeping, which other gateways know nothing of.
    pub fn state_path(&self, name: &str) -> PathBuf {
        self.home.join("evidence-state").join(name)
    }

    /// The job with this id, whether or not it exists.
    pub fn job(&self, id: JobId) -> StoredJob {
        StoredJob::new(self.clone(), id)
    }

    /// Every job, in order of id.
    pub fn jobs(&self) -> Result<Vec<StoredJob>, StoreError> {
        self.jobs_starting_with("")
    }

    /// The jobs whose ids start so, in order of id.
    pub fn jobs_starting_with(&self, prefix: &str) -> Result<Vec<StoredJob>, StoreError> {
        let mut jobs = self.jobs_named_in(&self.jobs_folder())?;
        jobs.retain(|job| job.id().as_str().starts_with(prefix) && job.exists());
        Ok(jobs)
    }

    pub(crate) fn jobs_named_in(&self, folder: &Path) -> Result<Vec<StoredJob>, StoreError> {
        let entries = disk::entries(folder)?;
        let mut ids: Vec<JobId> =
            entries.iter().filter_map(|path| disk::file_name(path).parse().ok()).collect();
        ids.sort_unstable();
        Ok(ids.into_iter().map(|id| self.job(id)).collect())
    }
}
