//! A job's objects are durable before its manifest is written, however many it has.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex};

use evidence_bundle_format::{FileEntry, JobFacts, Manifest};
use evidence_hash_chain::Digest;
use evidence_store::{Disk, DiskOperation, Store, file_name};

const OBJECTS: usize = 200;

/// Ends a job with many objects, on a disk where each sync of their folder gives `failure`. Returns
/// whether the job got its manifest, and how many objects were synced one by one.
fn end_job(failure: Option<ErrorKind>, is_taken_over: bool) -> (bool, usize) {
    let (home, synced) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(0)));
    let counter = synced.clone();
    let disk = Disk::with_faults(move |operation, path: &Path| {
        let is_sync = operation == DiskOperation::Sync;
        *counter.lock().unwrap() += usize::from(is_sync && file_name(path).len() == 64);
        let failure = failure.filter(|_| is_sync && path.ends_with("evidence-objects/job"));
        failure.map_or(Ok(()), |kind| Err(kind.into()))
    });
    let store = Store::at(home.path()).with_disk(disk);
    let mut open = store.create_job("job".parse().unwrap()).unwrap();
    let job = open.job().clone();
    open.begin().unwrap();
    for contents in (0..OBJECTS).map(|number| number.to_string()) {
        job.put_object(&Digest::of(&contents), contents.as_bytes()).unwrap();
    }
    if is_taken_over {
        drop(open);
        open = job.take_over().unwrap().unwrap();
    }
    let (facts, log, key) = (JobFacts::default(), FileEntry::of(b""), store.key().unwrap());
    let manifest = Manifest::for_ended_job(job.id().clone(), facts, log, store.now(), &key);
    assert_eq!(open.commit(&manifest.unwrap()).is_ok(), job.is_finished());
    (job.is_finished(), *synced.lock().unwrap())
}

#[test]
fn objects_are_synced_one_by_one_where_their_file_system_cannot_be_synced_whole() {
    assert_eq!(end_job(Some(ErrorKind::Unsupported), false), (true, OBJECTS));
}

#[test]
fn objects_that_another_process_wrote_are_synced_one_by_one() {
    assert_eq!(end_job(None, true), (true, OBJECTS));
}

#[test]
fn a_job_whose_objects_cannot_be_synced_gets_no_manifest() {
    assert!(end_job(None, false).0);
    assert!(!end_job(Some(ErrorKind::StorageFull), false).0);
}
