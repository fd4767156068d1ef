//! Where things are in this repository.

use std::collections::BTreeSet;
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
        cmd!(shell, "cargo build -q --locked -p evidence-cli --profile {profile} {format}")
            .read()?;
    let executable = |line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into())
    };
    messages.lines().find_map(executable).context("cargo built no executable")
}

/// The name and version of each crate that these packages link, with these features.
pub(crate) fn linked(selection: &[&str]) -> Result<BTreeSet<(String, String)>> {
    let (shell, edges) = (shell()?, "--edges=normal,no-proc-macro");
    let tree = cmd!(shell, "cargo tree {selection...} {edges} --prefix=none").read()?;
    let package = |line: &str| {
        let (name, rest) = line.split_once(" v")?;
        Some((name.to_owned(), rest.split(' ').next()?.to_owned()))
    };
    Ok(tree.lines().filter_map(package).collect())
}

/// What `cargo metadata` says.
#[derive(serde::Deserialize)]
pub(crate) struct Metadata {
    pub(crate) target_directory: PathBuf,
    pub(crate) packages: Vec<Package>,
}

#[derive(serde::Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) license: Option<String>,
    /// Its registry. Our own packages have none.
    pub(crate) source: Option<String>,
    pub(crate) manifest_path: PathBuf,
}

impl Metadata {
    pub(crate) fn read(options: &[&str]) -> Result<Self> {
        let shell = shell()?;
        let json = cmd!(shell, "cargo metadata -q --format-version=1 {options...}").read()?;
        Ok(serde_json::from_str(&json)?)
    }
}
