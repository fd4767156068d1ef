//! The operator's commands, on a store of 100,000 jobs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use evidence_bundle_format::{Event, FileEntry, JobFacts, JobId, Manifest, Timestamp, layout};
use evidence_canonical_json::Document;
use evidence_export::Exporter;
use evidence_hash_chain::{Digest, EventHasher};
use evidence_signing::Signer;
use evidence_store::{Store, StoredJob};
use regex::Regex;

use super::harness::{Bench, Samples, compare, figure, median, run};
use super::inputs::Shape;

const JOBS: usize = 100_000;
const BUNDLES: usize = 10_000;
/// Each file is named by one job in this many.
const FILES: usize = 2000;

/// The filters that the index answers. All but the last find a page of many jobs, or a few.
const INDEXED: [&str; 17] = [
    "--limit 50",
    "--agent agent-7 --limit 50",
    "--session agent:agent-7:s-107",
    "--session agent:*:s-107",
    "--user user-7",
    "--parent FIRST",
    "--status failed --limit 50",
    "--since 12h",
    "--until 30d --limit 50",
    "--tool edit --limit 50",
    "--denied",
    "--file dir_7/PATH --since 7d",
    "--file dir_7/*.py",
    "--changed dir_7/PATH",
    "--agent nobody",
    "--agent agent-7 --status failed",
    "--agent agent-7",
];

/// The job of this number. One starts every ten minutes, and they differ in all that a filter asks.
fn varied(template: &str, number: usize, time: Timestamp) -> Result<String> {
    let agent = format!("agent-{}", number % 20);
    let parts = [
        (r#""agent":"bench""#, format!(r#""agent":"{agent}""#)),
        ("SESSION", format!("agent:{agent}:s-{}", number % 5000)),
        ("USER", format!("user-{}", number % 500)),
        ("PARENT", job_id(number / 10)?.to_string()),
        ("TIME", time.to_string()),
        ("src/", format!("dir_{}/", number % FILES)),
        ("\"allow\"", if number % 1000 == 1 { "\"deny\"" } else { "\"allow\"" }.into()),
        ("succeeded", if number.is_multiple_of(10) { "failed" } else { "succeeded" }.into()),
    ];
    Ok(parts.iter().fold(template.to_owned(), |job, (name, value)| job.replace(name, value)))
}

/// Writes a finished job as another gateway would, without the syncs that would take minutes.
fn copy_job(template: &str, job: &StoredJob, signer: &dyn Signer) -> Result<()> {
    let template = template.replace("JOB", job.id().as_str());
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
        let who = r#"{"sessionKey":"SESSION","user":"USER","parentJobId":"PARENT","#;
        let script = Shape::Tiny.script(11).replacen('{', who, 1);
        let permission = r#"{"type":"permission","tool":"edit","decision":"allow"}"#;
        fs::write(home.join("job.jsonl"), script.replacen('\n', &format!("\n{permission}\n"), 1))?;
        kurahi(home, "evidence record job.jsonl")?;
    }
    let store = Store::at(&home);
    let (first, key) = (store.jobs()?.pop().context("nothing was recorded")?, store.key()?);
    let template = fs::read_to_string(first.log_path())?.replace(first.id().as_str(), "JOB");
    let template = Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z")?.replace_all(&template, "TIME");
    for number in 0..JOBS {
        let time = store.now().plus_millis(-600_000 * i64::try_from(number)?);
        copy_job(&varied(&template, number, time)?, &store.job(job_id(number)?), &key)?;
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
    let ripgrep = |text: &str| {
        let mut rg = Command::new("rg");
        rg.args(["--no-config", "--no-ignore", "-iF", "--", text]).arg(store.jobs_folder());
        median(5, || run(&mut rg))
    };
    let rare = format!("dir_7/{path}");
    let grep = ripgrep(&rare)?;
    for filter in INDEXED {
        let given = filter.replace("PATH", path).replace("FIRST", job_id(1)?.as_str());
        compare(
            &format!("`list {filter}`"),
            time(21, &format!("evidence list {given}"))?,
            "`rg`",
            grep,
        );
    }
    let texts = [(&*rare, "in 50 jobs"), ("deadb", "only in hashes"), (path, "in every job")];
    for (text, place) in texts {
        let ours = time(5, &format!("evidence list --text {text}"))?;
        compare(&format!("`list --text`, {place}"), ours, "`rg`", ripgrep(text)?);
    }
    let record = "evidence record job.jsonl";
    compare(
        "`record`, a new process",
        time(31, record)?,
        "in an empty store",
        median(31, || kurahi(&empty, record))?,
    );
    let after_a_job = (0..11).map(|_| kurahi(&home, record).and_then(|()| time(1, &by_file)));
    let after_a_job = Samples::of(after_a_job.collect::<Result<_>>()?).percentile(50);
    compare("`list --file --since`, just after a job was added", after_a_job, "`rg`", grep);

    let id = job_id(1)?;
    let quick = [
        format!("show {id}"),
        format!("show {:.12}", id),
        format!("confirm {id} prompt"),
        "key show".to_owned(),
    ];
    let script: serde_json::Value =
        serde_json::from_str(Shape::Tiny.script(11).lines().next().unwrap_or_default())?;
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
    for arguments in ["list", "seal", "prune --days 9999", "verify --all"] {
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
