use std::fs;
use std::io::ErrorKind;

use evidence_recorder::{Job, JobEnd, JobStart, Recorder, Timestamp};
use evidence_store::{ArchiveId, ArchivedCopy, Disk, DiskOperation, Prune, StoreError, StoredJob};

use crate::home::Home;

fn start_long_ago(home: &Home, id: &str) -> Job {
    start_on_day(home, id, -40)
}

fn start_on_day(home: &Home, id: &str, day: i64) -> Job {
    let store =
        home.store.clone().with_clock(move || Timestamp::now().plus_millis(day * 86_400_000));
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

/// Records a job on each of these days, counted from today, and gives the days of those that remain.
fn days_kept(home: &Home, days: &[i64]) -> Vec<i64> {
    let record = |&day: &i64| {
        let id = format!("job{}", home.audit_text().lines().count());
        start_on_day(home, &id, day).finish(JobEnd::new("succeeded")).unwrap();
        (home.store.job(id.parse().unwrap()), day)
    };
    let jobs = Vec::from_iter(days.iter().map(record));
    jobs.into_iter().filter(|(job, _)| job.exists()).map(|(_, day)| day).collect()
}

#[test]
fn a_recorder_prunes_only_where_a_period_is_given() {
    assert_eq!(days_kept(&Home::new(), &[-40, -2, 0]), [-40, -2, 0]);
    assert_eq!(days_kept(&Home::with_settings("maxEvents: 9"), &[-40, -2, 0]), [-40, -2, 0]);
    assert_eq!(days_kept(&Home::with_settings("retentionDays: 30"), &[-40, -2, 0]), [-2, 0]);
}

#[test]
fn a_jump_of_the_clock_counts_only_once_it_has_held() {
    let kept = |days: &[i64]| days_kept(&Home::with_settings("retentionDays: 30"), days);
    for days in
        [&[0, 365, 365][..], &[0, 40, 40], &[0, 365, 730], &[0, 365, 1, 367], &[0, -365, 2, 4]]
    {
        assert_eq!(kept(days), days);
    }
    assert_eq!(kept(&[0, 365, 367]), [365, 367]);
    // A wrong date that was put right does not stop retention.
    assert_eq!(kept(&[0, 3650, 1, 40, 42]), [3650, 40, 42]);
}

#[test]
fn a_job_is_no_older_than_the_audit_log_was_at_its_end() {
    let home = Home::new();
    days_kept(&home, &[-50, -365, 0, -365]);
    let report = home.store.prune((&home.store.settings().unwrap()).into()).unwrap();
    assert_eq!((report.removed.len(), report.postdated, report.kept), (2, 1, 2));
}

#[test]
fn nothing_is_removed_by_settings_that_were_not_just_read_whole() {
    for text in ["", " \r\n", "\u{feff}", "{evidence: {retentionDays: 30,", "// to do"] {
        let home = Home::new();
        let (old, options) = (old_job(&home, "old"), (&home.store.settings().unwrap()).into());
        home.write("home/kolo.json", text);
        assert!(matches!(home.store.prune(options), Err(StoreError::Invalid { .. })), "{text}");
        assert!(old.exists());
    }
    for later in [
        "",
        "{}",
        "{evidence: {retentionDays: 90}}",
        "{evidence: {retentionDays: 30, archive: 'file:///a'}}",
    ] {
        let home = Home::new();
        days_kept(&home, &[-40, -2]);
        home.write("home/kolo.json", "{evidence: {retentionDays: 30}}");
        let recorder = home.recorder();
        home.write("home/kolo.json", later);
        recorder.start(JobStart::new("atlas")).unwrap().finish(JobEnd::new("succeeded")).unwrap();
        drop(recorder);
        assert_eq!(home.store.jobs().unwrap().len(), 3, "{later}");
    }
}

#[test]
fn a_full_disk_is_pruned_and_the_entries_follow() {
    for stays_full in [false, true] {
        let home = Home::new();
        let old = old_job(&home, "old");
        let root = old.manifest().unwrap().unwrap().events.root;
        let objects = home.store.home().join("evidence-objects/old");
        let disk = Disk::with_faults(move |operation, _| {
            let fails = operation == DiskOperation::Write && (stays_full || objects.exists());
            if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        let options = (&home.store.settings().unwrap()).into();
        assert_eq!(home.store.clone().with_disk(disk).prune(options).is_err(), stays_full);
        assert!(!old.exists());
        home.store.prune(options).unwrap();
        let text = home.audit_text();
        let prunes = Vec::from_iter(text.lines().filter(|line| line.contains("evidence.prune")));
        assert!(prunes.len() == 1 && prunes[0].contains(&root.to_string()));
        assert_eq!(fs::read_dir(home.store.jobs_folder()).unwrap().count(), 0);
    }
}

#[test]
fn a_run_stays_or_goes_whole() {
    let home = Home::with_settings("maxEvents: 2");
    let job = start_long_ago(&home, "first");
    (0..3).for_each(|_| _ = job.user_turn("more").unwrap());
    assert_eq!(prune(&home, false), [""; 0]);
    job.finish(JobEnd::new("succeeded")).unwrap();
    let run = home.store.find_job("first").unwrap().with_linked_jobs();
    assert_eq!(run.len(), 3);
    for held in &run {
        held.set_held(true).unwrap();
        assert_eq!(prune(&home, false), [""; 0]);
        held.set_held(false).unwrap();
    }
    assert_eq!((prune(&home, true).len(), prune(&home, false).len()), (3, 3));
    assert!(home.store.jobs().unwrap().is_empty());
}

#[test]
fn a_job_that_is_pruned_while_others_are_sealed_is_no_fault() {
    let home = Home::new();
    let listed = vec![old_job(&home, "old")];
    assert_eq!(prune(&home, false), ["old"]);
    assert!(home.recorder().seal_jobs(listed, false).skipped.is_empty());
}

#[test]
fn a_run_stays_until_each_of_its_jobs_is_archived() {
    let home = Home::with_settings("maxEvents: 2, archive: 'file:///archive'");
    let job = start_long_ago(&home, "first");
    (0..2).for_each(|_| _ = job.user_turn("more").unwrap());
    job.finish(JobEnd::new("succeeded")).unwrap();
    for job in home.store.find_job("first").unwrap().with_linked_jobs() {
        assert_eq!(prune(&home, false), [""; 0]);
        let root = job.manifest().unwrap().unwrap().events.root;
        let copy = ArchivedCopy { root, version: "1".into() };
        job.mark_archived(ArchiveId::of("file:///archive"), Some(copy)).unwrap();
    }
    assert_eq!(prune(&home, false).len(), 2);
}
