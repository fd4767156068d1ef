//! Putting a finished bundle in its place, in one step and over nothing that matters.

use std::fs;
use std::path::{Path, PathBuf};

use evidence_bundle_format::{FileEntry, Files, Manifest, layout};
use evidence_store::{AtPath, Disk, Staging, Store};
use evidence_verify::Source;

use crate::verified::verifier;
use crate::{Contents, ExportError, Format};

pub(crate) struct Destination {
    path: PathBuf,
    folder: PathBuf,
    format: Format,
    /// Whether an earlier export, or an empty folder, is to be replaced.
    replaces: bool,
    /// The files of that export.
    earlier: Files,
    staging: Staging,
}

impl Destination {
    /// Only an earlier export of `job` may be replaced, so with `None` no file is.
    pub(crate) fn prepare(
        store: &Store,
        path: &Path,
        format: Format,
        job: Option<&Manifest>,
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
        let earlier = match (&existing, format) {
            (None, _) => Some(Files::new()),
            (Some(it), Format::Dir) if it.is_dir() && is_empty(&path) => Some(Files::new()),
            (Some(it), Format::Dir) if it.is_dir() => {
                job.and_then(|job| files_of_export(&path, job))
            }
            (Some(it), Format::Zip) if it.is_file() => {
                job.and_then(|job| files_of_export(&path, job))
            }
            (Some(_), _) => None,
        };
        let earlier = earlier.ok_or_else(|| ExportError::Occupied(given.to_owned()))?;
        store.disk().make_folder(&folder)?;
        let staging = store.stage(&path)?;
        Ok(Self { path, folder, format, replaces: existing.is_some(), earlier, staging })
    }

    /// The earlier export may be the last copy of what the store has lost since.
    pub(crate) fn check_nothing_is_lost(&self, new: &Contents) -> Result<(), ExportError> {
        let is_dropped = |(name, earlier): (&String, &FileEntry)| match new.manifest.files.get(name)
        {
            None => new.absent_linked_job.is_some() || !new.missing.is_empty(),
            Some(now) => {
                name == layout::AUDIT_SLICE
                    && !new.unavailable_audit_seqs.is_empty()
                    && now.size < earlier.size
            }
        };
        match self.earlier.iter().any(is_dropped) {
            true => Err(ExportError::EarlierHoldsMore(self.path.clone())),
            false => Ok(()),
        }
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

/// The files of an earlier export of this job. One that fails verification is never replaced.
fn files_of_export(path: &Path, job: &Manifest) -> Option<Files> {
    let verdict = verifier().verify(Source::Path(path));
    let is_same =
        |earlier: &Manifest| earlier.recorded.is_some() && earlier.events.root == job.events.root;
    let earlier = verdict.verified()?.manifest();
    is_same(earlier).then(|| earlier.files.clone())
}
