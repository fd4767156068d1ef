//! What must hold once the faults are over.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use evidence_bundle_format::{EventKind, lock};
use evidence_store::file_name;
use evidence_verify::{Source, Verifier};
use serde_json::Value;
use walkdir::WalkDir;

use super::rig::Rig;
use super::sender::Promised;

/// How often each word occurs.
type Words = BTreeMap<String, u32>;

pub(super) fn run(rig: &Rig) -> Result<()> {
    rig.set_clock(0)?;
    let commands: [&[&str]; 5] =
        [&["seal"], &["archive"], &["prune"], &["verify", "--all"], &["verify", &rig.archive_url]];
    for command in commands {
        if !rig.run(command)? {
            rig.complain(format!("`{}` did not succeed at the end", command.join(" ")));
        }
    }
    let files = |folder: &str, depth| {
        let entries = WalkDir::new(rig.folder.join(folder)).min_depth(1).max_depth(depth);
        Vec::from_iter(entries.into_iter().flatten().map(walkdir::DirEntry::into_path))
    };
    let mut left = [files("exports", 1), files("home/evidence", 1)].concat();
    left.retain(|path| file_name(path).starts_with('.'));
    left.extend(
        ["open", "exporting"].iter().flat_map(|it| files(&format!("home/evidence-state/{it}"), 1)),
    );
    left.iter().for_each(|path| rig.complain(format!("{} was left behind", path.display())));
    for export in files("exports", 1) {
        steps_in(rig, Source::Path(&export));
    }

    let archived = files("archive", usize::MAX).into_iter();
    let archived: BTreeMap<String, PathBuf> = archived
        .filter_map(|path| Some((file_name(&path).strip_suffix(".zip")?.to_owned(), path)))
        .collect();
    let (audited, promised) = (denials_in_audit_log(rig)?, lock(&rig.promised));
    ensure!(promised.values().any(|job| !job.steps.is_empty()), "no step was acknowledged");
    for (id, job) in &*promised {
        let stored = rig.store.job(id.parse()?);
        // Every job has been archived by now, so one that is still stored must be whole in both.
        let copies = [
            stored.exists().then(|| steps_in(rig, Source::StoredJob(&stored.folder()))),
            archived.get(id).map(|path| steps_in(rig, Source::Path(path))),
        ];
        if copies[1].is_none() || (job.is_held && copies[0].is_none()) {
            rig.complain(format!("{id} is gone"));
        }
        copies.iter().flatten().for_each(|found| expect_once(rig, &job.steps, found, "a log"));
        expect_once(rig, &job.audited, &audited, "the audit log");
        tally(rig, job, stored.exists());
    }
    Ok(())
}

fn tally(rig: &Rig, job: &Promised, is_stored: bool) {
    rig.count("acknowledged steps", job.steps.len() as u64);
    rig.count("jobs", 1);
    rig.count("jobs cut off by a kill", (!job.has_ended).into());
    rig.count("jobs found only in the archive", (!is_stored).into());
}

fn expect_once(rig: &Rig, words: &[String], found: &Words, place: &str) {
    let times = |word| found.get(word).copied().unwrap_or(0);
    if let Some(word) = words.iter().find(|word| times(*word) != 1) {
        rig.complain(format!("step {word} is in {place} {} times", times(word)));
    }
}

/// The steps of a run, which must pass.
fn steps_in(rig: &Rig, source: Source<'_>) -> Words {
    let mut words = Words::new();
    let verdict = Verifier::default().verify_with(source, |event| {
        let word = ["name", "tool"].into_iter().find_map(|name| event.data.field(name).as_str());
        // What became of a snapshot's file repeats its tool.
        let word = word.filter(|_| event.kind != EventKind::FileChange);
        word.into_iter().for_each(|word| *words.entry(word.into()).or_default() += 1);
    });
    if !verdict.passed() {
        rig.complain(format!("{source:?}: {verdict}"));
    }
    words
}

fn denials_in_audit_log(rig: &Rig) -> Result<Words> {
    let mut words = Words::new();
    rig.store.audit().lines_from(0, |line| {
        let entry: Value = serde_json::from_slice(line).unwrap_or_default();
        let word = entry["detail"]["tool"].as_str();
        word.into_iter().for_each(|word| *words.entry(word.into()).or_default() += 1);
        Continue::<()>(())
    })?;
    Ok(words)
}
