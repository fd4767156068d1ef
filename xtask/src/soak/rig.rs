//! The store under test, its processes, and the faults that befall them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use evidence_bundle_format::lock;
use evidence_store::Store;
use fastrand::Rng;
use serde_json::json;
use xshell::cmd;

use super::sender::Promised;
use crate::workspace;

pub(super) struct Rig {
    kurahi: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) store: Store,
    pub(super) archive_url: String,
    libfaketime: String,
    /// How many days the clock is ahead when it is not in a passing fault.
    settled_days: AtomicI64,
    /// A child stays here until it has been reaped, so a signal never reaches a reused id.
    children: Mutex<BTreeMap<u32, Running>>,
    /// What was acknowledged, by job.
    pub(super) promised: Mutex<BTreeMap<String, Promised>>,
    pub(super) is_over: AtomicBool,
    counts: Mutex<BTreeMap<&'static str, u64>>,
    problems: Mutex<Vec<String>>,
}

struct Running {
    child: Child,
    was_stopped: bool,
}

pub(super) struct Process {
    id: u32,
    errors: File,
    pub(super) input: Option<ChildStdin>,
    pub(super) output: ChildStdout,
}

pub(super) struct Ended {
    /// `None` if it was killed.
    pub(super) code: Option<i32>,
    pub(super) was_stopped: bool,
    pub(super) text: String,
}

impl Rig {
    pub(super) fn new(built: PathBuf, folder: &Path) -> Result<Self> {
        let shell = workspace::shell()?;
        let libfaketime = cmd!(shell, "faketime -m -f +0 printenv LD_PRELOAD").read();
        let rig = Self {
            kurahi: folder.join("kurahi"),
            folder: folder.to_owned(),
            store: Store::at(folder.join("home")),
            archive_url: format!("file://{}", folder.join("archive").display()),
            libfaketime: libfaketime.context("the soak needs the program `faketime`")?,
            settled_days: Default::default(),
            children: Default::default(),
            promised: Default::default(),
            is_over: Default::default(),
            counts: Default::default(),
            problems: Default::default(),
        };
        // A copy, so that a build during a long soak changes nothing.
        fs::copy(built, &rig.kurahi)?;
        for name in ["home", "archive", "exports", "work"] {
            fs::create_dir(folder.join(name))?;
        }
        let settings = json!({"archive": rig.archive_url, "retentionDays": 1, "maxEvents": 30});
        fs::write(rig.store.home().join("kolo.json"), json!({"evidence": settings}).to_string())?;
        rig.set_clock(0)?;
        Ok(rig)
    }

    pub(super) fn count(&self, what: &'static str, number: u64) {
        *lock(&self.counts).entry(what).or_default() += number;
    }

    pub(super) fn counts(&self) -> String {
        let counts = lock(&self.counts);
        Vec::from_iter(counts.iter().map(|(what, number)| format!("{number:>8} {what}"))).join("\n")
    }

    pub(super) fn complain(&self, problem: String) {
        lock(&self.problems).push(problem);
    }

    pub(super) fn problems(&self) -> Vec<String> {
        lock(&self.problems).clone()
    }

    /// Starts `kurahi evidence …`, where the faults can reach it.
    pub(super) fn start(&self, arguments: &[&str]) -> Result<Process> {
        let errors = tempfile::tempfile()?;
        let mut child = Command::new(&self.kurahi)
            .arg("evidence")
            .args(arguments)
            .current_dir(&self.folder)
            .env("KOLO_HOME", self.store.home())
            .env("LD_PRELOAD", &self.libfaketime)
            .env("FAKETIME_TIMESTAMP_FILE", self.folder.join("clock"))
            .envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC"].map(|name| (name, "1")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?)
            .spawn()?;
        let (id, input) = (child.id(), child.stdin.take());
        let output = child.stdout.take().context("a child has no output")?;
        lock(&self.children).insert(id, Running { child, was_stopped: false });
        Ok(Process { id, errors, input, output })
    }

