//! All of a job's changes as one patch.

use std::collections::BTreeMap;

use evidence_bundle_format::{is_absolute_path, is_windows_path, placed_path};
use evidence_replay::{FileStatus, TouchedFile, Witness};
use evidence_verify::Text;
use serde::Serialize;

use crate::{Changes, DiffError, Obstacle, git};

/// From each file as the job found it to that file as it was last seen. It serializes as the JSON
/// of the `diff` command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Patch {
    /// A unified diff that `git apply -R` accepts. It holds recorded text as it is.
    #[serde(rename = "patch")]
    pub text: String,
    /// The folder that its paths start from, if that is known.
    pub root: Option<String>,
    /// Its files, relative to that folder.
    pub files: Vec<String>,
    /// The files that changed, or may have, and are not in it.
    pub not_shown: Vec<Remark>,
    /// The files that are in it with a caveat.
    pub caveats: Vec<Remark>,
    /// Whether the job may have changed files that neither list names.
    pub may_have_changed_more: bool,
}

/// Something to know about a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// The file, as the log spells it.
    pub path: Text,
    /// What there is to know.
    pub reason: String,
}

type Selection<'a> = BTreeMap<&'a Text, &'a TouchedFile>;

impl Changes<'_> {
    /// The patch of the files at or below `paths`, or of all files if there are none.
    pub fn patch(&self, paths: &[String]) -> Result<Patch, DiffError> {
        let account = self.account();
        let mut files = self.select(paths)?;
        files.retain(|_, file| file.status() != FileStatus::Unchanged);
        let mut root = account.workspace().map(|folder| placed_path(folder, None));
        // Git reads a patch's paths from the top of its work tree, even within a folder of that.
        let top = account.summary.work_tree.as_ref().map(|top| placed_path(top, None));
        root = top.filter(|top| root.as_ref().is_some_and(|it| within(it, top).is_some())).or(root);
        let is_outside = |file: &&TouchedFile| relative(&file.place, root.as_deref()).is_none();
        if files.values().all(is_outside)
            && !files.is_empty()
            && (root.is_none() || !paths.is_empty())
        {
            root = Some("/".to_owned());
        }
        let may_have_changed_more = account.summary.tally.may_have_changed_more;
        let mut patch = Patch { may_have_changed_more, ..Patch::default() };
        for (name, file) in files {
            let remark =
                |reason: &dyn ToString| Remark { path: name.clone(), reason: reason.to_string() };
            let path = relative(&file.place, root.as_deref());
            let text = self.file_patch(path.unwrap_or_default(), file);
            match (text, path) {
                (Ok(None), _) if file.earlier().is_some() => {}
                (Ok(None), _) => patch.not_shown.push(remark(&Obstacle::NoEarlierReading)),
                (Err(obstacle), _) => patch.not_shown.push(remark(&obstacle)),
                (Ok(Some(_)), None) => patch.not_shown.push(remark(&Obstacle::OutsideWorkspace)),
                (Ok(Some(text)), Some(path)) => {
                    patch.text += &text;
                    patch.files.push(path.to_owned());
                    patch.caveats.extend(caveat(file).map(|caveat| remark(&caveat)));
                }
            }
        }
        Ok(Patch { root, ..patch })
    }

    fn select(&self, paths: &[String]) -> Result<Selection<'_>, DiffError> {
        let account = self.account();
        let mut files = Selection::from_iter(account.files().iter().filter(|_| paths.is_empty()));
        for path in paths {
            let folder = placed_path(path, account.workspace());
            let below =
                account.files().iter().filter(|(_, file)| within(&file.place, &folder).is_some());
            let mut found = below.chain(account.file(path)).peekable();
            found.peek().ok_or_else(|| DiffError::NoSuchFile(path.clone()))?;
            files.extend(found);
        }
        Ok(files)
    }

    /// `None` if the file ended as it was first read.
    fn file_patch(&self, path: &str, file: &TouchedFile) -> Result<Option<String>, Obstacle> {
        let first = file.first_reading().ok_or(Obstacle::NoEarlierReading)?;
        let last = file.later().ok_or(Obstacle::NoLaterReading)?;
        if first.differs_from(last) == Some(false) {
            return Ok(None);
        }
        let (before, after) = (self.contents(first)?, self.contents(last)?);
        let mut sides = [(first, &before), (last, &after)].into_iter();
        if !self.includes_secrets
            && sides.any(|(reading, bytes)| {
                bytes.as_ref().is_some_and(|it| self.holds_secret(file, reading, it))
            })
        {
            return Err(Obstacle::HoldsSecret);
        }
        Ok(Some(git::file_patch(path, before.as_deref(), after.as_deref())))
    }
}

fn caveat(file: &TouchedFile) -> Option<&'static str> {
    if file.earlier().is_none() {
        return Some("an edit came before its first reading, so the patch has only the later ones");
    }
    let is_mixed = file.changes.iter().any(|change| change.witness == Witness::Interval);
    is_mixed.then_some("it also changed between two edits, and the patch has that change too")
}

/// A file's path in a patch for `root`, unless Git would refuse it there.
fn relative<'a>(place: &'a str, root: Option<&str>) -> Option<&'a str> {
    if root == Some("/") {
        return Some(place.trim_start_matches('/').trim_start_matches("../"));
    }
    let is_refused = |part: &str| matches!(part, "" | "..") || part.eq_ignore_ascii_case(".git");
    within(place, root.unwrap_or_default()).filter(|path| !path.split('/').any(is_refused))
}

/// What follows `folder` in a plain path. The empty folder is where relative paths start.
fn within<'a>(place: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        return (!is_absolute_path(place)).then_some(place);
    }
    let folder = folder.trim_end_matches('/');
    let (start, rest) = place.split_at_checked(folder.len())?;
    let is_same = start == folder || (is_windows_path(place) && start.eq_ignore_ascii_case(folder));
    rest.strip_prefix('/').filter(|_| is_same)
}
