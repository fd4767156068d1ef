//! Recording past a disk or another process that misbehaves, and what that leaves behind.

use std::fs;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};

use evidence_recorder::{Decision, JobEnd, JobStart, Permission, Recorder};
use evidence_store::{Disk, DiskOperation};

use crate::home::Home;

fn start() -> JobStart<'static> {
    JobStart { job_id: "job".parse().ok(), ..JobStart::new("atlas") }
}

fn files_of_jobs(home: &Home) -> usize {
    let folders = [home.store.jobs_folder(), home.store.state_path("open")];
    folders.iter().flat_map(fs::read_dir).flatten().count()
}

#[test]
fn a_start_that_fails_at_any_point_leaves_nothing() {
    for failing in 0.. {
        let (home, count) = (Home::new(), AtomicUsize::new(0));
        home.store.key().unwrap();
        let disk = Disk::with_faults(move |_, _| {
            let fails = count.fetch_add(1, Ordering::SeqCst) == failing;
            if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        let recorder = Recorder::builder(home.store.clone().with_disk(disk)).on_problem(|_| ());
        if recorder.open().unwrap().start(start()).is_ok() {
            return assert!(failing > 4);
        }
        assert_eq!(files_of_jobs(&home), 0, "{failing}");
        drop(home.recorder().start(start()).unwrap());
    }
}

#[test]
fn a_killed_start_is_cleared_up_and_one_in_progress_is_not() {
    let home = Home::new();
    home.write("home/evidence-state/open/killed", "");
    home.write("home/evidence/.killed.log", "{");
    fs::create_dir(home.store.jobs_folder().join("killed")).unwrap();
    let starting = home.store.create_job("starting".parse().unwrap()).unwrap();
    home.store.clear_up().unwrap();
    assert_eq!(files_of_jobs(&home), 3);
    drop(starting);
    assert_eq!(files_of_jobs(&home), 0);
}

#[test]
fn a_killed_export_is_cleared_up_and_gives_back_what_it_displaced() {
    let (home, later) = (Home::new(), Home::new());
    let bundle = home.write("out/bundle/manifest.json", "earlier").parent().unwrap().to_owned();
    let staging = home.store.stage(&bundle).unwrap();
    fs::write(staging.draft(), "half").unwrap();
    fs::rename(&bundle, staging.displaced()).unwrap();
    home.store.clear_up().unwrap();
    assert!(staging.draft().exists());

    // A copy of its note has no lock, as after a kill.
    let note = fs::read_dir(home.store.state_path("exporting")).unwrap().next().unwrap().unwrap();
    let name = format!("home/evidence-state/exporting/{}", note.file_name().display());
    later.write(&name, fs::read(note.path()).unwrap());
    later.data_of(&[]);
    assert_eq!(fs::read_to_string(bundle.join("manifest.json")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(bundle.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_file_system_that_cannot_sync_still_records() {
    for (kind, records) in
        [(ErrorKind::Unsupported, true), (ErrorKind::InvalidInput, true), (ErrorKind::Other, false)]
    {
        let home = Home::new();
        let disk = Disk::with_faults(move |operation, _| {
            if operation == DiskOperation::Sync { Err(kind.into()) } else { Ok(()) }
        });
        let recorded = Recorder::open(home.store.clone().with_disk(disk))
            .and_then(|recorder| recorder.start(start())?.finish(JobEnd::new("succeeded")));
        assert_eq!(recorded.is_ok(), records, "{kind}");
    }
}

#[test]
fn recording_goes_on_past_a_held_audit_lock_and_the_entries_follow() {
    let home = Home::new();
    let lock = home.store.disk().lock(&home.store.state_path("audit.lock")).unwrap();
    let job = home.recorder().start(start()).unwrap();
    // If each of these waited again, this would take five minutes.
    for _ in 0..100 {
        job.permission(Permission::new("exec", Decision::Deny)).unwrap();
    }
    job.finish(JobEnd::new("succeeded")).unwrap();
    let job = home.store.find_job("job").unwrap();
    assert_eq!((home.events(job.id()).len(), &*home.audit_text()), (202, ""));
    assert!(job.has_end_entry().unwrap());

    drop(lock);
    home.data_of(&[]);
    let (span, report) = (job.audit_span(), home.store.audit().verify().unwrap());
    assert_eq!((span.started, span.ended), (Some(1), Some(102)));
    assert_eq!((report.verified, report.entries), (true, 104));
}

#[test]
fn a_start_that_was_killed_can_be_sent_again() {
    let home = Home::new();
    home.write("home/evidence-state/open/again", "");
    home.write("home/evidence/.again.log", "{");
    fs::create_dir(home.store.jobs_folder().join("again")).unwrap();
    assert!(!home.store.job("again".parse().unwrap()).was_ever_used());
    let start = JobStart { job_id: Some("again".parse().unwrap()), ..JobStart::new("atlas") };
    let job = home.recorder().start(start).unwrap();
    let id = job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id;
    assert_eq!(home.events(&id).len(), 2);
}
