//! Where things are in this repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub(crate) fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// A shell in the repository's root.
pub(crate) fn shell() -> Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    Ok(shell)
}

/// Builds the `kurahi` binary with a cargo profile, `dev` or `release`, and gives its path.
pub(crate) fn kurahi(profile: &str) -> Result<PathBuf> {
    let shell = shell()?;
    let format = "--message-format=json-render-diagnostics";
    let messages =
        cmd!(shell, "cargo build -q -p evidence-cli --profile {profile} {format}").read()?;
    let executable = |line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into())
    };
    messages.lines().find_map(executable).context("cargo built no executable")
}
