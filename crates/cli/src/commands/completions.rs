use anyhow::Result;
use clap::CommandFactory;

use super::Cli;
use crate::context::{Context, Outcome};
use crate::output;

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi completions bash > ~/.local/share/bash-completion/completions/kurahi")]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(crate) fn run(self, _: &Context) -> Result<Outcome> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "kurahi", &mut script);
        output::line(String::from_utf8(script)?)?;
        Ok(Outcome::Success)
    }
}
