//! Benchmarks. Each group times the product beside something to compare it with, in one run.

mod archive;
mod harness;
mod hooks;
mod http;
mod inputs;
mod ledger;
mod library;
mod main_path;
mod mcp;
mod packs;
mod receiver;
mod redact;
mod replay;
mod server;
mod spans;
mod store;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::cmd;

use self::harness::Bench;
use crate::workspace;

type Group = fn(&Bench) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("targets", main_path::targets),
    ("shapes", main_path::shapes),
    ("library", library::run),
    ("redact", redact::run),
    ("store", store::run_all),
    ("ledger", ledger::run_all),
    ("archive", archive::run_all),
    ("packs", packs::run_all),
    ("http", http::run_all),
    ("receiver", receiver::run_all),
    ("hooks", hooks::run_all),
    ("mcp", mcp::round_trips),
    ("replay", replay::commands),
    ("browser", replay::browser),
];

/// Time every feature, on inputs made for the purpose
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The groups to run [default: all]
    #[arg(value_parser = GROUPS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    groups: Vec<String>,
    /// A folder with real job scripts in `runs/` and the Node implementation in `tools/`
    #[arg(long, value_name = "DIR")]
    reference: Option<PathBuf>,
    /// Phoenix, to receive the same traces: `pip install arize-phoenix==20.26.1 "opentelemetry-sdk<1.46"`
    #[arg(long, value_name = "PROGRAM")]
    phoenix: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        if cfg!(debug_assertions) {
            // Library calls are timed inside this process, so it must be optimised too.
            let (shell, arguments) = (xshell::Shell::new()?, std::env::args_os().skip(1));
            return Ok(cmd!(shell, "cargo run -q --release -p xtask -- {arguments...}")
                .quiet()
                .run()?);
        }
        let reference = self.reference.map(std::path::absolute).transpose()?;
        ensure!(
            reference.as_ref().is_none_or(|folder| folder.is_dir()),
            "no such reference folder"
        );
        let bench = Bench::new(workspace::kurahi("release")?, reference, self.phoenix)?;
        for (name, group) in GROUPS {
            if self.groups.is_empty() || self.groups.iter().any(|wanted| wanted == name) {
                println!("\n## {name}\n\n| What | Measured | Beside | Ratio |\n|---|---|---|---|");
                group(&bench)?;
            }
        }
        Ok(())
    }
}
