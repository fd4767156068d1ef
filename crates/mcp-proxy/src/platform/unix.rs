use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::event::{PollFd, PollFlags, poll};
pub(crate) use rustix::process::Signal;
use rustix::process::{Pid, getpgid, kill_process, kill_process_group};
use signal_hook::iterator::Signals;

pub(crate) const TERMINATE: Signal = Signal::TERM;
const ENDING_SIGNALS: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

/// Ends its own process group once its input closes, which it does however the proxy dies.
const WATCHDOG: &str = "trap '' TERM INT HUP QUIT; read _; kill -TERM 0; sleep 1; kill -KILL 0";

pub(crate) fn on_signal(handle: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    // With SIGXFSZ caught, a limit on file size fails a write and does not end the process.
    let caught = ENDING_SIGNALS.into_iter().chain([Signal::XFSZ]);
    let mut signals = Signals::new(caught.map(Signal::as_raw))?;
    let listen = move || {
        let signals = signals.forever().filter_map(Signal::from_named_raw);
        signals.filter(|signal| ENDING_SIGNALS.contains(signal)).for_each(handle);
    };
    super::spawn(listen)
}

/// Calls `handle` once standard input has no writer, however much of it is still unread.
pub(crate) fn on_hangup(handle: impl FnOnce() + Send + 'static) -> io::Result<()> {
    super::spawn(move || {
        let stdin = io::stdin();
        let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
        let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
        if polled.is_ok() && watched[0].revents().contains(PollFlags::HUP) {
            handle();
        }
    })
}

/// The server and whatever it starts, as one process group. Launchers such as `npx` make the real
/// server a grandchild.
pub(crate) struct Family {
    server: Pid,
    group: Pid,
    /// There is none on a system without a shell.
    watchdog: Option<Child>,
    /// Closed when the family is killed.
    alive: (PipeReader, PipeWriter),
}

impl Family {
    pub(crate) fn spawn(server: &mut Command) -> io::Result<(Self, Child)> {
        let alive = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = shell.spawn().ok();
        let group = watchdog.as_ref().map(Pid::from_child);
        let child = server.process_group(Pid::as_raw(group)).spawn().inspect_err(|_| {
            watchdog.iter_mut().for_each(|watchdog| drop((watchdog.kill(), watchdog.wait())));
        })?;
        let server = Pid::from_child(&child);
        Ok((Self { server, group: group.unwrap_or(server), watchdog, alive }, child))
    }

    /// The server's output. It ends once the family is killed, even if a process that left the
    /// group still holds the pipe.
    pub(crate) fn output(&self, pipe: ChildStdout) -> io::Result<impl Read + use<>> {
        // A larger pipe saves the server from waiting on a long reply. A failure is harmless.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 256 << 10);
        Ok(Output { pipe, alive: self.alive.0.try_clone()?, left: None })
    }

    /// Errors are ignored, since they only mean that a process has gone already.
    pub(crate) fn send(&self, signal: Signal, server_is_running: bool) {
        let _ = kill_process_group(self.group, signal);
        if server_is_running && getpgid(Some(self.server)).is_ok_and(|group| group != self.group) {
            // It has made a group of its own.
            let _ = kill_process_group(self.server, signal)
                .or_else(|_| kill_process(self.server, signal));
        }
    }

    pub(crate) fn kill(self, server_is_running: bool) {
        self.send(Signal::KILL, server_is_running);
        let _ = self.watchdog.map(|mut watchdog| watchdog.wait());
    }
}

struct Output {
    pipe: ChildStdout,
    alive: PipeReader,
    /// What remains of the bytes that were in the pipe when the family was killed.
    left: Option<u64>,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.is_none() {
            let mut ready =
                [PollFd::new(&self.alive, PollFlags::IN), PollFd::new(&self.pipe, PollFlags::IN)];
            poll(&mut ready, None)?;
            if !ready[0].revents().is_empty() {
                self.left = Some(rustix::io::ioctl_fionread(&self.pipe)?);
            }
        }
        let length = (&mut self.pipe).take(self.left.unwrap_or(u64::MAX)).read(buffer)?;
        self.left = self.left.map(|left| left - length as u64);
        Ok(length)
    }
}
