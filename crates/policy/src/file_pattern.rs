//! Which files a rule is about.

use evidence_replay::Account;
use evidence_verify::format::{is_absolute_path, mask, placed_path};
use globset::GlobMatcher;

use crate::fit::{Fit, glob};

/// A glob over files, or over the folders that hold them.
///
/// It matches at any depth below the workspace or the git work tree, and anywhere in a path outside
/// them. With `./` it starts at one of the two, and an absolute one starts at the root.
#[derive(Debug, Clone)]
pub(crate) struct FilePattern {
    /// The path itself, and whatever is below it.
    globs: [GlobMatcher; 2],
    /// The folders above its files. Moving or removing one of them changes those files too.
    folders: Vec<GlobMatcher>,
    is_absolute: bool,
}

/// A job's workspace and git work tree, from which relative patterns start.
pub(crate) struct Roots(Vec<String>);

impl Roots {
    pub(crate) fn of(account: &Account) -> Self {
        let roots = account.workspace().into_iter().chain(account.summary.work_tree.as_deref());
        Self(roots.map(|root| placed_path(root, None) + "/").collect())
    }

    /// Whether `place` is a root or a folder above one. Nearly every command runs in such a folder.
    fn are_in(&self, place: &str) -> bool {
        self.0.iter().any(|root| root.strip_prefix(place).is_some_and(|rest| rest.starts_with('/')))
    }
}

impl FilePattern {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let text = text.trim().replace('\\', "/");
        let path = text.trim_end_matches("/**").trim_end_matches('/');
        // Whose home it is cannot be known, so any will do.
        let path = path.strip_prefix("~/").unwrap_or(path);
        let is_absolute = is_absolute_path(path) || path.is_empty();
        let path = match path.strip_prefix("./") {
            _ if is_absolute => path.to_owned(),
            _ if path == "." => "**".to_owned(),
            Some(path) => path.to_owned(),
            None => format!("**/{path}"),
        };
        if path.split('/').any(|part| part == "..") {
            return Err("paths are matched without `..`; give the folder's name".to_owned());
        }
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let folders = folders.filter(|folder| !folder.is_empty() && !folder.ends_with('*'));
        // A cut inside braces gives no glob.
        let folders = folders.filter_map(|folder| glob(folder, true).ok()).collect();
        let globs = [glob(&path, true)?, glob(&format!("{path}/**"), true)?];
        Ok(Self { globs, folders, is_absolute })
    }

    /// Whether a [plain path](placed_path) may stand for one of its files.
    pub(crate) fn may_be(&self, place: &str, roots: &Roots) -> bool {
        self.is_match(&self.globs, place, roots) || self.near_miss(place, roots).is_some()
    }

    fn near_miss(&self, place: &str, roots: &Roots) -> Option<&'static str> {
        if !roots.are_in(place) && self.is_match(&self.folders, place, roots) {
            return Some("it is about a folder that may hold such a file");
        }
        let on_windows = place.contains('\\').then(|| placed_path(&place.replace('\\', "/"), None));
        let is_match = on_windows.is_some_and(|place| self.is_match(&self.globs, &place, roots));
        is_match.then_some("it names such a file, if a backslash separates folders")
    }

    fn is_match(&self, globs: &[GlobMatcher], place: &str, Roots(roots): &Roots) -> bool {
        let is_match = |path: &str| globs.iter().any(|glob| glob.is_match(path));
        let mut inside = roots.iter().filter_map(|root| place.strip_prefix(root)).peekable();
        let is_root = roots.iter().any(|root| root.strip_suffix('/') == Some(place));
        match self.is_absolute || (inside.peek().is_none() && !is_root) {
            true => is_match(place),
            false => inside.any(is_match),
        }
    }

    pub(crate) fn fit(&self, place: &str, roots: &Roots) -> Fit {
        let doubt = if place.contains(mask::START) {
            Some("a mask hides a part of the path")
        } else if self.is_absolute && !place.starts_with('/') && !place.contains(":/") {
            Some("the job does not say where its relative paths start")
        } else {
            self.near_miss(place, roots)
        };
        Fit::of(self.is_match(&self.globs, place, roots), doubt)
    }
}
