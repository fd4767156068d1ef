//! Archiving 2,000 jobs and checking them there, in a folder and, if one is named, in a bucket.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use evidence_export::Exporter;
use evidence_store::Store;
use evidence_verify::in_parallel;
use serde_json::json;

use super::harness::{Bench, compare, figure, median, run};
use super::inputs::Shape;

const JOBS: usize = 2000;
/// The size of a usual run.
const EVENTS: usize = 50;
/// An s3:// URL to write under, with the `AWS_*` variables beside it. Nothing is removed afterwards.
const BUCKET: &str = "BENCH_ARCHIVE";

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    let (home, zips) = (bench.home()?, bench.folder()?);
    let kurahi = |arguments: &[&str]| run(bench.kurahi(&home, &["evidence"]).args(arguments));
    fs::write(home.join("job.jsonl"), Shape::Code.script(EVENTS))?;
    kurahi(&[&["record"][..], &["job.jsonl"; JOBS]].concat())?;

    let exporting = median(1, || export_all(&Store::at(&home), &zips))?;
    let paths: Vec<_> = fs::read_dir(&zips)?.map(|zip| Ok(zip?.path())).collect::<Result<_>>()?;
    let verifying = median(3, || run(bench.kurahi(&home, &["evidence", "verify"]).args(&paths)))?;

    let folder = format!("file://{}", bench.folder()?.display());
    let bucket = std::env::var(BUCKET)
        .ok()
        .map(|url| ("S3", format!("{}/{}", url.trim_end_matches('/'), fastrand::u64(..))));
    for (place, url) in [("a folder", folder)].into_iter().chain(bucket) {
        let archive = || kurahi(&["archive", "--to", &url]);
        let what = format!("`archive`, 2,000 jobs, {place}");
        row(&what, median(1, archive)?, "the zips alone, unsynced", exporting);
        figure(&format!("{what}, with nothing new"), format_args!("{:.1?}", median(3, archive)?));
        let what = format!("`verify URL`, 2,000 jobs, {place}");
        row(&what, median(3, || kurahi(&["verify", &url]))?, "`verify *.zip`", verifying);
    }
    compare(
        "`archive`, each of 5,000 jobs that ended together",
        each_of(bench, 5000)?,
        "each of 500",
        each_of(bench, 500)?,
    );
    Ok(())
}

/// The time to archive one of so many jobs that all ran at once.
fn each_of(bench: &Bench, jobs: u32) -> Result<Duration> {
    let (home, url) = (bench.home()?, format!("file://{}", bench.folder()?.display()));
    let start = |n| json!({"type": "job.start", "agent": "bench", "jobId": format!("job-{n}")});
    let end = |n| json!({"type": "job.end", "status": "succeeded", "jobId": format!("job-{n}")});
    let steps = (0..jobs).map(start).chain((0..jobs).map(end));
    fs::write(home.join("job.jsonl"), String::from_iter(steps.map(|step| format!("{step}\n"))))?;
    run(&mut bench.kurahi(&home, &["evidence", "record", "job.jsonl"]))?;
    Ok(median(1, || run(&mut bench.kurahi(&home, &["evidence", "archive", "--to", &url])))? / jobs)
}

pub(super) fn export_all(store: &Store, folder: &Path) -> Result<()> {
    let (exporter, jobs) = (Exporter::new(store)?, store.jobs()?);
    let index = store.audit().index_for(&jobs)?;
    let export = |job: &evidence_store::StoredJob| -> Result<()> {
        exporter.write_zip_among(
            job,
            &index,
            fs::File::create(folder.join(format!("{}.zip", job.id())))?,
        )?;
        Ok(())
    };
    in_parallel(&jobs, export, |_, exported| exported)
}

fn row(what: &str, ours: Duration, other: &str, theirs: Duration) {
    compare(what, ours, other, theirs);
    figure(&format!("{what}, bundles a second"), (JOBS as f64 / ours.as_secs_f64()).round());
}
