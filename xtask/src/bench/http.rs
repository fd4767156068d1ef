//! Each HTTP route under load, against the real server on loopback.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use evidence_bundle_format::audit::audit_line;
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_recorder::{JobStart, Recorder, ToolResult};
use evidence_store::{NewEntry, Store};
use serde_json::json;

use super::harness::{Bench, Samples, compare, figure, median, run};
use super::inputs::Shape;
use super::server::{CLIENTS, Server};

const LOAD_TIME: Duration = Duration::from_secs(1);
const LARGE: usize = 50_000;
const AUDIT_ENTRIES: u64 = 1_000_000;

impl Server {
    /// Prints what several clients get, each asking for one random `path` after another.
    fn load(&self, what: &str, path: impl Fn() -> String + Sync) -> Result<()> {
        let (bytes, start) = (self.ask(&path())?, Instant::now());
        let client = || {
            let mut times = Vec::new();
            while start.elapsed() < LOAD_TIME {
                times.push(median(1, || self.ask(&path()))?);
            }
            anyhow::Ok(times)
        };
        let times: Vec<_> = std::thread::scope(|scope| {
            let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
            let times =
                clients.into_iter().map(|it| it.join().ok().context("a client panicked")?);
            times.collect::<Result<_>>()
        })?;
        let times = times.concat();
        let (rate, times) =
            (times.len() as f64 / start.elapsed().as_secs_f64(), Samples::of(times));
        let (p50, p99, kb) = (times.percentile(50), times.percentile(99), bytes as f64 / 1e3);
        figure(
            &format!("{what}, {CLIENTS} clients"),
            format!("{rate:.1} a second of {kb:.1} kB; p50 {p50:.1?}, p99 {p99:.1?}"),
        );
        Ok(())
    }

    /// The median time of a request that follows a change.
    fn after(&self, mut change: impl FnMut() -> Result<()>, path: &str) -> Result<Duration> {
        self.ask(path)?;
        let times = (0..51).map(|_| change().and_then(|()| median(1, || self.ask(path))));
        Ok(Samples::of(times.collect::<Result<_>>()?).percentile(50))
    }
}

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    finished_job(bench, 100)?;
    finished_job(bench, LARGE)?;
    running_job(bench)?;
    audit_log(bench)
}

fn finished_job(bench: &Bench, events: usize) -> Result<()> {
    let home = bench.home()?;
    let kurahi = |arguments: &[&str]| median(1, || run(&mut bench.kurahi(&home, arguments)));
    fs::write(home.join("job.jsonl"), Shape::Code.script(events))?;
    kurahi(&["evidence", "record", "job.jsonl"])?;
    let id = Store::at(&home).jobs()?.pop().context("nothing was recorded")?.id().to_string();
    let (server, job) = (Server::start(bench, &home, "admin")?, format!("/api/jobs/{id}/evidence"));
    let routes = [
        ("summary", job.clone(), vec!["evidence", "verify", &id]),
        ("job page", format!("/evidence/{id}"), vec!["evidence", "view", &id, "--out", "job.html"]),
        ("download", format!("{job}/bundle"), vec!["evidence", "export", &id, "--out", "job.zip"]),
        ("export", format!("{job}/export"), vec!["evidence", "export", &id, "--out", "job.zip"]),
    ];
    for (name, path, command) in routes {
        let (what, other) = (format!("{name}, {events} events"), format!("`{}`", command[1]));
        let theirs = kurahi(&command)?;
        compare(&format!("First {what}"), median(1, || server.ask(&path))?, &other, theirs);
        server.load(&format!("Repeated {what}"), || path.clone())?;
    }
    let step = || format!("/evidence/{id}?step={}", fastrand::usize(1..=events));
    server.load(&format!("The job page at any step of {events}"), step)?;
    server.load("The list of jobs", || "/api/jobs".to_owned())?;
    let page = || format!("{job}/events?from={}", fastrand::usize(1..=events - 99));
    server.load(&format!("A page of 100 out of {events} events"), page)
}

fn running_job(bench: &Bench) -> Result<()> {
    let home = bench.home()?;
    let job = Recorder::open(Store::at(&home))?.start(JobStart::new("bench"))?;
    let text = Shape::Code.text(&mut fastrand::Rng::with_seed(1), 2000);
    let add = || Ok(job.tool_result(ToolResult::new("call", "read", text.as_str())).map(drop)?);
    (0..LARGE).try_for_each(|_| add())?;
    let server = Server::start(bench, &home, "admin")?;
    let newest = format!("/api/jobs/{}/evidence/events?from={LARGE}", job.id());
    let first = median(1, || server.ask(&newest))?;
    let what = format!("The newest events of a running job of {LARGE}, after each append");
    compare(&what, server.after(add, &newest)?, "the first request", first);
    Ok(())
}

fn audit_log(bench: &Bench) -> Result<()> {
    let home = bench.home()?;
    let store = Store::at(&home);
    fs::create_dir(home.join("audit"))?;
    let month = home.join(format!("audit/audit-{}.jsonl", store.now().month()));
    let (mut file, mut prev) = (BufWriter::new(File::create(month)?), Digest::GENESIS);
    for seq in 1..=AUDIT_ENTRIES {
        let entry = json!({ "ts": store.now(), "seq": seq, "identity": null, "device": null,
            "scope": "agent:bench:main", "action": "tool.allow", "outcome": "ok", "source": "bench",
            "detail": { "tool": "read" }, "prev": prev });
        let (_, line) = audit_line(Document::of(&entry)?.root());
        prev = Digest::of(&line);
        writeln!(file, "{line}")?;
    }
    file.flush()?;

    let (server, chain) = (Server::start(bench, &home, "admin")?, "/api/audit/chain");
    let what = format!("audit chain, {AUDIT_ENTRIES} entries");
    let theirs = median(1, || Ok(store.audit().verify()?))?;
    let first = median(1, || server.ask(chain))?;
    compare(&format!("First {what}"), first, "`AuditLog::verify`", theirs);
    let anchored = || format!("{chain}?seq={}", fastrand::u64(1..=AUDIT_ENTRIES));
    server.load(&format!("Repeated {what}, with an anchor"), anchored)?;
    let add = || Ok(store.audit().append(&NewEntry::new("policy.reload", "ok")).map(drop)?);
    compare(
        &format!("The {what}, after each append"),
        server.after(add, chain)?,
        "the first request",
        first,
    );
    server.load("The published key", || "/api/continuity/manifest".to_owned())
}
