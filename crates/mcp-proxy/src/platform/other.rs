//! Without signals and process groups, a server is ended by Windows' `taskkill`.

use std::io::{self, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

#[derive(Clone, Copy)]
pub(crate) struct Signal;

pub(crate) const TERMINATE: Signal = Signal;

pub(crate) fn on_signal(_: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    Ok(())
}

pub(crate) fn on_hangup(_: impl FnOnce() + Send + 'static) -> io::Result<()> {
    Ok(())
}

pub(crate) struct Family {
    server: u32,
}

impl Family {
    pub(crate) fn spawn(server: &mut Command) -> io::Result<(Self, Child)> {
        server.spawn().map(|child| (Self { server: child.id() }, child))
    }

    pub(crate) fn output(&self, pipe: ChildStdout) -> io::Result<impl Read + use<>> {
        Ok(pipe)
    }

    pub(crate) fn send(&self, _: Signal, _: bool) {}

    pub(crate) fn kill(self, server_is_running: bool) {
        if server_is_running {
            let mut kill = Command::new("taskkill");
            kill.args(["/T", "/F", "/PID", &self.server.to_string()]);
            let _ = kill.stdin(Stdio::null()).stdout(Stdio::null()).status();
        }
    }
}
