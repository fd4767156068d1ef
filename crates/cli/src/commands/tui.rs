use std::io::{IsTerminal, stdin, stdout};

use anyhow::Result;
use evidence_index::{Filter, Listing};
use evidence_replay::Inspection;
use evidence_tui::{App, Command, HostError, Jobs, Session};
use evidence_verify::Verifier;

use super::target::{Needs, Target};
use super::verifier_options::VerifierOptions;
use crate::context::{Context, Outcome, usage_error};

/// Browse jobs and step through them in the terminal
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi tui
  kurahi tui job.zip --trust-key KEYID

Move with the arrow keys. Press e for the next error, d for the next denial, and q to quit. Press s
to search for a text, or with the filters of `list`, such as --changed config.yaml --since 7d.
You can also type /evidence <jobId>, /evidence next, /evidence prev or /evidence jump <step>.")]
pub(crate) struct Args {
    /// A job to open at once: a bundle's zip, folder or URL, or a job id
    target: Option<String>,
    #[command(flatten)]
    options: VerifierOptions,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        if context.json || !stdin().is_terminal() || !stdout().is_terminal() {
            let message = "`tui` needs a terminal; for a pipe or for JSON, use `evidence replay`";
            return Err(usage_error(message));
        }
        let mut session = Session::new(Targets { context, verifier: self.options.verifier()? });
        session.run(self.target.map_or(Command::List, Command::Open))?;
        App::new(session).run()?;
        Ok(Outcome::Success)
    }
}

struct Targets<'a> {
    context: &'a Context,
    verifier: Verifier,
}

impl Jobs for Targets<'_> {
    fn list(&self, filter: &Filter) -> Result<Listing, HostError> {
        Ok(evidence_index::list(&self.context.store()?, filter, |_, _| ())?)
    }

    fn open(&self, name: &str) -> Result<Inspection, HostError> {
        let target = Target::open(self.context, &self.verifier, name.as_ref())?;
        Ok(target.inspect(&self.verifier, Needs::ALL)?)
    }
}
