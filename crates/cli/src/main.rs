//! `kurahi`: the command line of Evidence bundles. It parses arguments and prints; the work is
//! done by the library crates.
//!
//! ```text
//! kurahi evidence record job.jsonl --out job.zip
//! kurahi evidence verify job.zip
//! ```

mod commands;
mod context;
mod input;
mod output;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use crate::commands::{Cli, help};
use crate::context::Outcome;

fn main() -> ExitCode {
    let Cli { context, command } = match Cli::try_parse() {
        // To an agent, a hook's exit code 2 means that its call is forbidden.
        Err(error) if error.use_stderr() && is_run_by_agent() => return ExitCode::SUCCESS,
        Err(error) if error.kind() == ErrorKind::DisplayVersion => error.exit(),
        // Help is an error too. It is laid out only now, so that a hook never waits for that.
        Err(error) => help::command().try_get_matches().err().unwrap_or(error).exit(),
        Ok(parsed) => parsed,
    };
    match command.run(&context) {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Failure) => ExitCode::FAILURE,
        Ok(Outcome::Exit(code)) => code.into(),
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => {
                context.report(&error);
                ExitCode::FAILURE
            }
        },
    }
}

fn is_run_by_agent() -> bool {
    Vec::from_iter(std::env::args_os()).windows(2).any(|words| words == ["hook", "run"])
}
