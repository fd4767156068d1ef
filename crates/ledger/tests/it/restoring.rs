//! Backups of a store that is in use, and restores from copies that were made without care.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use evidence_ledger::{Ledger, LedgerError, Loss, StoreReport};
use evidence_recorder::{JobEnd, JobStart, Recorder};
use evidence_store::{Disk, DiskOperation, NewEntry, Prune, Store};
use evidence_verify::{Source, Verifier};

use crate::home::{Home, inclusion};

fn check(ledger: &Ledger) -> StoreReport {
    let verify = |verifier: &Verifier, source: Source<'_>| (verifier.verify(source), ());
    ledger.check_store(Verifier::default(), verify, |_, _| Ok::<_, LedgerError>(())).unwrap()
}

/// Notes what the audit folder holds. The result puts that back.
fn copy_audit(home: &Home) -> impl Fn() + use<> {
    let folder = home.store.audit().folder().to_owned();
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (fs::read(&path).unwrap(), path)).collect();
    move || {
        fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).unwrap();
        files.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    }
}

#[test]
fn a_backup_is_sound_whenever_jobs_end_start_and_are_pruned() {
    for moment in 0.. {
        let (home, place) = (Home::new(), tempfile::tempdir().unwrap());
        home.record("old");
        let held = home.checkpoint().unwrap();
        let (store, syncs) = (home.store.clone(), AtomicUsize::new(0));
        let recorder = Recorder::open(store.clone()).unwrap();
        let running = Mutex::new(recorder.start(JobStart::new("atlas")).ok());
        let meanwhile = Disk::with_faults(move |operation, _| {
            if operation == DiskOperation::Sync && syncs.fetch_add(1, Ordering::Relaxed) == moment {
                let mut prune = Prune::from(&store.settings().unwrap());
                prune.days = 0;
                store.prune(prune).unwrap();
                let jobs =
                    [running.lock().unwrap().take(), recorder.start(JobStart::new("a")).ok()];
                for job in jobs {
                    job.unwrap().finish(JobEnd::new("succeeded")).unwrap();
                }
                // Only this waits for the backup, while the tree is copied.
                if fs::File::open(store.state_path("tree/lock")).unwrap().try_lock().is_ok() {
                    Ledger::new(store.clone()).checkpoint(&store.key().unwrap()).unwrap();
                }
            }
            Ok(())
        });
        let to = place.path().join("copy");
        Ledger::new(home.store.clone().with_disk(meanwhile)).back_up(&to, |_, _| {}).unwrap();

        let (store, ledger) = (Store::at(&to), Ledger::new(Store::at(&to)));
        assert!(check(&ledger).passed(), "{moment}: {:#?}", check(&ledger));
        store.audit().append(&NewEntry::new("note", "ok")).unwrap();
        ledger.checkpoint(&store.key().unwrap()).unwrap();
        assert!(ledger.check_history(&[held], None).unwrap().ok, "{moment}");
        if home.job("old").exists() {
            return assert!(moment > 20);
        }
    }
}

#[test]
fn a_backup_replaces_nothing_and_leaves_nothing_when_it_fails() {
    let (home, place) = (Home::new(), tempfile::tempdir().unwrap());
    home.record("job");
    let full = Disk::with_faults(|_, _| Err(std::io::ErrorKind::StorageFull.into()));
    let to = place.path().join("copy");
    assert!(Ledger::new(home.store.clone().with_disk(full)).back_up(&to, |_, _| {}).is_err());
    assert_eq!(fs::read_dir(place.path()).unwrap().count(), 0);
    assert_eq!(home.ledger.back_up(&to, |_, _| {}).unwrap().jobs, 1);
    assert!(!to.join("evidence-state/exporting").exists());
    for to in [to, home.store.home().join("new/copy")] {
        assert!(matches!(home.ledger.back_up(&to, |_, _| {}), Err(LedgerError::NoBackup(_))));
    }
}

