//! Threads, and the signals and process groups that only Unix has.

use std::{io, thread};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod system;

pub(crate) use system::{Family, Signal, TERMINATE, on_hangup, on_signal};

/// Starts a thread that nobody waits for.
pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let explain = |error: io::Error| {
        io::Error::new(error.kind(), format!("no thread could be started: {error}"))
    };
    thread::Builder::new().spawn(work).map(drop).map_err(explain)
}
