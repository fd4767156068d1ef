//! The table of commands. Each has a module with its `Args` and their `run`.

#[macro_use]
mod subcommands;

#[cfg(feature = "archive")]
mod archive;
mod audit;
mod backup;
mod confirm;
mod diff;
mod erase;
mod export;
mod filters;
mod hold;
mod hook;
mod import;
mod key;
mod list;
mod mcp;
mod pack;
mod prune;
mod record;
mod recover;
#[cfg(feature = "archive")]
mod remote;
mod replay;
mod report;
mod restore;
mod run;
mod seal;
mod serve;
mod show;
mod target;
mod token;
mod tui;
mod verdicts;
mod verifier_options;
mod verify;
mod verify_all;
mod view;
mod walk;

use anyhow::Result;
use clap::CommandFactory;

use crate::context::{Context, Outcome};
use crate::output;

/// Record what an AI agent did, and prove offline that the record is unchanged
#[derive(Debug, clap::Parser)]
#[command(
    name = "kurahi",
    version,
    after_help = "\
Examples:
  kurahi evidence record job.jsonl --out job.zip
  kurahi evidence verify job.zip --trust-key KEYID
  kurahi evidence list --file billing/config.yaml --since 7d --denied

Exit codes: 0 success, 1 a failed check or something missing or unreadable, 2 a usage error."
)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) context: Context,
    #[command(subcommand)]
    pub(crate) command: Command,
}

subcommands!(Command {
    /// Record, export, verify and look into jobs
    #[command(subcommand)]
    Evidence(Evidence),
    /// Read, check and checkpoint the audit log
    #[command(subcommand)]
    Audit(audit::Audit),
    Tui(tui::Args),
    Completions(Completions),
});

subcommands!(Evidence {
    /// Record a coding agent through its hooks
    #[command(subcommand)]
    Hook(hook::Command),
    Import(import::Args),
    Run(run::Args),
    Record(record::Args),
    #[command(visible_alias = "ls")]
    List(list::Args),
    #[command(visible_alias = "info")]
    Show(show::Args),
    Export(export::Args),
    #[command(visible_alias = "check")]
    Verify(verify::Args),
    Report(report::Args),
    Confirm(confirm::Args),
    Replay(replay::Args),
    View(view::Args),
    Diff(diff::Args),
    Restore(restore::Args),
    Archive(archive::Args) if "archive",
    Backup(backup::Args),
    Seal(seal::Args),
    Prune(prune::Args),
    Erase(erase::Args),
    /// Put a job under a legal hold, which retention respects
    Hold(hold::Args<true>),
    /// Lift a job's legal hold
    Release(hold::Args<false>),
    Serve(serve::Args),
    /// Make, list and revoke the tokens of `serve`
    #[command(subcommand)]
    Token(token::Command),
    Mcp(mcp::Args),
    /// Show or change the signing key, or print a trust file
    #[command(subcommand)]
    Key(key::Key),
});

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi completions bash > ~/.local/share/bash-completion/completions/kurahi")]
pub(crate) struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    fn run(self, _: &Context) -> Result<Outcome> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "kurahi", &mut script);
        output::line(String::from_utf8(script)?)?;
        Ok(Outcome::Success)
    }
}
