//! The input of `record`. Ctrl-C reaches the agent and the recorder together, and the agent still
//! has its last steps to send. So the first signal changes nothing, and the second ends the input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) use self::platform::Signals;
use crate::context::Outcome;

pub(crate) const STANDARD_INPUT: &str = "-";

pub(crate) struct Input<'a> {
    file: File,
    signals: &'a mut Signals,
}

impl Signals {
    pub(crate) fn open(&mut self, path: &Path) -> io::Result<Input<'_>> {
        let file =
            if path == STANDARD_INPUT { platform::standard_input() } else { self.open_file(path) };
        Ok(Input { file: file?, signals: self })
    }

    /// How a shell reports a program that was interrupted, if this one was.
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.has_stopped().then_some(Outcome::Exit(130))
    }
}

impl Input<'_> {
    /// Whether it was written beforehand, so that nobody can be waiting for the recorder.
    pub(crate) fn is_saved(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.is_file())
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.signals.wait_for(&self.file)? { self.file.read(buffer) } else { Ok(0) }
    }
}

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::io::{self, Read};
    use std::os::fd::AsFd;
    use std::os::unix::net::UnixStream;
    use std::path::Path;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::event::{PollFd, PollFlags, poll};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    pub(crate) struct Signals {
        /// One byte for each signal.
        received: UnixStream,
        count: usize,
        is_opening: Arc<AtomicBool>,
    }

    pub(super) fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
    }

    impl Signals {
        pub(crate) fn catch() -> io::Result<Self> {
            let ((received, sent), is_opening) = (UnixStream::pair()?, Arc::default());
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_opening))?;
                signal_hook::low_level::pipe::register(signal, sent.try_clone()?)?;
            }
            Ok(Self { received, count: 0, is_opening })
        }

        /// Opening a named pipe can wait for ever. No job is open then, so a signal ends the program.
        pub(super) fn open_file(&self, path: &Path) -> io::Result<File> {
            self.is_opening.store(true, Ordering::SeqCst);
            let file = File::open(path);
            self.is_opening.store(false, Ordering::SeqCst);
            file
        }

        pub(super) fn has_stopped(&self) -> bool {
            self.count > 1
        }

        /// Waits until the file can be read, and gives `false` after the second signal.
        pub(super) fn wait_for(&mut self, file: &File) -> io::Result<bool> {
            while !self.has_stopped() {
                let mut ready =
                    [PollFd::new(&self.received, PollFlags::IN), PollFd::new(file, PollFlags::IN)];
                rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
                if ready[0].revents().is_empty() {
                    return Ok(true);
                }
                self.count += self.received.read(&mut [0])?;
                if !self.has_stopped() {
                    crate::output::warn(
                        "reading on to the end of the input; a second signal stops",
                    );
                }
            }
            Ok(false)
        }
    }
}

/// A console's read cannot be interrupted, so the second Ctrl-C ends the program, and the next
/// recorder seals its jobs.
#[cfg(windows)]
mod platform {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::AsHandle;
    use std::path::Path;
    use std::sync::Arc;

    use signal_hook::consts::SIGINT;

    pub(crate) struct Signals;

    pub(super) fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
    }

    impl Signals {
        pub(crate) fn catch() -> io::Result<Self> {
            let has_come = Arc::default();
            signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&has_come))?;
            signal_hook::flag::register(SIGINT, has_come).map(|_| Self)
        }

        pub(super) fn open_file(&self, path: &Path) -> io::Result<File> {
            File::open(path)
        }

        pub(super) fn has_stopped(&self) -> bool {
            false
        }

        pub(super) fn wait_for(&mut self, _: &File) -> io::Result<bool> {
            Ok(true)
        }
    }
}
