//! The agent's process, whose death no hook reports.

use evidence_agents::Agent;
use rustix::process::{Pid, getppid};

/// Programs that only run a hook for the agent.
const WRAPPERS: [&str; 9] = ["sh", "dash", "bash", "zsh", "fish", "ksh", "ash", "env", "timeout"];

/// The process of the agent that runs this hook.
pub(super) fn find(agent: &Agent) -> Option<i32> {
    let named = agent.pid_variable.and_then(|name| std::env::var(name).ok()?.parse().ok());
    let ancestors =
        std::iter::successors(getppid().map(Pid::as_raw_pid), |pid| Some(describe(*pid)?.1));
    let mut others = ancestors
        .skip_while(|pid| describe(*pid).is_some_and(|(name, _)| WRAPPERS.contains(&&*name)));
    named.or_else(|| others.next()).filter(|pid| *pid > 1)
}

/// A process's name and its parent, unless it has died.
#[cfg(target_os = "linux")]
fn describe(pid: i32) -> Option<(String, i32)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|state| !["Z", "X"].contains(state))?;
    Some((name.to_owned(), fields.next()?.parse().ok()?))
}

#[cfg(not(target_os = "linux"))]
fn describe(pid: i32) -> Option<(String, i32)> {
    let output = std::process::Command::new("/bin/ps")
        .args(["-o", "ppid=,stat=,ucomm=", "-p", &pid.to_string()])
        .output()
        .ok()?;
    let line = String::from_utf8(output.stdout).ok()?;
    let mut fields = line.split_whitespace();
    let parent = fields.next()?.parse().ok()?;
    fields.next().filter(|state| !state.starts_with('Z'))?;
    Some((fields.next()?.to_owned(), parent))
}

pub(super) fn is_alive(pid: i32) -> bool {
    describe(pid).is_some()
}
