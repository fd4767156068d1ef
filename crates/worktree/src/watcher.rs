use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::git::Repository;
use crate::seen::{self, Seen};
use crate::{Contents, GitError};

/// Beyond this, the contents of uncommitted files are not kept, and only their stamps are compared.
const MAX_KEPT_BYTES: u64 = 256 << 20;

/// A file that has changed between two looks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Relative to the watcher's folder if it lies within that, and else absolute.
    pub path: PathBuf,
    /// What it was.
    pub before: Contents,
    /// What it is.
    pub after: Contents,
    /// The latest that it can have happened, since 1970.
    pub time: Duration,
}

/// Remembers a folder's files from one look to the next.
pub struct Watcher {
    folder: PathBuf,
    unwatched: PathBuf,
    repository: Option<Repository>,
    /// The commit at the last look. Every file that is not in `seen` matched it then.
    commit: Option<String>,
    /// The files that may differ from that commit, by their absolute paths.
    seen: BTreeMap<PathBuf, Seen>,
    kept_bytes: u64,
    last_look: Duration,
}

fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    evidence_store::platform::resolved(&path).unwrap_or(path)
}

impl Watcher {
    /// Takes the first look. What is uncommitted now is no change. Nothing within `unwatched`, such
    /// as the recorder's own state folder, is ever read.
    pub fn start(folder: &Path, unwatched: &Path) -> Self {
        let (folder, last_look) = (real(folder), seen::now());
        let found = Repository::around(&folder)
            .and_then(|repository| Some((repository.status().ok()?, repository)));
        let mut watcher = Self {
            folder,
            unwatched: real(unwatched),
            repository: None,
            commit: None,
            seen: BTreeMap::new(),
            kept_bytes: 0,
            last_look,
        };
        if let Some((status, repository)) = found {
            status.changed.iter().for_each(|path| _ = watcher.read(repository.root.join(path)));
            (watcher.commit, watcher.repository) = (status.commit, Some(repository));
        }
        watcher
    }

    /// The root of the git work tree that it watches, if there is one.
    pub fn work_tree(&self) -> Option<&Path> {
        self.repository.as_ref().map(|repository| &*repository.root)
    }

    /// The commit that was checked out at the last look.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// Watches this file from now on, even if git ignores it or it lies elsewhere.
    pub fn watch(&mut self, path: &Path) {
        let path = real(&self.folder.join(path));
        if !self.seen.contains_key(&path) {
            self.read(path);
        }
    }

    /// Reads a file, and gives what was seen of it before.
    fn read(&mut self, path: PathBuf) -> Option<Seen> {
        if path.starts_with(&self.unwatched) {
            return None;
        }
        let earlier =
            self.seen.remove(&path).inspect(|earlier| self.kept_bytes -= earlier.contents.size());
        let now = Seen::read(&path, MAX_KEPT_BYTES.saturating_sub(self.kept_bytes));
        self.kept_bytes += now.contents.size();
        self.seen.insert(path, now);
        earlier
    }

    /// What has changed since the last look. After an error, the next look makes up for it.
    pub fn look(&mut self) -> Result<Vec<Change>, GitError> {
        let time = seen::now();
        let mut committed = self.newly_changed()?;
        let stale = self
            .seen
            .iter()
            .filter(|(path, seen)| !seen.is_current(path))
            .map(|(path, _)| path.clone());
        let paths = BTreeSet::from_iter(stale.chain(committed.keys().cloned()));
        let mut changes = Vec::new();
        for path in paths {
            let earlier = self.read(path.clone());
            let Some(now) = self.seen.get(&path) else { continue };
            let (before, is_untouched) = match earlier {
                Some(earlier) => (
                    earlier.contents,
                    earlier.stamp == now.stamp && now.contents == Contents::Unknown,
                ),
                // Git also lists an untouched file that is no longer ignored, or after a commit.
                None => (
                    committed.remove(&path).unwrap_or(Contents::Unknown),
                    now.stamp.is_some_and(|stamp| seen::is_older(stamp, self.last_look)),
                ),
            };
            if !is_untouched && (before != now.contents || before == Contents::Unknown) {
                // A removal changes the nearest folder that is left.
                let time = path.ancestors().find_map(seen::stamp).map_or(time, |it| it.changed);
                let path = path.strip_prefix(&self.folder).unwrap_or(&path).to_owned();
                changes.push(Change { path, before, after: now.contents.clone(), time });
            }
        }
        self.last_look = time;
        Ok(changes)
    }

    /// The files that were as the last commit has them and may no longer be, with those contents.
    fn newly_changed(&mut self) -> Result<HashMap<PathBuf, Contents>, GitError> {
        let Some(repository) = &self.repository else { return Ok(HashMap::new()) };
        let status = repository.status()?;
        let moved = repository.differences([self.commit.as_deref(), status.commit.as_deref()])?;
        let is_new =
            |path: &Path| !self.seen.contains_key(path) && !path.starts_with(&self.unwatched);
        let paths = status.changed.iter().chain(&moved).map(PathBuf::as_path);
        let paths = Vec::from_iter(paths.filter(|path| is_new(&repository.root.join(path))));
        let commit = self.commit.as_deref().filter(|_| !paths.is_empty());
        let committed = commit
            .map(|commit| repository.checked_out(commit, &paths))
            .transpose()?
            .unwrap_or_default();
        let earlier = |path: &Path| committed.get(path).cloned().unwrap_or(Contents::NoFile);
        let changed =
            paths.into_iter().map(|path| (repository.root.join(path), earlier(path))).collect();
        self.commit = status.commit;
        Ok(changed)
    }
}
