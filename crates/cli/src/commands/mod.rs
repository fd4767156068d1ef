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
pub(crate) mod help;
mod hold;
mod hook;
mod import;
mod key;
mod list;
mod mcp;
mod pack;
mod program;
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

use crate::context::{Context, Outcome};
use crate::output;

/// Record what an AI agent did, and prove offline that the record is unchanged
///
/// One run of an agent is a job. Jobs are kept in the state folder, beside an audit log that notes
/// when each one starts, ends or is removed. A bundle is a signed copy of one job for someone else
/// to check, and a pack holds all the jobs of a period.
#[derive(Debug, clap::Parser)]
#[command(
    name = "kurahi",
    version,
    after_help = "\
Examples:
  kurahi evidence hook install claude-code
  kurahi evidence list --changed billing/config.yaml --since 7d
  kurahi evidence export 3f2a --out job.zip
  kurahi evidence verify job.zip --trust-key KEYID

Add --help to any command for its own examples and options.
The exit code is 0 for success, 1 if a check fails or something cannot be read, and 2 for bad usage."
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
    /// Record Claude Code, Codex or Gemini CLI while it works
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
    /// Put a job under a legal hold, so that it cannot be pruned or erased
    Hold(hold::Args<true>),
    /// Lift a job's legal hold
    Release(hold::Args<false>),
    Serve(serve::Args),
    /// Make, list and revoke the tokens that give access to the server
    #[command(subcommand)]
    Token(token::Command),
    Mcp(mcp::Args),
    /// Show or change the signing key, or list the keys that auditors should trust
    #[command(subcommand)]
    Key(key::Key),
});

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi completions bash > ~/.local/share/bash-completion/completions/kurahi")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Completions {
    fn run(self, _: &Context) -> Result<Outcome> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut help::command(), "kurahi", &mut script);
        output::line(String::from_utf8(script)?)?;
        Ok(Outcome::Success)
    }
}
