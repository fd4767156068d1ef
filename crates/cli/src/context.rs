//! What every command is given, and what it gives back.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use evidence_ledger::Ledger;
use evidence_recorder::Recorder;
use evidence_store::Store;
use serde::Serialize;

use crate::output;

/// How a command that ran to its end turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Success,
    /// A check failed. The command has said why.
    Failure,
    /// The exit code of a program that the command stood in for.
    Exit(u8),
}

impl Outcome {
    pub(crate) fn success_if(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failure }
    }
}

/// The options that every command accepts. In its help they follow its own.
#[derive(Debug, clap::Args)]
pub(crate) struct Context {
    /// The state folder, which holds the jobs and the key [default: KOLO_HOME, else ~/.kolo]
    #[arg(long, global = true, display_order = 100, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Print JSON on standard output
    #[arg(long, global = true, display_order = 101)]
    pub(crate) json: bool,
    /// For an s3:// URL, get credentials from this machine's metadata service if no AWS_* variable
    /// gives them
    #[cfg(feature = "archive")]
    #[arg(long, global = true, display_order = 102)]
    pub(crate) instance_credentials: bool,
}

impl Context {
    pub(crate) fn store(&self) -> Result<Store> {
        Ok(self.home.as_ref().map_or_else(Store::from_env, |home| Ok(Store::at(home)))?)
    }

    /// A mistyped folder must not pass as a store in which nothing is wrong.
    pub(crate) fn existing_store(&self) -> Result<Store> {
        let store = self.store()?;
        anyhow::ensure!(store.exists(), "there is no state folder at {}", store.home().display());
        Ok(store)
    }

    /// The store, for a command that makes the first key. Only the default place cannot be mistyped.
    pub(crate) fn store_with_key(&self) -> Result<Store> {
        let is_named = self.home.is_some() || std::env::var_os("KOLO_HOME").is_some();
        let store = if is_named { self.existing_store() } else { self.store() };
        let store = store.map_err(|error| {
            anyhow!("{error}; to start one with a new key, make an empty folder there first")
        })?;
        if store.existing_keys()?.is_empty() {
            output::warn(format!("{} had no key, so one is made", store.home().display()));
        }
        Ok(store)
    }

    /// The store, for a command to which a missing folder is an empty one. It may be a typing slip.
    pub(crate) fn store_or_warn(&self) -> Result<Store> {
        self.existing_store().inspect_err(|error| output::warn(error)).or_else(|_| self.store())
    }

    pub(crate) fn ledger(&self) -> Result<Ledger> {
        self.existing_store().map(Ledger::new)
    }

    pub(crate) fn recorder(&self) -> Result<Recorder> {
        Ok(recorder_of(self.store()?)?)
    }

    /// Prints one result: `value` as a line of JSON with `--json`, else `text` for people.
    pub(crate) fn print(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        if self.json { output::json(value) } else { output::line(text()) }
    }

    /// Reports the error that ended a command.
    pub(crate) fn report(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        output::error(&message);
        if self.json {
            // The error is on standard error already, and there is nowhere to report a second one.
            let _ = output::json(&serde_json::json!({ "ok": false, "error": message }));
        }
    }
}

pub(crate) fn recorder_of(store: Store) -> Result<Recorder, evidence_recorder::Error> {
    Recorder::builder(store).on_problem(|problem| output::warn(problem)).open()
}

/// Whether a TARGET is meant as a URL. It may hold a password, so it is not printed as given.
pub(crate) fn is_url(target: &Path) -> bool {
    target.to_string_lossy().contains("://") && target.symlink_metadata().is_err()
}

/// An error in the arguments that clap cannot see. It exits with 2.
pub(crate) fn usage_error(message: &str) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).into()
}
