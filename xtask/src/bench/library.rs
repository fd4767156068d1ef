//! The calls that a gateway makes.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use evidence_recorder::{JobEnd, JobStart, Recorder, Store, ToolCall, ToolResult};
use serde_json::json;

use super::harness::{Bench, Samples, figure};
use super::inputs::Shape;

const CALLS: [&str; 4] = ["`start`", "`tool_call`", "`tool_result` of 6 kB", "`finish`"];

fn timed<T, E>(times: &mut Vec<Duration>, call: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let start = Instant::now();
    call().inspect(|_| times.push(start.elapsed()))
}

/// The times of each of [`CALLS`], in a job that pauses between tools as a real one does.
fn run_job(recorder: &Recorder, result: &str) -> Result<[Vec<Duration>; 4]> {
    let [mut starts, mut calls, mut results, mut finishes] = [const { Vec::new() }; 4];
    let args = json!({ "path": "src/billing/invoice.py", "range": [120, 240] });
    let job = timed(&mut starts, || recorder.start(JobStart::new("bench")))?;
    for index in 0..50 {
        let id = format!("call_{index}");
        timed(&mut calls, || job.tool_call(ToolCall::new(&id, "read", &args)))?;
        std::thread::sleep(Duration::from_millis(10));
        timed(&mut results, || job.tool_result(ToolResult::new(&id, "read", result)))?;
    }
    timed(&mut finishes, || job.finish(JobEnd::new("succeeded")))?;
    Ok([starts, calls, results, finishes])
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let recorder = Recorder::open(Store::at(bench.home()?))?;
    let result = Shape::Code.text(&mut fastrand::Rng::with_seed(1), 6000);
    for (what, at_once, rounds) in [("1 job", 1, 10), ("200 jobs at once", 200, 1)] {
        let mut jobs = Vec::new();
        for _ in 0..rounds {
            std::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..at_once).map(|_| scope.spawn(|| run_job(&recorder, &result))).collect();
                jobs.extend(
                    threads
                        .into_iter()
                        .map(|thread| thread.join().map_err(|_| anyhow!("a job panicked"))?),
                );
            });
        }
        let jobs = jobs.into_iter().collect::<Result<Vec<_>>>()?;
        for (index, call) in CALLS.iter().enumerate() {
            let times = Samples::of(jobs.iter().flat_map(|job| job[index].clone()).collect());
            figure(
                &format!("{call}, {what}"),
                format!("p50 {:.1?}, p99 {:.1?}", times.percentile(50), times.percentile(99)),
            );
        }
    }
    Ok(())
}
