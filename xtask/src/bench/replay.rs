//! Showing a job: the stepper, the report and the page, beside verifying alone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use evidence_replay::{Inspection, Move};
use evidence_verify::{Source, Verifier};
use xshell::cmd;

use super::harness::{Bench, Samples, compare, figure, median, run};
use super::inputs::Shape;
use crate::{web_verifier, workspace};

const ZIP: &str = "job.zip";
const PAGE: &str = "job.html";

/// A state folder with a job exported as [`ZIP`].
fn exported(bench: &Bench, shape: Shape, events: usize) -> Result<PathBuf> {
    let home = bench.home()?;
    std::fs::write(home.join("job.jsonl"), shape.script(events))?;
    run(&mut bench.kurahi(&home, &["evidence", "record", "job.jsonl", "--out", ZIP]))?;
    Ok(home)
}

fn command_time(bench: &Bench, home: &Path, command: &[&str]) -> Result<Duration> {
    median(5, || run(bench.kurahi(home, &["evidence"]).args(command).arg(ZIP)))
}

pub(super) fn commands(bench: &Bench) -> Result<()> {
    for events in [50, 5_000, 50_000] {
        let home = exported(bench, Shape::Code, events)?;
        let verify = command_time(bench, &home, &["verify"])?;
        let commands = ["show", "replay --step 40", "replay --events", "view --out job.html"];
        for command in commands {
            let what = format!("`{command}`, {events} events");
            let command = &Vec::from_iter(command.split(' '));
            let memory = bench.memory(&home, &[&["evidence"], &command[..], &[ZIP]].concat())?;
            figure(&format!("Peak memory of {what}"), memory);
            compare(&what, command_time(bench, &home, command)?, "`verify`", verify);
        }
        let job = Inspection::of(&Verifier::default(), Source::Path(&home.join(ZIP)));
        let mut rng = fastrand::Rng::with_seed(1);
        let jumps = Samples::take(2000, || {
            let step = Move::Jump(rng.usize(..=events)).from_step(0, job.replay())?;
            Ok(serde_json::to_string(&job.replay().state(step))?)
        })?;
        let slow = format!("{:.1?}", jumps.percentile(99));
        figure(&format!("A jump and its state as JSON, {events} events, 99th percentile"), slow);
    }
    Ok(())
}

/// It needs Chromium, Node and the WebAssembly target, as `.ci/browser.sh` sets them up.
pub(super) fn browser(bench: &Bench) -> Result<()> {
    let shell = workspace::shell()?;
    if !shell.path_exists("crates/web-verifier/node_modules") {
        figure("Not measured", "run `npm ci` in crates/web-verifier first");
        return Ok(());
    }
    let verifier = web_verifier::build()?;
    figure("The offline page", format!("{} kB", verifier.metadata()?.len() / 1000));
    let browser_time = |files: &[&Path]| -> Result<Duration> {
        let time = |_| {
            let millis =
                cmd!(shell, "node crates/web-verifier/browser/time.js {files...}").read()?;
            millis.parse().map(Duration::from_millis).context("expected milliseconds")
        };
        Ok(Samples::of((0..3).map(time).collect::<Result<_>>()?).percentile(50))
    };
    for events in [50, 5_000] {
        let home = exported(bench, Shape::Code, events)?;
        let view = command_time(bench, &home, &["view", "--out", PAGE])?;
        let opening = browser_time(&[&home.join(PAGE)])?;
        figure(&format!("Opening the job page, {events} events"), format!("{opening:.1?}"));
        let offline = browser_time(&[&verifier, &home.join(ZIP)])?;
        let what = format!("From a zip to its page, offline, {events} events");
        compare(&what, offline, "`view`, then opening the page", view + opening);
    }
    Ok(())
}
