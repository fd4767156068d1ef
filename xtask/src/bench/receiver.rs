//! Recording over HTTP: steps beside `record`, and traces beside another receiver.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use evidence_store::Store;
use serde_json::{Value, json};

use super::harness::{Bench, Samples, figure, median, run};
use super::inputs::Shape;
use super::server::Server;
use super::spans::{SPANS_IN_TRACE, requests};

const RUNS: usize = 5;
const JOBS: usize = 200;
const STEPS_IN_JOB: usize = 101;
const TRACES: usize = 200;
const EXPORTERS: usize = 4;
const PATIENCE: Duration = Duration::from_mins(10);

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    steps(bench, 1)?;
    steps(bench, 10)?;
    traces(bench)
}

/// Each job has a connection of its own, and waits for each answer.
fn steps(bench: &Bench, steps_in_request: usize) -> Result<()> {
    let script = Shape::Code.script(STEPS_IN_JOB);
    let line = |job, (place, line): (usize, &str)| {
        format!("{{\"jobId\":\"job-{job}\",\"stepId\":{place},{}\n", &line[1..])
    };
    let lines = |job| Vec::from_iter(script.lines().enumerate().map(|it| line(job, it)));
    let jobs = Vec::from_iter((0..JOBS).map(lines));
    let file = bench.folder()?.join("jobs.jsonl");
    fs::write(&file, jobs.concat().concat())?;
    let bodies = |lines: &Vec<String>| {
        lines.chunks(steps_in_request).map(|lines| lines.concat().into_bytes()).collect()
    };
    let senders: Vec<Vec<_>> = jobs.iter().map(bodies).collect();

    let (mut served, mut recorded) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let homes = [bench.home()?, bench.home()?];
        let server = Server::start(bench, &homes[0], "record")?;
        served.push(send(&server, "/api/steps", "application/x-ndjson", &senders)?);
        let mut record = bench.kurahi(&homes[1], &["evidence", "record"]);
        recorded.push(median(1, || run(record.arg(&file)))?);
        for home in homes {
            expect_jobs(&home, JOBS, STEPS_IN_JOB)?;
        }
    }
    let [ours, theirs] = [served, recorded].map(|times| rate(JOBS * STEPS_IN_JOB, times));
    println!(
        "| Steps from {JOBS} jobs at once, {steps_in_request} in a request | {ours:.0} a second \
         | `record`: {theirs:.0} a second | {:.2} of its rate |",
        ours / theirs
    );
    Ok(())
}

/// Each receiver is timed until it has stored every span.
fn traces(bench: &Bench) -> Result<()> {
    let exporters = Vec::from_iter((0..EXPORTERS).map(|it| requests(it, TRACES / EXPORTERS)));
    let export = |server: &Server| send(server, "/v1/traces", "application/x-protobuf", &exporters);
    let (spans, bytes) = (TRACES * SPANS_IN_TRACE, exporters.concat().concat().len());
    let what = format!("{spans} spans of {TRACES} runs ({:.0} MB)", bytes as f64 / 1e6);

    let (mut times, mut peak) = (Vec::new(), 0.0_f64);
    for _ in 0..RUNS {
        let home = bench.home()?;
        let server = Server::start(bench, &home, "record")?;
        times.push(export(&server)?);
        peak = peak.max(server.peak_mebibytes()?);
        // The root gives a start and an end, and each of the calls two events.
        expect_jobs(&home, TRACES, SPANS_IN_TRACE + SPANS_IN_TRACE / 2)?;
    }
    let ours = rate(spans, times);
    let Some(program) = &bench.phoenix else {
        figure(&what, format!("{ours:.0} a second, in {peak:.0} MiB"));
        return Ok(());
    };

    let phoenix = start_phoenix(program, &bench.folder()?)?;
    let time = median(1, || {
        export(&phoenix)?;
        // It answers before it has stored a span.
        wait_until(|| Ok(spans_in(&phoenix)? == spans as u64))
    })?;
    let (theirs, their_peak) = (rate(spans, vec![time]), phoenix.peak_mebibytes()?);
    let (faster, smaller) = (ours / theirs, peak / their_peak);
    println!(
        "| {what} | {ours:.0} a second | Phoenix: {theirs:.0} a second | {faster:.1} times its rate |"
    );
    println!("| Peak memory | {peak:.0} MiB | Phoenix: {their_peak:.0} MiB | {smaller:.2} of it |");
    Ok(())
}

fn rate(count: usize, times: Vec<Duration>) -> f64 {
    count as f64 / Samples::of(times).percentile(50).as_secs_f64()
}

/// The time until each sender has had every one of its bodies accepted.
fn send(server: &Server, path: &str, kind: &str, senders: &[Vec<Vec<u8>>]) -> Result<Duration> {
    let post_all = |bodies: &[Vec<u8>]| {
        let client = Server::client();
        bodies.iter().try_for_each(|body| server.post(&client, path, kind, body).map(drop))
    };
    median(1, || {
        thread::scope(|scope| {
            let threads = Vec::from_iter(senders.iter().map(|it| scope.spawn(|| post_all(it))));
            threads.into_iter().try_for_each(|it| it.join().ok().context("a sender panicked")?)
        })
    })
}

fn expect_jobs(home: &Path, count: usize, events: usize) -> Result<()> {
    let jobs = Store::at(home).jobs()?;
    ensure!(jobs.len() == count, "{} jobs were recorded, not {count}", jobs.len());
    for job in jobs {
        let signed = job.manifest()?.map(|manifest| manifest.events.count);
        ensure!(signed == Some(events as u64), "a job has {signed:?} events, not {events}");
    }
    Ok(fs::remove_dir_all(home)?)
}

fn start_phoenix(program: &Path, folder: &Path) -> Result<Server> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let mut command = Command::new(program);
    command.arg("serve").env("PHOENIX_WORKING_DIR", folder).envs([
        ("PHOENIX_HOST", "127.0.0.1"),
        ("PHOENIX_PORT", &address.port().to_string()),
        ("PHOENIX_GRPC_PORT", "0"),
        ("PHOENIX_TELEMETRY_ENABLED", "false"),
        ("PHOENIX_ALLOW_EXTERNAL_RESOURCES", "false"),
        ("PHOENIX_DISABLE_AGENT_ASSISTANT", "true"),
    ]);
    let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut server =
        Server::of(process.context("cannot run Phoenix")?, format!("http://{address}"));
    wait_until(|| {
        ensure!(!server.has_ended()?, "Phoenix has ended; run `phoenix serve` to see why");
        Ok(spans_in(&server).is_ok())
    })?;
    Ok(server)
}

fn spans_in(phoenix: &Server) -> Result<u64> {
    let query = json!({"query": "{projects {edges {node {recordCount}}}}"}).to_string();
    let answer =
        phoenix.post(&Server::client(), "/graphql", "application/json", query.as_bytes())?;
    let answer: Value = serde_json::from_slice(&answer)?;
    let projects = answer["data"]["projects"]["edges"].as_array().context("no projects")?;
    Ok(projects.iter().filter_map(|project| project["node"]["recordCount"].as_u64()).sum())
}

fn wait_until(mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if holds()? {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(500));
    }
    bail!("Phoenix was not done after {PATIENCE:?}")
}
