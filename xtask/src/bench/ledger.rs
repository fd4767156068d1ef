//! Checkpoints and exports, with a thousand audit entries and with a million.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{JobAction, STORE_SOURCE, audit_line};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_recorder::{JobEnd, JobStart, Recorder};
use evidence_store::{NewEntry, Store};
use serde_json::json;

use super::harness::{Bench, compare, figure, median, race, run};

const SIZES: [u64; 2] = [1_000, 1_000_000];
const RUNS: usize = 31;
/// The log spans less than the default retention, so that the oldest job stays.
const SPAN_MILLIS: u64 = 20 * 24 * 60 * 60 * 1000;

fn record(store: &Store, id: &str) -> Result<()> {
    let start = JobStart { job_id: Some(id.parse()?), ..JobStart::new("bench") };
    Recorder::open(store.clone())?.start(start)?.finish(JobEnd::new("succeeded"))?;
    Ok(())
}

/// A store with the job `oldest`, and after it the traces of many more, written without syncs.
fn store_with(bench: &Bench, entries: u64) -> Result<Store> {
    let store = Store::at(bench.home()?);
    let began = Timestamp::now().plus_millis(-i64::try_from(SPAN_MILLIS)? - 60_000);
    record(&store.clone().with_clock(move || began), "oldest")?;
    let head = store.audit().head()?.context("the job left no trace")?;
    let file = store.audit().month_files()?.pop().context("the job left no trace")?;
    let (mut log, mut prev) =
        (BufWriter::new(File::options().append(true).open(file)?), head.line_hash);
    for seq in head.seq + 1..=entries {
        let job = Digest::of((seq / 3).to_le_bytes());
        let action = [JobAction::Started, JobAction::Ended, JobAction::Exported]
            .map(JobAction::name)[usize::try_from(seq % 3)?];
        let entry = json!({
            "ts": began.plus_millis((SPAN_MILLIS / entries * seq).try_into()?), "seq": seq,
            "identity": null, "device": null, "scope": null, "action": action, "outcome": "ok",
            "source": STORE_SOURCE, "prev": prev,
            "detail": {"jobId": format!("{job:.36}"), "root": job, "count": 40},
        });
        let (_, line) = audit_line(Document::of(&entry)?.root());
        prev = Digest::of(&line);
        writeln!(log, "{line}")?;
    }
    log.into_inner()?.sync_all()?;
    Ok(store)
}

fn kurahi(bench: &Bench, home: &Path, command: &str) -> Command {
    bench.kurahi(home, &Vec::from_iter(command.split(' ')))
}

fn time(bench: &Bench, home: &Path, command: &str) -> Result<Duration> {
    median(1, || run(&mut kurahi(bench, home, command)))
}

fn hash_files(files: &[PathBuf]) -> Result<Digest> {
    let mut hasher = evidence_hash_chain::Hasher::default();
    for file in files {
        std::io::copy(&mut File::open(file)?, &mut hasher)?;
    }
    Ok(hasher.digest())
}

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    let stores = [store_with(bench, SIZES[0])?, store_with(bench, SIZES[1])?];
    let [small, large] = &stores;
    let files = large.audit().month_files()?;
    let floor = median(3, || hash_files(&files))?;
    time(bench, small.home(), "audit checkpoint")?;
    let first = time(bench, large.home(), "audit checkpoint --out kept.txt")?;
    compare(
        "the first `audit checkpoint` of a million entries",
        first,
        "hashing the log once",
        floor,
    );
    let verify = time(bench, large.home(), "audit verify --checkpoint kept.txt")?;
    compare(
        "`audit verify --checkpoint`, a million entries",
        verify,
        "hashing the log once",
        floor,
    );

    type Prepare = fn(&Store, usize) -> Result<String>;
    let paths: [(&str, Prepare); 4] = [
        ("`audit checkpoint` after one entry", |store, _| {
            store.audit().append(&NewEntry::new("bench", "ok"))?;
            Ok("audit checkpoint".into())
        }),
        ("`export` of a new job, which signs a checkpoint", |store, round| {
            record(store, &format!("new-{round}"))?;
            Ok(format!("evidence export new-{round} --out new-{round}.zip"))
        }),
        ("`export` of the oldest job", |_, round| {
            Ok(format!("evidence export oldest --out {round}.zip"))
        }),
        ("`audit prove`", |_, _| Ok("audit prove 7 999".into())),
    ];
    for (what, prepare) in paths {
        let command =
            |store: &Store, round| Ok(kurahi(bench, store.home(), &prepare(store, round)?));
        let [thousand, million] = race(RUNS, &stores, command)?;
        compare(&format!("{what}, a million entries"), million, "a thousand", thousand);
    }
    let tree = std::fs::read_dir(large.state_path("tree"))?;
    let bytes: std::io::Result<u64> = tree.map(|file| Ok(file?.metadata()?.len())).sum();
    figure(
        "the tree's files, a million entries of which a third end jobs",
        format!("{} MB", bytes? / 1_000_000),
    );
    Ok(())
}
