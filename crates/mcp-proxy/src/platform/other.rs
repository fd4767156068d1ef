//! Without signals and process groups, a server ends when its input does.

use std::io::{self, Read};
use std::process::{Child, ChildStdout, Command, ExitStatus};

#[derive(Clone, Copy)]
pub(crate) struct Signal;

pub(crate) const TERMINATE: Signal = Signal;

pub(crate) fn on_signal(_: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    Ok(())
}

pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}

pub(crate) struct Family;

impl Family {
    pub(crate) fn spawn(server: &mut Command) -> io::Result<(Self, Child)> {
        Ok((Self, server.spawn()?))
    }

    pub(crate) fn output(&self, pipe: ChildStdout) -> io::Result<impl Read + use<>> {
        Ok(pipe)
    }

    pub(crate) fn send(&self, _: Signal, _: bool) {}

    pub(crate) fn kill(self, _: bool) {}
}
