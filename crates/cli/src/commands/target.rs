//! Opening a TARGET: a path, a URL or a job of the store.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use evidence_diff::Changes;
use evidence_replay::{Inspection, Keep};
use evidence_store::{StoreError, StoredJob};
use evidence_verify::{Source, Verifier};

use super::verifier_options::VerifierOptions;
use crate::context::{Context, is_url};
use crate::output;

/// One job, and how to verify it.
#[derive(Debug, clap::Args)]
pub(crate) struct TargetArgs {
    /// The job: a bundle's zip, folder or URL, or a job id or the start of one
    target: PathBuf,
    #[command(flatten)]
    options: VerifierOptions,
}

impl TargetArgs {
    pub(crate) fn inspect(self, context: &Context, needs: Needs) -> Result<Inspection> {
        let verifier = self.options.verifier()?;
        Target::open(context, &verifier, &self.target)?.inspect(&verifier, needs)
    }

    pub(crate) fn with_changes<T>(
        self,
        context: &Context,
        read: impl FnOnce(&Inspection, Changes<'_>) -> Result<T>,
    ) -> Result<T> {
        let verifier = self.options.verifier()?;
        let target = Target::open(context, &verifier, &self.target)?;
        let job = target.inspect(&verifier, Needs::FIGURES)?;
        let changes = match target.stored() {
            Some(stored) => Changes::in_store(&job, stored),
            None => Changes::in_bundle(&job, &verifier, target.source()),
        };
        read(&job, changes?)
    }
}

/// What a command shows of a job.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Needs {
    pub(crate) steps: Keep,
    pub(crate) children: bool,
    pub(crate) diffs: bool,
}

impl Needs {
    pub(crate) const ALL: Self = Self { steps: Keep::Lines, children: true, diffs: true };
    pub(crate) const FIGURES: Self = Self { steps: Keep::Figures, children: false, diffs: false };
}

/// What a TARGET names.
pub(crate) struct Target {
    /// The path or the URL. For a job of the store, it is the job's folder.
    pub(crate) name: PathBuf,
    place: Place,
}

enum Place {
    Path,
    Store(StoredJob),
    #[cfg(feature = "archive")]
    Archive(evidence_archive::Download),
}

impl Target {
    /// Takes `name` as a path if that exists, else as a URL, a job id or the start of one.
    #[cfg_attr(not(feature = "archive"), expect(unused_variables))]
    pub(crate) fn open(context: &Context, verifier: &Verifier, name: &Path) -> Result<Self> {
        #[cfg(feature = "archive")]
        if let Some(download) = super::remote::download(context, verifier, name)? {
            return Ok(Self { name: name.to_owned(), place: Place::Archive(download) });
        }
        if name.symlink_metadata().is_ok() {
            return Ok(Self { name: name.to_owned(), place: Place::Path });
        }
        ensure!(!is_url(name), "URLs need a build with the feature `archive`");
        let job = match context.store()?.find_job(&name.to_string_lossy()) {
            Err(StoreError::NoSuchJob(name)) => {
                bail!("`{name}` is neither a file, a folder nor a job")
            }
            job => job?,
        };
        Ok(Self { name: job.folder(), place: Place::Store(job) })
    }

    fn stored(&self) -> Option<&StoredJob> {
        if let Place::Store(job) = &self.place { Some(job) } else { None }
    }

    /// Reads it for showing, with what the store knows of a job that has no manifest.
    pub(crate) fn inspect(&self, verifier: &Verifier, needs: Needs) -> Result<Inspection> {
        let mut job = Inspection::keeping(needs.steps, verifier, self.source(), |_| {});
        if let Some(state) = self.stored().map(StoredJob::state).transpose()? {
            job = job.in_store(state.is_abandoned(), state.alarm());
        }
        if let Some(stored) = self.stored().filter(|_| needs.children) {
            job = job.with_children(evidence_index::children(stored, output::show_progress())?);
        }
        Ok(match self.stored() {
            _ if !needs.diffs => job,
            Some(stored) => evidence_diff::with_stored_diffs(job, stored),
            None => evidence_diff::with_bundle_diffs(job, verifier, self.source()),
        })
    }

    /// Its bundle, or the log so far of a job that has not ended.
    pub(crate) fn source(&self) -> Source<'_> {
        match &self.place {
            Place::Path => Source::Path(&self.name),
            Place::Store(_) => Source::StoredJob(&self.name),
            #[cfg(feature = "archive")]
            Place::Archive(download) => download.source(),
        }
    }

    /// Its bundle alone, so a job that has not ended fails for want of a manifest.
    pub(crate) fn bundle(&self) -> Source<'_> {
        match &self.place {
            Place::Store(job) if !job.is_finished() => Source::Path(&self.name),
            _ => self.source(),
        }
    }
}
