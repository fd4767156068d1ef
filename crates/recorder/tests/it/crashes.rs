use std::fs;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use evidence_canonical_json::Document;
use evidence_hash_chain::{Digest, EventFields, EventHasher};
use evidence_recorder::{
    Decision, Error, JobEnd, JobStart, Permission, Recorded, Recorder, StoreError,
};
use evidence_store::{Disk, DiskOperation, JobState, StoredJob};
use serde_json::json;

use crate::home::Home;

/// A job of two events whose recorder has died, with its log then changed by `change`.
fn dead_job(home: &Home, change: impl FnOnce(String) -> String) -> StoredJob {
    let other = Home::new();
    let job = other.recorder().start(JobStart::new("atlas")).unwrap();
    job.user_turn("hello").unwrap();
    let log = fs::read_to_string(other.store.job(job.id().clone()).log_path()).unwrap();
    home.write(&format!("home/evidence/{}/events.jsonl", job.id()), change(log));
    home.store.job(job.id().clone())
}

#[test]
fn torn_bytes_are_set_aside_and_noted() {
    let (home, torn) = (Home::new(), r#"{"seq":3,"ts":"20"#);
    let job = dead_job(&home, |log| log + torn);
    assert_eq!(job.state().unwrap(), JobState::Dead);
    assert_eq!(home.recorder().seal().unwrap().sealed, [job.id().clone()]);
    let events = home.events(job.id());
    assert_eq!(events[2]["data"]["torn"], json!({"size": torn.len(), "sha256": Digest::of(torn)}));
    assert_eq!(events[2]["data"]["lastEventAt"], events[1]["ts"]);
    let aside = home.store.home().join(format!("evidence-objects/{}/torn", job.id()));
    assert_eq!(fs::read_to_string(aside).unwrap(), torn);
}

#[test]
fn a_whole_line_without_its_newline_is_kept_by_the_next_recorder() {
    let home = Home::new();
    let job = dead_job(&home, |log| log.trim_end().to_owned());
    home.data_of(&[]);
    let events = home.events(job.id());
    assert_eq!((&events[1]["type"], events[2]["data"].get("torn")), (&json!("user.turn"), None));
}

#[test]
fn a_broken_chain_is_reported_and_never_signed() {
    let changes: [fn(String) -> String; 4] = [
        |log| log.replace("atlas", "other"),
        |log| log.replace("\"textChars\":5", "\"textChars\":6").trim_end().to_owned(),
        |log| log.replacen('\n', "\njunk\n", 1),
        |log| log.replace('\n', "\r\n"),
    ];
    for change in changes {
        let home = Home::new();
        let job = dead_job(&home, change);
        let before = fs::read(job.log_path()).unwrap();
        let report = home.recorder().seal().unwrap();
        assert!(report.skipped[0].reason.to_string().starts_with("its chain is broken at line"));
        assert!(!job.is_finished() && fs::read(job.log_path()).unwrap() == before);
    }
}

#[test]
fn a_job_that_has_ended_is_not_signed_again() {
    let home = Home::new();
    home.data_of(&[json!({"type": "user.turn", "text": "to be hidden"})]);
    let job = home.store.jobs().unwrap().remove(0);
    let log = fs::read_to_string(job.log_path()).unwrap();
    fs::write(job.log_path(), log.split_inclusive('\n').next().unwrap()).unwrap();
    for gone in
        [job.folder().join("manifest.json"), home.store.state_path("ended").join(job.id().as_str())]
    {
        fs::remove_file(gone).unwrap();
        assert!(home.recorder().seal().unwrap().skipped[0].reason.is_fault() && !job.is_finished());
    }
}

#[test]
fn another_programs_job_is_sealed_only_if_its_owner_is_known_to_be_gone() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let mut child = child.arg("--list").stdout(std::process::Stdio::null()).spawn().unwrap();
    child.wait().unwrap();
    let here = evidence_store::Owner::this_process().host.unwrap();
    let home = Home::new();
    for (id, pid, host) in [
        ("gone", child.id(), &*here),
        ("alive", std::process::id(), &here),
        ("far", child.id(), "elsewhere"),
    ] {
        let data = json!({"agent": "a", "owner": {"pid": pid, "host": host}});
        let parsed = Document::of(&data).unwrap();
        let fields =
            EventFields { seq: 1, ts: &"t", kind: &"job.start", job_id: &id, data: &parsed.root() };
        let hash = EventHasher::default().hash(&Digest::GENESIS, &fields);
        let line = json!({"seq": 1, "ts": "t", "type": "job.start", "jobId": id, "data": data, "prev": Digest::GENESIS, "hash": hash});
        home.write(&format!("home/evidence/{id}/events.jsonl"), format!("{line}\n"));
    }
    let report = home.recorder().seal().unwrap();
    assert_eq!((json!(report.sealed), report.skipped.len()), (json!(["gone"]), 2));
    let vouched = home.recorder().seal_jobs(vec![home.store.find_job("far").unwrap()], true);
    home.events(&vouched.sealed[0]);
}

