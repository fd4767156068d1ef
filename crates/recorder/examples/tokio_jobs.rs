//! Runs 200 jobs at once under tokio, and reports how late a 1 ms timer ever was meanwhile:
//! `cargo run --release --example tokio_jobs`.
//!
//! An ordinary event takes microseconds, so it is recorded in place. The calls that wait for the
//! disk (starting, finishing, snapshots and denials) go to the blocking pool.

use std::time::{Duration, Instant};

use evidence_recorder::{JobEnd, JobStart, Recorder, Store, ToolCall, ToolResult};
use serde_json::json;
use tokio::task::{JoinSet, spawn_blocking};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const JOBS: usize = 200;
const CALLS: u64 = 25;
const TICK: Duration = Duration::from_millis(1);

async fn run_job(recorder: Recorder) -> Result<u64> {
    let job = spawn_blocking(move || recorder.start(JobStart::new("atlas"))).await??;
    for call in 0..CALLS {
        let id = format!("call_{call}");
        job.tool_call(ToolCall::new(&id, "search", &json!({ "query": "unpaid invoices" })))?;
        tokio::time::sleep(Duration::from_millis(20)).await;
        job.tool_result(ToolResult::new(&id, "search", "3 invoices are overdue"))?;
    }
    let manifest = spawn_blocking(move || job.finish(JobEnd::new("succeeded"))).await??;
    Ok(manifest.map_or(0, |manifest| manifest.events.count))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let recorder = Recorder::open(Store::at(home.path()))?;
    let mut jobs: JoinSet<_> = (0..JOBS).map(|_| run_job(recorder.clone())).collect();

    // The runtime has one thread, so any call that blocked it would hold up this timer.
    let (mut events, mut worst_delay) = (0, Duration::ZERO);
    while !jobs.is_empty() {
        let before = Instant::now();
        tokio::time::sleep(TICK).await;
        worst_delay = worst_delay.max(before.elapsed().saturating_sub(TICK));
        while let Some(done) = jobs.try_join_next() {
            events += done??;
        }
    }
    assert_eq!(events, JOBS as u64 * (2 * CALLS + 2));
    println!("{JOBS} jobs, {events} events; the timer was at most {worst_delay:.1?} late");
    Ok(())
}
