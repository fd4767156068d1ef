//! Builds the offline verifier page.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::{self, Metadata};

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";
pub(crate) const PACKAGE: &str = "evidence-web-verifier";
/// Names the folder of a Rust toolchain that has the target, where the default one does not.
const TOOLCHAIN_VARIABLE: &str = "WASM_TOOLCHAIN";

/// Build one HTML file that verifies bundles offline, in a browser
///
/// It needs Rust's wasm32-unknown-unknown target: add it with rustup, or set WASM_TOOLCHAIN to the
/// folder of a toolchain that has it.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to write the page [default: target/web-verifier/verifier.html]
    #[arg(long, value_name = "PAGE.html")]
    out: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let page = build()?;
        if let Some(out) = &self.out {
            std::fs::copy(&page, out).with_context(|| format!("cannot write {}", out.display()))?;
        }
        println!("{}", self.out.unwrap_or(page).display());
        Ok(())
    }
}

/// Builds the page and gives its path.
pub(crate) fn build() -> Result<PathBuf> {
    let shell = workspace::shell()?;
    let folder = Metadata::read(&["--no-deps"])?.target_directory.join("web-verifier");
    let rustc = std::env::var_os(TOOLCHAIN_VARIABLE).map(|root| Path::new(&root).join("bin/rustc"));
    cmd!(shell, "cargo rustc -q -p {PACKAGE} --lib --crate-type cdylib --release")
        .args(["--target", TARGET, "--target-dir"])
        .arg(&folder)
        .envs(rustc.map(|rustc| ("RUSTC", rustc)))
        .quiet()
        .run()
        .with_context(|| {
            format!("if the target is missing, run `rustup target add {TARGET}` or set {TOOLCHAIN_VARIABLE}")
        })?;
    let module = folder.join(TARGET).join("release/evidence_web_verifier.wasm");
    let page = folder.join("verifier.html");
    cmd!(shell, "cargo run -q -p {PACKAGE} --features pack -- {module} {page}").quiet().run()?;
    Ok(page)
}