#[test]
fn a_running_job_is_left_alone_and_a_dropped_one_is_closed() {
    let home = Home::new();
    let job = home.recorder().start(JobStart::new("atlas")).unwrap();
    let stored = home.store.job(job.id().clone());
    assert_eq!(
        home.recorder().seal_jobs(vec![stored.clone()], true).skipped[0].reason.to_string(),
        "it is still running"
    );
    std::thread::spawn(move || panic!("{job:?} goes down with its task")).join().unwrap_err();
    assert_eq!(home.events(stored.id())[1]["data"]["interrupted"], true);
    let again = home
        .recorder()
        .start(JobStart { job_id: Some(stored.id().clone()), ..JobStart::new("atlas") });
    assert!(matches!(again, Err(Error::Store(StoreError::IdUsed(_)))));
}

#[test]
fn a_job_becomes_durable_in_order() {
    let (home, operations) = (Home::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&operations);
    let disk = Disk::with_faults(move |operation, path| {
        seen.lock().unwrap().push(format!("{operation:?} {}", path.file_name().unwrap().display()));
        Ok(())
    });
    let start = JobStart { job_id: "job".parse().ok(), ..JobStart::new("atlas") };
    let job = Recorder::open(home.store.clone().with_disk(disk)).unwrap().start(start).unwrap();
    operations.lock().unwrap().clear();
    job.finish(JobEnd::new("succeeded")).unwrap();
    let expected = [
        "Write events.jsonl",
        "Sync events.jsonl",
        "Write .job.manifest",
        "Sync .job.manifest",
        "Rename manifest.json",
        "Sync job",
    ];
    assert_eq!(operations.lock().unwrap()[..6], expected);
}

/// Runs a job to its end, whatever fails. Gives the events that the recorder said it had stored.
fn run_job(home: &Home, disk: Disk) -> Option<Vec<u64>> {
    let recorder =
        Recorder::builder(home.store.clone().with_disk(disk)).on_problem(|_| ()).open().ok()?;
    let job =
        recorder.start(JobStart { job_id: "job".parse().ok(), ..JobStart::new("atlas") }).ok()?;
    drop(recorder);
    let results = [
        job.user_turn("one"),
        job.snapshot("edit", &["Cargo.toml"]),
        job.permission(Permission::new("exec", Decision::Deny)),
        job.user_turn("two"),
    ];
    _ = job.finish(JobEnd::new("succeeded"));
    Some(
        results
            .into_iter()
            .filter_map(
                |result| if let Ok(Recorded::Stored(seq)) = result { Some(seq) } else { None },
            )
            .collect(),
    )
}

/// Makes each write, sync and rename fail in turn: once, and from then on as on a full disk.
#[test]
fn no_failure_of_the_disk_loses_an_event_or_spoils_a_chain() {
    for (kind, lasts) in [DiskOperation::Write, DiskOperation::Sync, DiskOperation::Rename]
        .into_iter()
        .flat_map(|kind| [(kind, false), (kind, true)])
    {
        for failing in 0.. {
            let (home, count) = (Home::new(), Arc::new(AtomicUsize::new(0)));
            let seen = Arc::clone(&count);
            let disk = Disk::with_faults(move |operation, _| {
                match (operation == kind).then(|| seen.fetch_add(1, Ordering::SeqCst)) {
                    Some(number) if number == failing || (lasts && number > failing) => {
                        Err(ErrorKind::StorageFull.into())
                    }
                    _ => Ok(()),
                }
            });
            let stored = run_job(&home, disk);
            home.data_of(&[]);
            assert!(home.store.audit().verify().unwrap().verified, "{kind:?} {failing}");
            if let Some(stored) = stored {
                let events = home.events(&"job".parse().unwrap());
                assert!(
                    stored.is_sorted_by(|a, b| a < b)
                        && stored.last() < Some(&(events.len() as u64)),
                    "{kind:?} {failing}"
                );
                assert!(
                    home.audit_text().contains(events.last().unwrap()["hash"].as_str().unwrap()),
                    "{kind:?} {failing}"
                );
            }
            if count.load(Ordering::SeqCst) <= failing {
                break;
            }
        }
    }
}

#[test]
fn an_event_that_could_not_be_written_is_admitted() {
    let (home, writes) = (Home::new(), AtomicUsize::new(0));
    let disk = Disk::with_faults(move |operation, path| {
        let is_event = operation == DiskOperation::Write && path.ends_with("events.jsonl");
        if is_event && writes.fetch_add(1, Ordering::SeqCst) == 0 {
            Err(ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    });
    assert_eq!(run_job(&home, disk).unwrap(), [2, 4, 5]);
    let events = home.events(&"job".parse().unwrap());
    assert_eq!(
        [&events[1]["data"]["lostBefore"], &events.last().unwrap()["data"]["lostEvents"]],
        [1, 1]
    );

    let (crashed, log) =
        (Home::new(), fs::read_to_string(home.store.find_job("job").unwrap().log_path()).unwrap());
    crashed.write(
        "home/evidence/job/events.jsonl",
        String::from_iter(log.split_inclusive('\n').take(3)),
    );
    assert_eq!(
        crashed.events(&crashed.recorder().seal().unwrap().sealed[0])[3]["data"]["lostEvents"],
        1
    );
}
