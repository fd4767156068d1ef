//! Signals go on to the program, which decides when it ends.

use std::io;

use evidence_store::platform::exit_code;
use tokio::process::Child;

#[cfg(unix)]
pub(crate) struct Relay(
    signal_hook::iterator::SignalsInfo<signal_hook::iterator::exfiltrator::WithRawSiginfo>,
);

#[cfg(unix)]
impl Relay {
    pub(crate) fn catch() -> io::Result<Self> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        // A signal that is ignored, as under `nohup`, is not caught, so the program ignores it too.
        let ignored = ignored_signals().unwrap_or(0);
        let signals = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];
        let caught = signals.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        signal_hook::iterator::SignalsInfo::new(caught).map(Self)
    }

    /// Gives the program's exit code as a shell would.
    pub(crate) async fn until_end_of(mut self, mut child: Child) -> io::Result<u8> {
        use std::io::IsTerminal;

        use rustix::process::{Pid, Signal, kill_process};

        let pid = child.id().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                () = tokio::time::sleep(std::time::Duration::from_millis(20)) => {}
            }
            for info in self.0.pending() {
                let Some((pid, signal)) = pid.zip(Signal::from_named_raw(info.si_signo)) else {
                    continue;
                };
                // A terminal sends Ctrl-C to the program too, so that is not passed on. Only Linux
                // tells the sender.
                let is_typed = if cfg!(target_os = "linux") {
                    info.si_code > 0
                } else {
                    io::stdin().is_terminal()
                };
                if !(is_typed && [Signal::INT, Signal::QUIT].contains(&signal)) {
                    // It may have ended just now.
                    let _ = kill_process(pid, signal);
                }
            }
        };
        Ok(exit_code(status))
    }
}

/// A bit for each signal that this process ignores. Only Linux tells.
#[cfg(unix)]
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

/// A console sends Ctrl-C to the program as well, so it only has to be caught.
#[cfg(windows)]
pub(crate) struct Relay(
    #[expect(dead_code, reason = "it catches for as long as it lives")]
    tokio::signal::windows::CtrlC,
);

#[cfg(windows)]
impl Relay {
    pub(crate) fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub(crate) async fn until_end_of(self, mut child: Child) -> io::Result<u8> {
        child.wait().await.map(exit_code)
    }
}
