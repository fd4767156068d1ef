//! Which files a rule is about.

use evidence_replay::Account;
use evidence_verify::format::{is_absolute_path, mask, placed_path};
use globset::GlobMatcher;

use crate::rule::{Fit, glob};

/// A glob over files, or over the folders that hold them.
///
/// It matches at any depth below the workspace or the git work tree, and anywhere in a path outside
/// them. With `./` it starts at one of the two, and an absolute one starts at the root.
#[derive(Debug, Clone)]
pub(crate) struct FilePattern {
    /// The path itself, and whatever is below it.
    globs: [GlobMatcher; 2],
    is_absolute: bool,
}

/// The folders from which a job's paths are read.
pub(crate) struct Roots(Vec<String>);

impl Roots {
    pub(crate) fn of(account: &Account) -> Self {
        let roots = account.workspace().into_iter().chain(account.summary.work_tree.as_deref());
        Self(roots.map(|root| placed_path(root, None) + "/").collect())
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
        Ok(Self { globs: [glob(&path, true)?, glob(&format!("{path}/**"), true)?], is_absolute })
    }

    /// `place` is a [plain path](placed_path).
    pub(crate) fn matches(&self, place: &str, Roots(roots): &Roots) -> bool {
        let is_match = |path: &str| self.globs.iter().any(|glob| glob.is_match(path));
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
            None
        };
        Fit::of(self.matches(place, roots), doubt)
    }
}
