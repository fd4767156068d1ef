use std::fs;

use evidence_recorder::{Job, JobEnd, JobStart, Recorder, Timestamp};
use evidence_store::{ArchiveId, ArchivedCopy, Prune, StoredJob};

use crate::home::Home;

fn start_long_ago(home: &Home, id: &str) -> Job {
    let store = home.store.clone().with_clock(|| Timestamp::now().plus_millis(-40 * 86_400_000));
    Recorder::open(store)
        .unwrap()
        .start(JobStart { job_id: id.parse().ok(), ..JobStart::new("atlas") })
        .unwrap()
}

fn old_job(home: &Home, id: &str) -> StoredJob {
    let job = start_long_ago(home, id);
    job.snapshot("edit", &["Cargo.toml"]).unwrap();
    job.finish(JobEnd::new("succeeded")).unwrap();
    home.store.find_job(id).unwrap()
}

fn prune(home: &Home, dry_run: bool) -> Vec<String> {
    let mut options = Prune::from(&home.store.settings().unwrap());
    options.dry_run = dry_run;
    home.store.prune(options).unwrap().removed.iter().map(|job| job.job_id.to_string()).collect()
}

#[test]
fn only_old_jobs_that_nothing_keeps_are_removed() {
    let home = Home::new();
    let [old, held, _, backdated] = ["old", "held", "gov-1", "edited"].map(|id| old_job(&home, id));
    let _running = start_long_ago(&home, "running");
    let root = old.manifest().unwrap().unwrap().events.root;
    held.set_held(true).unwrap();
    let mut manifest = backdated.manifest().unwrap().unwrap();
    manifest.ended_at = "2001-01-01T00:00:00.000Z".into();
    fs::write(backdated.folder().join("manifest.json"), manifest.to_json().unwrap()).unwrap();

    assert_eq!(prune(&home, true), ["old"]);
    assert!(old.exists());
    assert_eq!(prune(&home, false), ["old"]);
    assert!(!old.folder().exists() && !home.store.home().join("evidence-objects/old").exists());
    let trace = home.audit_text().lines().last().unwrap().to_owned();
    assert!(trace.contains("evidence.prune") && trace.contains(&root.to_string()));
    assert!(home.store.create_job(old.id().clone()).is_err());

    held.set_held(false).unwrap();
    assert_eq!(prune(&home, false), ["held"]);
}

#[test]
fn with_an_archive_only_archived_jobs_are_removed() {
    let home = Home::with_settings("archive: 'file:///archive'");
    let jobs = ["archived", "elsewhere", "withdrawn", "waiting"].map(|id| old_job(&home, id));
    let [here, there] = ["file:///archive/", "file:///archive/other"].map(ArchiveId::of);
    for (job, archive) in [(0, here), (0, there), (1, there), (2, here)] {
        let root = jobs[job].manifest().unwrap().unwrap().events.root;
        let copy = ArchivedCopy { root, version: "1".into() };
        jobs[job].mark_archived(archive, Some(copy)).unwrap();
    }
    jobs[2].mark_archived(here, None).unwrap();
    assert_eq!(prune(&home, false), ["archived"]);
}

#[test]
fn a_recorders_first_job_applies_retention() {
    let home = Home::new();
    let old = old_job(&home, "old");
    home.data_of(&[]);
    assert!(!old.exists());
}
