//! The git work tree in which the program runs.
//!
//! Spans arrive only after the work is done, so the files are looked at just before a run's job
//! ends. That job gets the changes up to the run's reported end, and later changes wait for the
//! next job.

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use evidence_bundle_format::lock;
use evidence_recorder::{Contents, FileChange, JobHandle, Place, Timestamp, Workspace};
use evidence_worktree::{Change, GitError, Watcher};

/// Empty until the program starts, and outside a git work tree.
#[derive(Default)]
pub(crate) struct Watched(OnceLock<Mutex<Tree>>);

struct Tree {
    watcher: Watcher,
    place: Place,
    started: Timestamp,
    waiting: Vec<Change>,
}

impl Tree {
    fn look(&mut self) -> Result<(), GitError> {
        self.waiting.extend(self.watcher.look()?);
        // Once the commit has changed, it is not known at which one a later run began.
        self.place.git_commit.take_if(|commit| self.watcher.commit() != Some(commit));
        Ok(())
    }
}

impl Watched {
    pub(crate) fn start(&self, folder: &Path, state_folder: &Path, started: Timestamp) {
        let watcher = Watcher::start(folder, state_folder);
        let Some(work_tree) = watcher.work_tree() else { return };
        let place = Place {
            workspace_dir: folder.display().to_string(),
            work_tree: work_tree.display().to_string(),
            git_commit: watcher.commit().map(Into::into),
        };
        self.0.get_or_init(|| Mutex::new(Tree { watcher, place, started, waiting: Vec::new() }));
    }

    /// Whether files may have changed that no job has.
    pub(crate) fn has_changes(&self) -> bool {
        self.0
            .get()
            .map(lock)
            .is_some_and(|mut tree| tree.look().is_err() || !tree.waiting.is_empty())
    }
}

fn side(contents: &evidence_worktree::Contents) -> Contents<'_> {
    match contents {
        evidence_worktree::Contents::NoFile => Contents::NoFile,
        evidence_worktree::Contents::Bytes(bytes) => Contents::Bytes(bytes),
        evidence_worktree::Contents::Unknown => Contents::Unknown,
    }
}

impl Workspace for Watched {
    fn place(&self) -> Option<Place> {
        Some(lock(self.0.get()?).place.clone())
    }

    // Errors are ignored, because the job itself notes a gap for a step that it cannot store.
    fn record_changes(&self, job: &JobHandle, until: Option<Timestamp>) {
        let Some(mut tree) = self.0.get().map(lock) else { return };
        if let Err(error) = tree.look() {
            let _ = job.gap(None, &format!("the files could not be looked at: {error}"));
        }
        // An end before the program's start comes from a wrong clock, and is ignored.
        let until = until.filter(|until| *until >= tree.started);
        let is_due = |change: &mut Change| {
            until
                .is_none_or(|until| change.time.as_millis() <= until.millis().unsigned_abs().into())
        };
        for Change { path, before, after, .. } in tree.waiting.extract_if(.., is_due) {
            let (path, before, after) = (&*path.to_string_lossy(), side(&before), side(&after));
            let _ = job.file_change(FileChange { path, before, after, call_id: None });
        }
    }
}
