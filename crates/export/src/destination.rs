//! Putting a finished bundle in its place, in one step and over nothing that matters.

use std::fs;
use std::path::{Path, PathBuf};

use evidence_bundle_format::Manifest;
use evidence_store::{AtPath, Disk, Staging, Store};
use evidence_verify::Source;

use crate::verified::verifier;
use crate::{ExportError, Format};

pub(crate) struct Destination {
    path: PathBuf,
    folder: PathBuf,
    format: Format,
    /// Whether an earlier export, or an empty folder, is to be replaced.
    replaces: bool,
    staging: Staging,
}

impl Destination {
    pub(crate) fn prepare(
        store: &Store,
        path: &Path,
        format: Format,
        job: &Manifest,
    ) -> Result<Self, ExportError> {
        let given = path;
        // Collecting drops a trailing slash, which would make a link look like its target.
        let path: PathBuf = std::path::absolute(path).at(path)?.components().collect();
        let folder =
            path.parent().ok_or_else(|| ExportError::Occupied(given.to_owned()))?.to_owned();
        if folder.ancestors().any(|ancestor| ancestor.ends_with("..") && !ancestor.exists()) {
            // Where `missing/..` leads cannot be checked until that folder has been made.
            folder.canonicalize().at(&folder)?;
        }
        let nearest = folder.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        if nearest
            .zip(store.jobs_folder().canonicalize().ok())
            .is_some_and(|(at, jobs)| at.starts_with(jobs))
        {
            return Err(ExportError::InsideStore(given.to_owned()));
        }
        let existing = path.symlink_metadata().if_present(&path)?;
        let may_go = |existing: &fs::Metadata| match format {
            Format::Zip => existing.is_file() && is_export_of(&path, job),
            Format::Dir => existing.is_dir() && (is_empty(&path) || is_export_of(&path, job)),
        };
        if !existing.as_ref().is_none_or(may_go) {
            return Err(ExportError::Occupied(given.to_owned()));
        }
        store.disk().make_folder(&folder)?;
        let staging = store.stage(&path)?;
        Ok(Self { path, folder, format, replaces: existing.is_some(), staging })
    }

    /// Where the bundle is written first.
    pub(crate) fn draft(&self) -> PathBuf {
        self.staging.draft()
    }

    pub(crate) fn publish(self, disk: &Disk) -> Result<(), ExportError> {
        let (draft, path) = (self.draft(), &self.path);
        match (self.format, self.replaces) {
            (Format::Zip, false) if !disk.rename_new(&draft, path)? => {
                return Err(ExportError::Occupied(self.path));
            }
            (Format::Zip, false) => {}
            // A folder cannot be renamed over one that has files, so the old one steps aside.
            (Format::Dir, true) => {
                disk.rename(path, &self.staging.displaced())?;
                disk.rename(&draft, path)?;
            }
            _ => disk.rename(&draft, path)?,
        }
        Ok(disk.sync_folder(&self.folder)?)
    }
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

/// It must pass: a changed bundle, or one with somebody's notes added, is not ours to destroy.
fn is_export_of(path: &Path, job: &Manifest) -> bool {
    let verdict = verifier().verify(Source::Path(path));
    let is_same =
        |earlier: &Manifest| earlier.recorded.is_some() && earlier.events.root == job.events.root;
    verdict.verified().is_some_and(|bundle| is_same(bundle.manifest()))
}
