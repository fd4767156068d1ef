//! Copying a state folder while it is in use. Recording goes on, and never waits for this.
//!
//! The order of copying makes the copy a state that a crash could have left. A file is copied
//! before whatever it refers to: the tree and the marks before the audit log, `HEAD` before the
//! months, the log before the jobs, a run's first job before its linked jobs, and their logs before
//! their snapshots. A prune is noted before it happens, so finished jobs come first of all.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use evidence_bundle_format::JobId;
use evidence_bundle_format::layout::MANIFEST;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, Disk, Staging, StoreError, StoredJob, file_name, month_of};
use serde::Serialize;
use walkdir::WalkDir;

use crate::{Ledger, LedgerError};

const AUDIT: &str = "audit";
const JOBS: &str = "evidence";
const OBJECTS: &str = "evidence-objects";
const TREE: &str = "evidence-state/tree";

/// A backup that has been made. It serializes as `backup` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Backup {
    /// Its folder, which is a state folder itself.
    pub path: PathBuf,
    /// How many jobs it has.
    pub jobs: usize,
    /// How many of them had not ended.
    pub unfinished: usize,
}

impl Ledger {
    /// Copies the whole state folder, with its key, to a folder that is new or empty. The copy
    /// appears whole or not at all. `progress` is told how many jobs are done, of how many.
    pub fn back_up(
        &self,
        to: &Path,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Backup, LedgerError> {
        let (store, disk) = (&self.store, self.store.disk());
        let (path, staging) = self.place_for(to)?;
        let copy = staging.draft();
        let (copier, keys) = (Copier::new(disk, store.home(), &copy), self.own_keys()?);
        let (mut finished, jobs) = (BTreeSet::new(), store.jobs()?);
        for (done, job) in (1..).zip(&jobs) {
            finished.extend((job.is_finished() && copier.job(job)?).then(|| job.id().clone()));
            progress(done, jobs.len());
        }

        let no_checkpoints = self.lock()?;
        copier.copy(TREE, |_| true)?;
        drop(no_checkpoints);
        let has_own_turn =
            |path: &Path| [AUDIT, JOBS, OBJECTS, TREE].map(Path::new).contains(&path);
        copier.copy("", |path| !has_own_turn(path) && !is_transient(path))?;
        copier.copy(AUDIT, |path| month_of(path).is_none() && !is_transient(path))?;
        copier.copy(AUDIT, |path| month_of(path).is_some())?;

        let mut backup = Backup { path, jobs: finished.len(), unfinished: 0 };
        for job in copier.logs(store.jobs()?, finished)? {
            copier.objects(&job)?;
            if !job.exists() {
                return Err(changed(&format!("job {} was removed", job.id())));
            }
            backup.jobs += 1;
            let manifest = copy.join(JOBS).join(job.id().as_str()).join(MANIFEST);
            backup.unfinished += usize::from(!manifest.exists());
        }
        if !keys.is_empty() && keys != self.own_keys()? {
            return Err(changed("the key was rotated"));
        }
        disk.rename(&copy, &backup.path)?;
        backup.path.parent().map_or(Ok(()), |parent| disk.sync_folder(parent))?;
        Ok(backup)
    }

    /// The backup's whole path, and a temporary folder beside it.
    fn place_for(&self, to: &Path) -> Result<(PathBuf, Staging), LedgerError> {
        let refusal = |why| Err(LedgerError::NoBackup(format!("{} {why}", to.display())));
        let (path, home) = (std::path::absolute(to).at(to)?, self.store.home());
        let known = path.ancestors().find_map(|folder| folder.canonicalize().ok());
        if known.unwrap_or_default().starts_with(home.canonicalize().at(home)?) {
            return refusal("is within the state folder");
        }
        if path.exists() && fs::remove_dir(&path).is_err() {
            return refusal("exists already; name a new folder");
        }
        let parent = path.parent().unwrap_or(&path);
        self.store.disk().make_folder(parent)?;
        let staging = self.store.stage(&path)?;
        Ok((path, staging))
    }
}

fn changed(what: &str) -> LedgerError {
    LedgerError::NoBackup(format!("{what} meanwhile; run it again"))
}

/// What is not copied. The audit lock would stall the copy's first writer, the index is a cache,
/// and the notes of running exports would make the copy delete the original's drafts.
fn is_transient(path: &Path) -> bool {
    let name = file_name(path);
    match path.parent().and_then(Path::to_str) {
        Some(AUDIT) => name.starts_with(".lock"),
        Some("evidence-state") => name.contains(".sqlite") || name == "exporting",
        _ => false,
    }
}

/// Copies from one folder to the same places in another, privately and durably.
pub(crate) struct Copier<'a> {
    disk: &'a Disk,
    from: &'a Path,
    to: &'a Path,
}

