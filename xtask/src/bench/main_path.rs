//! Recording, exporting and verifying, whole process against whole process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use evidence_hash_chain::Digest;
use evidence_store::Store;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde_json::json;
use xshell::{Shell, cmd};

use super::harness::{Bench, compare, figure, median, race, run};
use super::inputs::Shape;

const RUNS: usize = 21;
const FULL_SIZE: usize = 5000;

/// A script that has been recorded once, and exported.
struct Job<'a> {
    bench: &'a Bench,
    home: PathBuf,
    id: String,
    log: PathBuf,
}

impl<'a> Job<'a> {
    fn new(bench: &'a Bench, home: PathBuf, script: &str) -> Result<Self> {
        fs::write(home.join("job.jsonl"), script)?;
        run(&mut bench.kurahi(&home, &["evidence", "record", "job.jsonl", "--out", "job.zip"]))?;
        let job = Store::at(&home).jobs()?.pop().context("nothing was recorded")?;
        Ok(Self { bench, home, id: job.id().to_string(), log: job.log_path() })
    }

    fn time(&self, runs: usize, arguments: &[&str]) -> Result<Duration> {
        median(runs, || run(&mut self.bench.kurahi(&self.home, arguments)))
    }

    fn record(&self, runs: usize) -> Result<Duration> {
        self.time(runs, &["evidence", "record", "job.jsonl"])
    }

    fn verify(&self, runs: usize) -> Result<Duration> {
        self.time(runs, &["evidence", "verify", "job.zip"])
    }

    fn export(&self, runs: usize) -> Result<Duration> {
        median(runs, || {
            // A new name, because replacing an export verifies the old one too.
            let name = format!("{}.zip", fastrand::u64(..));
            run(&mut self
                .bench
                .kurahi(&self.home, &["evidence", "export", &self.id, "--out", &name]))
        })
    }

    /// What one core needs for the hashing and compression alone: to record, export and verify.
    fn floors(&self) -> Result<[Duration; 3]> {
        let (script, log) = (fs::read(self.home.join("job.jsonl"))?, fs::read(&self.log)?);
        let hash = |bytes: &[u8]| median(3, || Ok(Digest::of(bytes)));
        let mut packed = Vec::new();
        let deflate = median(1, || {
            Ok(std::io::copy(&mut DeflateEncoder::new(&log[..], Compression::new(3)), &mut packed)?)
        })?;
        let inflate = median(3, || {
            Ok(std::io::copy(&mut DeflateDecoder::new(&packed[..]), &mut std::io::sink())?)
        })?;
        let twice = hash(&log)? * 2;
        Ok([hash(&script)? + twice, deflate + twice, inflate + twice])
    }

    fn beside_floors(&self, what: &str, runs: usize) -> Result<()> {
        let what = format!("{what} ({:.1} MB)", self.log.metadata()?.len() as f64 / 1e6);
        let times = [
            ("record", self.record(runs)?),
            ("export", self.export(runs)?),
            ("verify", self.verify(runs)?),
        ];
        for ((command, time), floor) in times.into_iter().zip(self.floors()?) {
            compare(&format!("`{command}`, {what}"), time, "floor", floor);
        }
        Ok(())
    }
}

/// The project's speed targets. Without a reference folder, only the floors stand beside them.
pub(crate) fn targets(bench: &Bench) -> Result<()> {
    let shell = Shell::new()?;
    for (size, events, runs) in [("full-size", FULL_SIZE, RUNS), ("tenfold", FULL_SIZE * 10, 5)] {
        let count = events.to_string();
        let script = match &bench.reference {
            Some(reference) => {
                cmd!(shell, "node {reference}/tools/long-job.mjs {reference}/runs {count} 6000")
                    .read()?
            }
            None => Shape::Code.script(events),
        };
        let job = Job::new(bench, bench.home()?, &script)?;
        run(&mut Command::new("sync"))?;
        if let Some(reference) = &bench.reference {
            against_baseline(&job, &reference.join("tools/baseline.mjs"), size, runs)?;
        }
        let gzip =
            || Ok(Command::new("gzip").args(["-6", "-c"]).arg(&job.log).output()?.stdout.len());
        compare(
            &format!("`export`, {size}"),
            job.export(runs)?,
            "`gzip -6`",
            median(runs.min(3), gzip)?,
        );
        let larger = job.home.join("job.zip").metadata()?.len() as f64 / gzip()? as f64 - 1.0;
        figure(
            &format!("Size of that zip beside gzip's, {size}"),
            format!("{:+.1}%", larger * 100.0),
        );
        job.beside_floors(size, runs)?;
        let commands = [
            &["verify", "job.zip"][..],
            &["record", "job.jsonl"],
            &["export", &job.id, "--out", "peak.zip"],
        ];
        for arguments in commands {
            figure(
                &format!("Peak memory of `{}`, {size}", arguments[0]),
                job.bench.memory(&job.home, &[&["evidence"], arguments].concat())?,
            );
        }
    }
    one_run(bench)
}

