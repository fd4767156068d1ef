//! The program that is named after `--`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::context::usage_error;

/// The command that a shell would run for these words.
pub(super) fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().ok_or_else(|| usage_error("no COMMAND"))?;
    // On Windows `npx` is `npx.cmd`, and `Command` looks only for an `.exe`.
    #[cfg(windows)]
    let program = which::which(program).unwrap_or_else(|_| program.into());
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}
