//! Opening a TARGET: a path, a URL or a job of the store.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use evidence_replay::Inspection;
use evidence_store::{StoreError, StoredJob};
use evidence_verify::{Source, Verifier};

use super::verifier_options::VerifierOptions;
use crate::context::{Context, is_url};

/// One job, and how to verify it.
#[derive(Debug, clap::Args)]
pub(crate) struct TargetArgs {
    /// A zip, its URL, a folder, a job id or the start of one
    target: PathBuf,
    #[command(flatten)]
    options: VerifierOptions,
}

impl TargetArgs {
    pub(crate) fn inspect(self, context: &Context) -> Result<Inspection> {
        let verifier = self.options.verifier()?;
        Target::open(context, &verifier, &self.target)?.inspect(&verifier)
    }

    pub(crate) fn inspect_in_full(self, context: &Context) -> Result<Inspection> {
        let verifier = self.options.verifier()?;
        Target::open(context, &verifier, &self.target)?.inspect_in_full(&verifier)
    }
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

    /// Reads it for showing, with what the store knows of a job that has no manifest.
    pub(crate) fn inspect(&self, verifier: &Verifier) -> Result<Inspection> {
        let inspection = Inspection::of(verifier, self.source());
        let Place::Store(job) = &self.place else { return Ok(inspection) };
        let state = job.state()?;
        Ok(inspection.in_store(state.is_abandoned(), state.alarm()))
    }

    /// The same, with the job's children.
    pub(crate) fn inspect_in_full(&self, verifier: &Verifier) -> Result<Inspection> {
        let inspection = self.inspect(verifier)?;
        let Place::Store(job) = &self.place else { return Ok(inspection) };
        Ok(inspection.with_children(evidence_index::children(job)?))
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
