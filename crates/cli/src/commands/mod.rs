//! The table of commands. Each has a module with its `Args` and their `run`.

mod amended;
#[cfg(feature = "archive")]
mod archive;
mod audit;
mod completions;
mod confirm;
mod export;
mod hold;
mod inspect;
mod key;
mod list;
mod mcp;
mod prune;
mod record;
#[cfg(feature = "archive")]
mod remote;
mod replay;
mod seal;
mod serve;
mod show;
mod token;
mod trust_options;
mod tui;
mod verify;
mod verify_all;
mod view;

use anyhow::Result;

use crate::context::{Context, Outcome};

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

/// Declares a set of subcommands, each of which is run by its arguments' own `run`.
macro_rules! subcommands {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident($arguments:ty) $(if $feature:literal)?,)* }) => {
        $(#[$doc])*
        #[derive(Debug, clap::Subcommand)]
        pub(crate) enum $name {
            $($(#[cfg(feature = $feature)])? $(#[$attribute])* $variant($arguments),)*
        }

        impl $name {
            pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$variant(arguments) => arguments.run(context),)*
                }
            }
        }
    };
}
pub(crate) use subcommands;

subcommands!(Command {
    /// Record, export, verify and look into jobs
    #[command(subcommand)]
    Evidence(Evidence),
    /// Read, check and checkpoint the audit log
    #[command(subcommand)]
    Audit(audit::Audit),
    Tui(tui::Args),
    Completions(completions::Args),
});

subcommands!(Evidence {
    Record(record::Args),
    #[command(visible_alias = "ls")]
    List(list::Args),
    #[command(visible_alias = "info")]
    Show(show::Args),
    Export(export::Args),
    #[command(visible_alias = "check")]
    Verify(verify::Args),
    Confirm(confirm::Args),
    Replay(replay::Args),
    View(view::Args),
    Archive(archive::Args) if "archive",
    Seal(seal::Args),
    Prune(prune::Args),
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