fn against_baseline(job: &Job<'_>, baseline: &Path, size: &str, runs: usize) -> Result<()> {
    for (verb, input, log) in
        [("verify", "job.zip", None), ("record", "job.jsonl", Some("node.log"))]
    {
        let ours = || job.bench.kurahi(&job.home, &["evidence", verb, input]);
        let node = || {
            let mut node = Command::new("node");
            node.arg(baseline).args([verb, input]).args(log).current_dir(&job.home);
            node
        };
        let sides: [&dyn Fn() -> Command; 2] = [&ours, &node];
        let [ours, theirs] = race(runs, &sides, |command, _| Ok(command()))?;
        compare(&format!("`{verb}`, {size}"), ours, "Node", theirs);
    }
    Ok(())
}

/// A run of middling size, in a folder in memory so that syncs cost nothing.
fn one_run(bench: &Bench) -> Result<()> {
    let mut scripts = vec![Shape::Code.script(24)];
    if let Some(reference) = &bench.reference {
        let mut runs = Shell::new()?.read_dir(reference.join("runs"))?;
        runs.retain(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
        scripts = runs.iter().map(fs::read_to_string).collect::<Result<_, _>>()?;
        scripts.sort_by_key(String::len);
    }
    let in_memory = tempfile::tempdir_in("/dev/shm")?;
    let job = Job::new(bench, in_memory.path().to_owned(), &scripts[scripts.len() / 2])?;
    let version = job.time(101, &["--version"])?;
    compare("`record`, one run, syncs aside", job.record(101)?, "`--version`", version);
    compare("`verify`, one run", job.verify(101)?, "`--version`", version);
    Ok(())
}

/// Inputs of other shapes, each also at ten times the size.
pub(crate) fn shapes(bench: &Bench) -> Result<()> {
    for events in [FULL_SIZE, FULL_SIZE * 10] {
        for shape in Shape::ALL {
            Job::new(bench, bench.home()?, &shape.script(events))?
                .beside_floors(&format!("{shape:?}, {events} events"), 3)?;
        }
    }
    for objects in [500, 5000] {
        let (home, mut rng) = (bench.home()?, fastrand::Rng::with_seed(1));
        let mut script = format!("{}\n", json!({"type": "job.start", "agent": "bench"}));
        for index in 0..objects {
            fs::write(home.join(format!("{index}.py")), Shape::Code.text(&mut rng, 4000))?;
            script += &format!(
                "{}\n",
                json!({"type": "snapshot", "tool": "edit", "paths": [format!("{index}.py")]})
            );
        }
        let job = Job::new(
            bench,
            home,
            &(script + &json!({"type": "job.end", "status": "succeeded"}).to_string()),
        )?;
        let times =
            format!("{:.1?}, {:.1?}, {:.1?}", job.record(3)?, job.export(3)?, job.verify(3)?);
        figure(&format!("`record`, `export`, `verify`: {objects} snapshot objects of 4 kB"), times);
    }
    large_results(bench)
}

fn large_results(bench: &Bench) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let text = json!(Shape::Code.text(&mut rng, 100_000_000));
    let row =
        |id| json!({"id": id, "name": Shape::Code.text(&mut rng, 10), "sizes": [id % 9, 0.5]});
    let rows = (0..1_000_000).map(row).collect();
    for (kind, result) in [("text", text), ("JSON", rows)] {
        let steps = [
            json!({"type": "job.start", "agent": "bench"}),
            json!({"type": "tool.result", "toolCallId": "1", "name": "read", "result": result}),
            json!({"type": "job.end", "status": "succeeded"}),
        ];
        let script = steps.map(|step| step.to_string()).join("\n");
        let job = Job::new(bench, bench.home()?, &script)?;
        let what = format!("`record`, one result of {} MB of {kind}", script.len() / 1_000_000);
        compare(&what, job.record(3)?, "floor", job.floors()?[0]);
        let memory = bench.memory(&job.home, &["evidence", "record", "job.jsonl"])?;
        figure(&format!("Peak memory of {what}"), memory);
    }
    Ok(())
}
