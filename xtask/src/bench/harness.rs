//! Timing, and the rows of the report.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Settings under which no benchmark job reaches a cap.
const RAISED_CAPS: &str = "{evidence: {maxEvents: 1000000, maxBytesPerJob: 4000000000}}";

pub(crate) struct Bench {
    /// The optimised binary.
    pub(crate) binary: PathBuf,
    /// Real runs and the Node implementation, where they were given.
    pub(crate) reference: Option<PathBuf>,
    /// The program `phoenix`, where it was given.
    pub(crate) phoenix: Option<PathBuf>,
    scratch: TempDir,
}

impl Bench {
    pub(crate) fn new(
        binary: PathBuf,
        reference: Option<PathBuf>,
        phoenix: Option<PathBuf>,
    ) -> Result<Self> {
        Ok(Self { binary, reference, phoenix, scratch: tempfile::tempdir()? })
    }

    /// A new empty folder, which goes when the run ends.
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }

    /// A new state folder with the caps raised.
    pub(crate) fn home(&self) -> Result<PathBuf> {
        let home = self.folder()?;
        std::fs::write(home.join("kolo.json"), RAISED_CAPS)?;
        Ok(home)
    }

    /// `kurahi` with these arguments, working in and on the state folder `home`.
    pub(crate) fn kurahi(&self, home: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(home).env("KOLO_HOME", home);
        command
    }

    /// The peak memory of such a command, as GNU time reports it.
    pub(crate) fn memory(&self, home: &Path, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("time");
        command.args(["-f", "%M", "-o", "peak"]).arg(&self.binary).args(arguments);
        run(command.current_dir(home).env("KOLO_HOME", home)).context("GNU time is needed")?;
        let kibibytes: f64 = std::fs::read_to_string(home.join("peak"))?.trim().parse()?;
        Ok(format!("{:.1} MiB", kibibytes / 1024.0))
    }
}

/// Runs a process to a successful end, throwing its output away.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// The times of several runs, fastest first.
pub(crate) struct Samples(Vec<Duration>);

impl Samples {
    pub(crate) fn take<T>(runs: usize, mut work: impl FnMut() -> Result<T>) -> Result<Self> {
        let time = |_| {
            let start = Instant::now();
            std::hint::black_box(work()?);
            Ok(start.elapsed())
        };
        Ok(Self::of((0..runs).map(time).collect::<Result<_>>()?))
    }

    pub(crate) fn of(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    pub(crate) fn percentile(&self, percent: usize) -> Duration {
        self.0.get(self.0.len() * percent / 100).copied().unwrap_or_default()
    }
}

/// The median time of `work` over several runs.
pub(crate) fn median<T>(runs: usize, work: impl FnMut() -> Result<T>) -> Result<Duration> {
    Ok(Samples::take(runs, work)?.percentile(50))
}

/// The median times of two sides that take turns, so that a noisy moment costs both alike.
/// `prepare` gives the command of a side in a round, and is not timed.
pub(crate) fn race<T>(
    runs: usize,
    sides: &[T; 2],
    prepare: impl Fn(&T, usize) -> Result<Command>,
) -> Result<[Duration; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..runs {
        for (side, times) in sides.iter().zip(&mut times) {
            let mut command = prepare(side, round)?;
            times.push(median(1, || run(&mut command))?);
        }
    }
    Ok(times.map(|times| Samples::of(times).percentile(50)))
}

/// Prints a row that sets one time beside another.
pub(crate) fn compare(what: &str, ours: Duration, other: &str, theirs: Duration) {
    let ratio = theirs.div_duration_f64(ours);
    let ratio = if ratio >= 1.0 {
        format!("{ratio:.1} times as fast")
    } else {
        format!("{:.2} times as long", ratio.recip())
    };
    println!("| {what} | {ours:.1?} | {other}: {theirs:.1?} | {ratio} |");
}

/// Prints a row with a figure that stands alone.
pub(crate) fn figure(what: &str, value: impl std::fmt::Display) {
    println!("| {what} | {value} | | |");
}