#[test]
fn a_recovery_lets_the_store_go_on_and_hides_nothing() {
    for recorded_since in [0, 1, 9] {
        let home = Home::new();
        let first = home.record("first");
        let before = home.checkpoint().unwrap();
        assert!(matches!(home.ledger.recover(), Err(LedgerError::NothingLost)));
        home.append(1);
        let restore = copy_audit(&home);
        let spared = home.record("spared");
        home.record("lost");
        let abandoned = home.checkpoint().unwrap();
        restore();
        fs::remove_dir_all(home.job("lost").folder()).unwrap();
        home.append(recorded_since);
        assert!(home.checkpoint().unwrap_err().to_string().contains("audit recover"));

        let loss = Loss { signed: 7, kept: 3, jobs: vec!["lost".parse().unwrap()] };
        let recovery = home.ledger.recover().unwrap();
        assert_eq!(recovery.loss.as_ref(), Some(&loss));
        assert!(recovery.old_tree.join("checkpoints.jsonl").exists());
        inclusion(&home.prove("spared", spared).unwrap());
        inclusion(&home.prove("first", first).unwrap());
        let report = check(&home.ledger);
        assert!(report.passed(), "{report:#?}");
        assert_eq!(report.history.losses, [loss]);
        assert_eq!(home.problem_with(&before), None);
        assert_eq!(home.problem_with(&home.checkpoint().unwrap()), None);
        assert!(home.problem_with(&abandoned).is_some());
    }
}

#[test]
fn a_tree_whose_files_were_copied_at_different_times_is_made_the_same_again() {
    for name in ["hashes", "job-ends.jsonl"] {
        let home = Home::new();
        home.record("first");
        home.checkpoint().unwrap();
        let older = fs::read(home.tree_file(name)).unwrap();
        home.record("second");
        let held = home.checkpoint().unwrap();
        fs::write(home.tree_file(name), older).unwrap();
        assert_eq!(home.ledger.recover().unwrap().loss, None);
        assert_eq!(home.checkpoint().unwrap(), held);
        assert!(check(&home.ledger).passed());
    }
}

#[test]
fn a_backup_has_a_sound_run_whenever_it_goes_on_and_ends() {
    for moment in 0.. {
        let (home, place) = (Home::new(), tempfile::tempdir().unwrap());
        fs::write(home.store.home().join("kolo.json"), "{evidence: {maxEvents: 3}}").unwrap();
        let recorder = Recorder::open(home.store.clone()).unwrap();
        // Its linked jobs come before it in the order of ids.
        let start = JobStart { job_id: Some("z".parse().unwrap()), ..JobStart::new("atlas") };
        let job = recorder.start(start).unwrap();
        (0..3).for_each(|_| _ = job.user_turn("before").unwrap());
        let (running, syncs) = (Arc::new(Mutex::new(Some(job))), AtomicUsize::new(0));
        let to_end = Arc::clone(&running);
        let meanwhile = Disk::with_faults(move |operation, path| {
            let is_of_log = operation == DiskOperation::Sync && path.ends_with("events.jsonl");
            if is_of_log && syncs.fetch_add(1, Ordering::Relaxed) == moment {
                let job = to_end.lock().unwrap().take().unwrap();
                (0..3).for_each(|_| _ = job.user_turn("meanwhile").unwrap());
                job.finish(JobEnd::new("succeeded")).unwrap();
            }
            Ok(())
        });
        let to = place.path().join("copy");
        Ledger::new(home.store.clone().with_disk(meanwhile)).back_up(&to, |_, _| {}).unwrap();

        let store = Store::at(&to);
        assert!(Recorder::open(store.clone()).unwrap().seal().unwrap().is_ok());
        assert!(check(&Ledger::new(store.clone())).passed(), "{moment}");
        let run = store.find_job("z").unwrap().folder();
        assert_eq!(Verifier::default().verify(Source::StoredJob(&run)).notes(), [], "{moment}");
        if running.lock().unwrap().is_some() {
            assert_eq!(moment, 2);
            break;
        }
    }
}
