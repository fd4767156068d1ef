//! The agent's process, whose death no hook reports.

use evidence_agents::Agent;
use rustix::process::{Pid, getppid, test_kill_process};

/// Programs that only run a hook for the agent.
const WRAPPERS: [&str; 9] = ["sh", "dash", "bash", "zsh", "fish", "ksh", "ash", "env", "timeout"];

/// The process of the agent that runs this hook.
pub(super) fn find(agent: &Agent) -> Option<i32> {
    let named = agent.pid_variable.and_then(|name| std::env::var(name).ok()?.parse().ok());
    let exists =
        |pid: &i32| *pid > 1 && Pid::from_raw(*pid).is_some_and(|it| test_kill_process(it).is_ok());
    let mut ancestors =
        std::iter::successors(getppid().map(Pid::as_raw_pid), |pid| Some(describe(*pid)?.1));
    named.filter(exists).or_else(|| ancestors.find(|pid| !is_wrapper(*pid))).filter(|pid| *pid > 1)
}

/// Whether a process only runs the hook. That includes any whose standard input is the hook's own.
fn is_wrapper(pid: i32) -> bool {
    let input = |process: &str| std::fs::read_link(format!("/proc/{process}/fd/0")).ok();
    describe(pid).is_some_and(|(name, _)| WRAPPERS.contains(&&*name))
        || input(&pid.to_string()).is_some_and(|its| Some(its) == input("self"))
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