    /// Closes its input, and waits for its end.
    pub(super) fn finish(&self, mut process: Process) -> Result<Ended> {
        let (id, mut text) = (process.id, Vec::new());
        process.input = None;
        process.output.read_to_end(&mut text)?;
        let mut running = lock(&self.children).remove(&id).context("a child is unknown")?;
        // A killed process leaves libfaketime's files, and a later one with its id would trip on them.
        for name in ["faketime_shm", "sem.faketime_sem"] {
            let _ = fs::remove_file(format!("/dev/shm/{name}_{id}"));
        }
        // It may have been stopped on its way out.
        signal("CONT", id)?;
        let (code, was_stopped) = (running.child.wait()?.code(), running.was_stopped);
        process.errors.rewind()?;
        process.errors.read_to_end(&mut text)?;
        Ok(Ended { code, was_stopped, text: String::from_utf8_lossy(&text).into_owned() })
    }

    /// Runs a command, which must succeed unless it is killed.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<bool> {
        let Ended { code, text, .. } = self.finish(self.start(arguments)?)?;
        if code.is_some_and(|code| code != 0) {
            let is_fine = |line: &&str| line.starts_with("PASS") || line.starts_with("GONE");
            let lines = Vec::from_iter(text.lines().filter(|line| !is_fine(line)).take(12));
            self.complain(format!("`{}` failed:\n  {}", arguments.join(" "), lines.join("\n  ")));
        }
        self.count("commands", 1);
        Ok(code == Some(0))
    }

    /// Sends a signal to the holder of the audit lock, if one turns up soon, or else to any child.
    fn strike(&self, name: &str, random: &mut Rng) -> Result<Option<u32>> {
        let (path, began) = (self.store.audit().folder().join(".lock"), Instant::now());
        let (aim, mut holder) = (Duration::from_millis(random.u64(..2) * 300), None);
        while holder.is_none() && began.elapsed() < aim {
            holder = fs::read_to_string(&path).ok().and_then(|id| id.trim().parse().ok());
            sleep(Duration::from_micros(200));
        }
        let mut children = lock(&self.children);
        let id = holder.filter(|id| children.contains_key(id));
        let id = id.or_else(|| random.choice(children.keys()).copied());
        let Some((id, running)) = id.and_then(|id| Some((id, children.get_mut(&id)?))) else {
            return Ok(None);
        };
        // Most stopped processes are left to wake, since that is when they can do harm.
        if running.was_stopped && name == "KILL" && random.u32(..10) > 0 {
            return Ok(None);
        }
        running.was_stopped |= name == "STOP";
        signal(name, id).map(|()| Some(id))
    }

    pub(super) fn kill_one(&self, random: &mut Rng) -> Result<()> {
        sleep(Duration::from_millis(random.u64(..1500)));
        self.count("kills", self.strike("KILL", random)?.is_some().into());
        Ok(())
    }

    pub(super) fn stop_one(&self, random: &mut Rng) -> Result<()> {
        sleep(Duration::from_millis(random.u64(..1500)));
        let Some(id) = self.strike("STOP", random)? else { return Ok(()) };
        // Often for longer than a recorder waits for a lock.
        sleep(Duration::from_millis(random.u64(..6000)));
        self.count("stops", 1);
        self.count("audit entries seen waiting", self.store.audit().waiting_entries()? as u64);
        let children = lock(&self.children);
        if children.contains_key(&id) { signal("CONT", id) } else { Ok(()) }
    }

    /// Moves the clock of every process: on by a day or two for good, or by a year for a moment.
    pub(super) fn move_clock(&self, random: &mut Rng) -> Result<()> {
        sleep(Duration::from_millis(random.u64(..3000)));
        let passing = random.choice([0, 0, 0, 365, -365]).unwrap_or(0);
        self.settled_days
            .fetch_add(if passing == 0 { random.i64(1..=2) } else { 0 }, Ordering::Relaxed);
        self.count("jumps of the clock", 1);
        self.set_clock(passing)
    }

    /// Puts the clock this many days off its settled time.
    pub(super) fn set_clock(&self, off: i64) -> Result<()> {
        let (draft, days) =
            (self.folder.join("clock.new"), self.settled_days.load(Ordering::Relaxed));
        fs::write(&draft, format!("{:+}d\n", days + off))?;
        Ok(fs::rename(draft, self.folder.join("clock"))?)
    }
}

fn signal(name: &str, id: u32) -> Result<()> {
    let shell = workspace::shell()?;
    let script = format!("kill -s {name} {id}");
    Ok(cmd!(shell, "sh -c {script}").quiet().run()?)
}
