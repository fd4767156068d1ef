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

use crate::commands::Cli;
use crate::context::Outcome;

fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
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
