//! The program that is named after `--`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::context::usage_error;

/// The command that a shell would run for these words.
pub(super) fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().ok_or_else(|| usage_error("no COMMAND"))?;
    // On Windows `npx` is `npx.cmd`, and `Command` looks only for an `.exe`. The endings are for
    // an MCP client that passes on no PATHEXT.
    #[cfg(windows)]
    let program = ["", ".exe", ".cmd"]
        .into_iter()
        .find_map(|ending| which::which(OsString::from_iter([&**program, ending.as_ref()])).ok())
        .unwrap_or_else(|| program.into());
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}
