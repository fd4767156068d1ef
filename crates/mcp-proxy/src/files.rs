//! The files that a call names, and which of their contents may be stored.
//!
//! The proxy can read files that the server would refuse, and a reply does not say which paths it
//! accepted: a tool may ignore an argument, or succeed for only some of its `paths`. So the evidence
//! of acceptance is mostly that the file has changed.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use evidence_bundle_format::{FileEffect, PathArgument};
use evidence_canonical_json::Value;
use evidence_hash_chain::Digest;
use evidence_recorder::ToolOutcome;
use evidence_store::file_digest;
use evidence_store::platform::resolved;

/// The folders in which the server is meant to work.
pub(crate) struct Folders {
    workspace: Option<PathBuf>,
    /// With links resolved, as are those that are `served`.
    real_workspace: Option<PathBuf>,
    served: Vec<PathBuf>,
}

pub(crate) struct NamedFile {
    /// As the snapshot gives it: absolute, or relative to the workspace.
    pub(crate) path: PathBuf,
    /// The same path, made absolute.
    location: PathBuf,
    /// Where links lead. For a file that does not exist, that is where it would be made.
    real: PathBuf,
    was: Entry,
    /// It is the call's only file, and lies in the workspace.
    is_sole_target: bool,
    /// It is one of a list, of which a tool may refuse each and still succeed.
    is_among_paths: bool,
    /// It lies in the workspace or in a served folder.
    is_served: bool,
    /// The digest of the call's `content`, for a file that is not served.
    intended: Option<Digest>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Absent,
    /// A regular file of this size.
    File(u64),
    Other,
}

impl Folders {
    pub(crate) fn new(workspace: Option<PathBuf>) -> Self {
        let real_workspace = workspace.as_ref().and_then(|folder| folder.canonicalize().ok());
        Self { workspace, served: real_workspace.iter().cloned().collect(), real_workspace }
    }

    pub(crate) fn serve(&mut self, folder: &Path) {
        self.served.extend(folder.canonicalize().ok().filter(|folder| folder.is_dir()));
    }

    pub(crate) fn named_in(&self, tool: &str, arguments: Value<'_>) -> Vec<NamedFile> {
        // Edit tools also name files in patches, in lists of edits and under other keys.
        let edited = FileEffect::of(tool, arguments, false).edits;
        let kinds = arguments
            .members()
            .filter_map(|(name, value)| Some((PathArgument::named(&name.as_str()?)?, value)));
        // A name that only suggests a path is no reason to read a file.
        let mut values: Vec<_> = kinds.filter(|(kind, _)| *kind != PathArgument::Likely).collect();
        values.sort_by_key(|(kind, _)| *kind);
        let texts = values
            .iter()
            .flat_map(|&(_, value)| value.items().chain([value]))
            .filter_map(Value::as_str)
            .chain(edited.iter().map(|path| Cow::from(&**path)));
        let mut seen = HashSet::new();
        let texts: Vec<_> =
            texts.filter(|text| !text.is_empty() && seen.insert(text.clone())).collect();
        let (lists, singles): (Vec<_>, Vec<_>) =
            values.into_iter().partition(|(kind, _)| *kind == PathArgument::Files);
        let is_alone = texts.len() == 1 && lists.is_empty();
        let singles: Vec<_> = singles.into_iter().filter_map(|(_, value)| value.as_str()).collect();
        let mut content = None;
        let named = texts.iter().filter_map(|text| {
            let (path, location) = self.resolve(text)?;
            let is_among_paths = !is_alone && !singles.contains(text);
            let (real, was) =
                (resolved(&location).unwrap_or_else(|| location.clone()), Entry::at(&location));
            let lies_in = |folder| real.starts_with(folder);
            let is_served = self.served.iter().any(lies_in);
            let is_sole_target = is_alone && self.real_workspace.iter().any(lies_in);
            let digest = || arguments.field("content").as_str().map(|text| Digest::of(&*text));
            let intended = (!is_served).then(|| *content.get_or_insert_with(digest)).flatten();
            Some(NamedFile {
                path,
                location,
                real,
                was,
                is_sole_target,
                is_among_paths,
                is_served,
                intended,
            })
        });
        named.collect()
    }

    /// The path to record and its absolute form, read as the official filesystem server reads it:
    /// `~` is the home folder, and `..` undoes the name before it even if that is a link.
    fn resolve(&self, text: &str) -> Option<(PathBuf, PathBuf)> {
        let path = match Path::new(text).strip_prefix("~") {
            Ok(rest) => std::env::home_dir()?.join(rest),
            Err(_) => text.into(),
        };
        let joined =
            if path.is_absolute() { path.clone() } else { self.workspace.as_ref()?.join(&path) };
        if !path.components().any(|part| part == Component::ParentDir) {
            return Some((path, joined));
        }
        let mut plain = PathBuf::new();
        for part in joined.components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                _ => plain.push(part),
            }
        }
        Some((plain.clone(), plain))
    }
}

impl NamedFile {
    /// Whether the server has shown that it accepts this file, which held `before` at the call.
    pub(crate) fn was_accepted(&self, outcome: ToolOutcome, before: &[u8]) -> bool {
        let was_read = match self.was {
            Entry::Absent => true,
            // The files of `/proc` misstate their size, and change by themselves.
            Entry::File(size) => size == before.len() as u64,
            Entry::Other => false,
        };
        // A link that has been put in its place gives no right to the file behind it.
        let leads_elsewhere = self.location.canonicalize().is_ok_and(|now| now != self.real);
        if !was_read || leads_elsewhere {
            return false;
        }
        match outcome {
            ToolOutcome::Failed => false,
            ToolOutcome::Ok if !self.is_among_paths => {
                self.is_sole_target || self.has_changed(before)
            }
            // Nothing says that the server took this path, so the change could be another program's.
            ToolOutcome::Ok | ToolOutcome::Unknown => {
                let is_as_intended = |digest| file_digest(&self.real) == Some(digest);
                self.has_changed(before)
                    && (self.is_served || self.intended.is_some_and(is_as_intended))
            }
        }
    }

    fn has_changed(&self, before: &[u8]) -> bool {
        Entry::at(&self.real) != self.was || fs::read(&self.real).is_ok_and(|now| now != before)
    }
}

impl AsRef<Path> for NamedFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl Entry {
    fn at(path: &Path) -> Self {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => Self::File(metadata.len()),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Absent,
            _ => Self::Other,
        }
    }
}