impl<'a> Copier<'a> {
    pub(crate) fn new(disk: &'a Disk, from: &'a Path, to: &'a Path) -> Self {
        Self { disk, from, to }
    }

    /// Says whether the job outlasted its copying. If not, none of it is kept.
    fn job(&self, job: &StoredJob) -> Result<bool, StoreError> {
        self.log(job).and_then(|()| self.objects(job))?;
        let places = [JOBS, OBJECTS].map(|folder| Path::new(folder).join(job.id().as_str()));
        let outlasted = job.exists();
        for copy in places.iter().filter(|_| !outlasted).map(|place| self.to.join(place)) {
            fs::remove_dir_all(&copy).if_present(&copy)?;
        }
        Ok(outlasted)
    }

    fn log(&self, job: &StoredJob) -> Result<(), StoreError> {
        // A manifest that appears from now on would be ahead of the copied log.
        let is_finished = job.is_finished();
        let place = Path::new(JOBS).join(job.id().as_str());
        self.copy(place, |path| is_finished || !path.ends_with(MANIFEST))
    }

    fn objects(&self, job: &StoredJob) -> Result<(), StoreError> {
        self.copy(Path::new(OBJECTS).join(job.id().as_str()), |_| true)
    }

    /// Copies the logs that are not `done`, with those that their runs go on in meanwhile, and gives
    /// their jobs.
    fn logs(
        &self,
        mut jobs: Vec<StoredJob>,
        mut done: BTreeSet<JobId>,
    ) -> Result<Vec<StoredJob>, StoreError> {
        jobs.retain(|job| !done.contains(job.id()));
        jobs.sort_by_cached_key(|job| job.first_job().is_ok_and(|first| first.is_some()));
        let (mut waiting, mut copied) = (VecDeque::from(jobs), Vec::new());
        while let Some(job) = waiting.pop_front() {
            if done.insert(job.id().clone()) {
                self.log(&job)?;
                waiting.extend(job.with_linked_jobs().into_iter().filter(StoredJob::exists));
                copied.push(job);
            }
        }
        Ok(copied)
    }

    /// Copies what is `wanted` within `place`, following links. What goes meanwhile is passed over.
    pub(crate) fn copy(
        &self,
        place: impl AsRef<Path>,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<(), StoreError> {
        let within = |path: &Path| path.strip_prefix(self.from).unwrap_or(path).to_owned();
        let (root, mut folders) = (self.from.join(place), Vec::new());
        let walk = WalkDir::new(&root).follow_links(true).into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || wanted(&within(it.path()))) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    self.disk.make_folder(folders.push_mut(self.to.join(within(entry.path()))))?;
                }
                Ok(entry) if entry.file_type().is_file() => {
                    self.file(entry.path(), &self.to.join(within(entry.path())))?;
                }
                Ok(_) => {}
                Err(error) => {
                    let (path, cause) =
                        (error.path().unwrap_or(&root).to_owned(), io::Error::from(error));
                    if cause.kind() != ErrorKind::NotFound || path.is_symlink() {
                        return Err(StoreError::Io { path, cause });
                    }
                }
            }
        }
        folders.iter().try_for_each(|folder| self.disk.sync_folder(folder))
    }

    fn file(&self, from: &Path, to: &Path) -> Result<(), StoreError> {
        let Some(mut source) = File::open(from).if_present(from)? else { return Ok(()) };
        let mut copy = self.disk.open(to, private_file().create_new(true))?;
        io::copy(&mut source, &mut copy).at(to)?;
        self.disk.sync(&copy, to)
    }
}
