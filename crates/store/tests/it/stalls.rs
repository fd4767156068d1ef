//! Writers that stand still, and the entries that wait for them.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use evidence_store::{Disk, DiskOperation, NewEntry, Store, file_name};

use crate::Log;

const THREADS: usize = 40;

#[test]
fn a_writer_that_wakes_after_its_lock_was_broken_does_not_fork_the_chain() {
    for stop_at in 0.. {
        let (log, gateway, count) = (Log::new(), tempfile::tempdir().unwrap(), AtomicUsize::new(0));
        // A gateway shares `audit/`, and knows nothing of our own lock.
        #[cfg(unix)]
        std::os::unix::fs::symlink(log.file(""), gateway.path().join("audit")).unwrap();
        let (lock, other) = (log.file(".lock"), Store::at(gateway.path()));
        let disk = Disk::with_faults(move |_, _| {
            if lock.exists() && count.fetch_add(1, Ordering::SeqCst) == stop_at {
                fs::remove_file(&lock).unwrap();
                other.clone().with_clock(february).audit().append(&entry()).unwrap();
            }
            Ok(())
        });
        // The entry is written even where the two then get in each other's way over `HEAD`.
        let _ = log.store().with_clock(february).with_disk(disk).audit().append(&entry());
        match log.verify() {
            Ok(5) => return assert!(stop_at > 2 || cfg!(not(unix))),
            other => assert_eq!(other, Ok(6), "{stop_at}"),
        }
    }
}

fn february() -> evidence_bundle_format::Timestamp {
    crate::time("02-02T12:00:00")
}

fn entry() -> NewEntry<'static> {
    NewEntry::new("note", "ok")
}

#[test]
fn a_waiting_entry_is_written_once_wherever_a_writer_fails() {
    let stalled = Log::new();
    fs::write(stalled.file(".lock"), format!("{}\n", std::process::id())).unwrap();
    for _ in 0..3 {
        assert_eq!(stalled.store().audit().append_or_defer(&entry()).unwrap(), None);
    }
    for failing in 0.. {
        let (log, count) = (Log::new(), AtomicUsize::new(0));
        let waiting = log.store().state_path("audit-waiting");
        fs::create_dir(&waiting).unwrap();
        fs::write(waiting.join("0-damaged"), "{").unwrap();
        for file in fs::read_dir(stalled.store().state_path("audit-waiting")).unwrap() {
            let path = file.unwrap().path();
            fs::copy(&path, waiting.join(file_name(&path))).unwrap();
        }
        let disk = Disk::with_faults(move |_: DiskOperation, _| {
            let fails = count.fetch_add(1, Ordering::SeqCst) == failing;
            if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        let first_attempt = log.store().with_disk(disk).audit().write_waiting();
        assert_eq!(log.add("02-03T00:00:00", None, "1").seq, 8, "{failing}");
        assert_eq!((log.verify(), log.store().audit().waiting_entries().unwrap()), (Ok(8), 0));
        if first_attempt.is_ok() {
            return assert!(failing > 5);
        }
    }
}

/// Appends from many threads while the first sync is held up. Gives their outcomes and the number of syncs.
fn append_at_once(log: &Log, fails: bool) -> (Vec<Result<u64, String>>, usize) {
    let (syncs, started) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (counted, all_started) = (syncs.clone(), started.clone());
    let disk = Disk::with_faults(move |operation, path| {
        if operation != DiskOperation::Sync || !file_name(path).starts_with("audit-") {
            return Ok(());
        }
        while all_started.load(Ordering::SeqCst) < THREADS {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(50));
        counted.fetch_add(1, Ordering::SeqCst);
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    });
    let audit = log.store().with_clock(february).with_disk(disk).audit();
    let append = |number: usize| {
        let name = number.to_string();
        started.fetch_add(1, Ordering::SeqCst);
        let link = audit.append(&NewEntry::new(&name, "ok")).map_err(|error| error.to_string())?;
        let line = String::from_utf8(audit.line(link.seq).unwrap().unwrap()).unwrap();
        assert!(
            line.contains(&format!(r#""action":"{name}""#))
                && line.contains(&link.hash.to_string())
        );
        Ok(link.seq)
    };
    let outcomes = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..THREADS).map(|number| scope.spawn(move || append(number))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    (outcomes, syncs.load(Ordering::SeqCst))
}

#[test]
fn threads_that_append_at_once_share_syncs_and_each_gets_its_own_link() {
    let log = Log::new();
    let (outcomes, syncs) = append_at_once(&log, false);
    assert!(outcomes.iter().all(Result::is_ok) && syncs < THREADS / 2, "{syncs}: {outcomes:?}");
    assert_eq!(log.verify(), Ok(4 + THREADS as u64));
}

#[test]
fn a_failed_sync_is_an_error_for_every_thread_that_shared_it() {
    let (outcomes, _) = append_at_once(&Log::new(), true);
    assert!(
        outcomes.iter().all(|it| it.as_ref().is_err_and(|why| why.contains("no storage space"))),
        "{outcomes:?}"
    );
}
