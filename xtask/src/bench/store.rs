//! The operator's commands, on a store of 100,000 jobs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use evidence_bundle_format::{Event, FileEntry, JobFacts, JobId, Manifest, layout};
use evidence_canonical_json::Document;
use evidence_export::Exporter;
use evidence_hash_chain::{Digest, EventHasher};
use evidence_signing::Signer;
use evidence_store::{Store, StoredJob};

use super::harness::{Bench, compare, figure, median, run};
use super::inputs::Shape;

const JOBS: usize = 100_000;
const BUNDLES: usize = 10_000;
/// Each file is named by one job in this many.
const FILES: usize = 2000;

/// Writes a finished job as another gateway would, without the syncs that would take minutes.
fn copy_job(template: &str, job: &StoredJob, file: usize, signer: &dyn Signer) -> Result<()> {
    let template = template
        .replace("JOB", job.id().as_str())
        .replace("src/part_", &format!("dir_{file}/part_"));
    let (mut log, mut root, mut facts) = (String::new(), Digest::GENESIS, JobFacts::default());
    for line in template.lines() {
        let document = Document::parse(line)?;
        let mut event = Event::read(document.root())?;
        let body = line.rsplit_once(",\"prev\"").context("a line has no prev")?.0;
        event.prev = root;
        root = event.computed_hash(&mut EventHasher::default());
        log += &format!("{body},\"prev\":\"{}\",\"hash\":\"{root}\"}}\n", event.prev);
        event.hash = root;
        facts.observe(&event);
    }
    let entry = FileEntry::of(log.as_bytes());
    let manifest =
        Manifest::for_ended_job(job.id().clone(), facts, entry, job.store().now(), signer)?;
    fs::create_dir(job.folder())?;
    fs::write(job.log_path(), log)?;
    Ok(fs::write(job.folder().join(layout::MANIFEST), manifest.to_json()?)?)
}

fn job_id(number: usize) -> Result<JobId> {
    Ok(format!("{:.36}", Digest::of(number.to_string())).parse()?)
}

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    let (home, empty) = (bench.home()?, bench.home()?);
    let kurahi = |home: &Path, arguments: &str| {
        run(&mut bench.kurahi(home, &Vec::from_iter(arguments.split(' '))))
    };
    for home in [&home, &empty] {
        fs::write(home.join("job.jsonl"), Shape::Tiny.script(12))?;
        kurahi(home, "evidence record job.jsonl")?;
    }
    let store = Store::at(&home);
    let (first, key) = (store.jobs()?.pop().context("nothing was recorded")?, store.key()?);
    let template = fs::read_to_string(first.log_path())?.replace(first.id().as_str(), "JOB");
    for number in 0..JOBS {
        copy_job(&template, &store.job(job_id(number)?), number % FILES, &key)?;
    }
    run(&mut Command::new("sync"))?;

    let time = |runs, arguments: &str| median(runs, || kurahi(&home, arguments));
    let path =
        template.split("src/").nth(1).and_then(|rest| rest.split('"').next()).context("no path")?;
    let by_file = format!("evidence list --file dir_7/{path} --since 7d");
    figure(
        "First `list`, which verifies and indexes every job",
        format!("{:.1?}", time(1, &by_file)?),
    );
    let grep = median(5, || {
        run(Command::new("grep").args(["-rl", &format!("dir_7/{path}")]).arg(store.jobs_folder()))
    })?;
    compare("`list --file --since`", time(11, &by_file)?, "`grep -rl`", grep);
    for filter in ["--file dir_7/*.py", "--denied", "--tool edit --agent bench --limit 20"] {
        compare(
            &format!("`list {filter}`"),
            time(11, &format!("evidence list {filter}"))?,
            "`grep -rl`",
            grep,
        );
    }
    let record = "evidence record job.jsonl";
    compare(
        "`record`, a new process",
        time(31, record)?,
        "in an empty store",
        median(31, || kurahi(&empty, record))?,
    );
    compare(
        "`list --file --since`, just after jobs were added",
        time(11, &by_file)?,
        "`grep -rl`",
        grep,
    );

    let id = job_id(1)?;
    let quick = [
        format!("show {id}"),
        format!("show {:.12}", id),
        format!("confirm {id} prompt"),
        "key show".to_owned(),
    ];
    let script: serde_json::Value =
        serde_json::from_str(Shape::Tiny.script(12).lines().next().unwrap_or_default())?;
    fs::write(home.join("prompt"), script["prompt"].as_str().unwrap_or_default())?;
    for (what, arguments) in ["show JOB", "show PREFIX", "confirm", "key show"].iter().zip(quick) {
        figure(
            &format!("`{what}`"),
            format!("{:.1?}", time(11, &format!("evidence {arguments}"))?),
        );
    }
    let hold_and_release = || {
        ["hold", "release"]
            .iter()
            .try_for_each(|verb| kurahi(&home, &format!("evidence {verb} {id}")))
    };
    figure("`hold`, then `release`", format!("{:.1?}", median(11, hold_and_release)?));
    for arguments in ["list", "seal", "prune", "verify --all"] {
        figure(
            &format!("`{arguments}`"),
            format!("{:.1?}", time(1, &format!("evidence {arguments}"))?),
        );
    }

    let exporter = Exporter::new(&store)?;
    let mut verify = bench.kurahi(&home, &["evidence", "verify"]);
    for number in 0..BUNDLES {
        let name = format!("{number}.zip");
        exporter.write_zip(&store.job(job_id(number)?), fs::File::create(home.join(&name))?)?;
        verify.arg(name);
    }
    figure(
        "`verify` of 10,000 zips in one command",
        format!("{:.1?}", median(3, || run(&mut verify))?),
    );
    figure("`prune` of every job", format!("{:.1?}", time(1, "evidence prune --days 0")?));
    Ok(())
}
