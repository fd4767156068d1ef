//! Exports of real jobs, judged by the verifier.
#![cfg(test)]

mod packs;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use evidence_export::{ExportError, Exported, Exporter, Format};
use evidence_hash_chain::Digest;
use evidence_recorder::{Job, JobEnd, JobStart, Recorder, Settings, Store, Timestamp, ToolResult};
use evidence_store::{Disk, DiskOperation, NewEntry, StoredJob};
use evidence_verify::{Source, Verifier};

struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn record(&self, work: impl FnOnce(&Recorder, &Job)) -> StoredJob {
        let recorder = Recorder::open(Store::at(self.path("home"))).unwrap();
        let start = JobStart { workspace_dir: self.0.path().to_str(), ..JobStart::new("atlas") };
        let job = recorder.start(start).unwrap();
        work(&recorder, &job);
        recorder.store().job(job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id)
    }

    fn snapshot(&self, job: &Job, name: &str, contents: &str) {
        fs::write(self.path(name), contents).unwrap();
        job.snapshot("edit", &[name]).unwrap();
    }

    fn export(&self, job: &StoredJob, name: &str) -> Result<Exported, ExportError> {
        let path = self.path(name);
        let exported = Exporter::new(job.store())?.export(job, &path, Format::of_path(&path))?;
        let verdict = Verifier::default().verify(Source::Path(&path));
        assert!(verdict.passed(), "{:?}", verdict.findings());
        Ok(exported)
    }
}

#[test]
fn a_log_of_many_pieces_passes_in_both_forms() {
    let place = Place::new();
    let job = place.record(|_, job| {
        place.snapshot(job, "empty", "");
        for index in 0..200 {
            job.tool_result(ToolResult::new("1", "read", &format!("line {index}\n").repeat(900)))
                .unwrap();
        }
    });
    let (zip, folder) =
        (place.export(&job, "out/job.ZIP").unwrap(), place.export(&job, "out/job").unwrap());
    assert!(zip.format == Format::Zip && zip.bytes * 10 < folder.bytes);
    assert_eq!(
        fs::read(place.path("out/job/events.jsonl")).unwrap(),
        fs::read(job.log_path()).unwrap()
    );
    assert_eq!(
        zip.contents.manifest.recorded.unwrap().signature,
        job.manifest().unwrap().unwrap().signature
    );
}

#[test]
fn a_shared_index_gives_each_job_the_audit_entries_that_it_gets_alone() {
    let (place, minutes) = (Place::new(), Arc::new(AtomicI64::new(0)));
    let clock = minutes.clone();
    let now = move || Timestamp::from_millis(60_000 * (1_000_000 + clock.load(SeqCst)));
    let store = Store::at(place.path("home")).with_clock(now);
    let recorder = Recorder::open(store.clone()).unwrap();
    let entry = NewEntry { scope: Some("agent:atlas:main"), ..NewEntry::new("note", "ok") };
    // The last entry is written while the clock is wrong, so only its position ties it to its job.
    for (start, noted) in [(0, 0), (10, 10), (20, 5)] {
        minutes.store(start, SeqCst);
        let job = recorder.start(JobStart { session_key: entry.scope, ..JobStart::new("atlas") });
        minutes.store(noted, SeqCst);
        store.audit().append(&entry).unwrap();
        minutes.store(start, SeqCst);
        job.unwrap().finish(JobEnd::new("succeeded")).unwrap();
    }
    let (jobs, links) = (store.jobs().unwrap(), BTreeMap::new());
    let index = store.audit().index_for(&jobs).unwrap();
    for job in &jobs {
        let manifest = job.manifest().unwrap().unwrap();
        let query = job.slice_query(&manifest, None, &links);
        let slice = index.slice(&query).unwrap();
        assert_eq!((slice.count, slice), (3, store.audit().slice(&query).unwrap()));
    }
}

#[test]
fn a_snapshot_with_a_secret_is_withheld_unless_asked_for() {
    let (place, env) = (Place::new(), format!("DB_PASSWORD={}\n", "tigerlily7"));
    let job = place.record(|recorder, job| {
        recorder.add_secret("only the host knows").unwrap();
        place.snapshot(job, ".env", &env);
        place.snapshot(job, "notes", "what only the host knows");
        place.snapshot(job, "plain", "port = 80");
        place.snapshot(job, "lost", "gone");
    });
    fs::write(
        place.path(&format!("home/evidence-objects/{}/{}", job.id(), Digest::of("gone"))),
        "other",
    )
    .unwrap();
    let contents = place.export(&job, "job").unwrap().contents;
    assert_eq!(Vec::from_iter(contents.withheld), [".env", "notes"]);
    assert_eq!(Vec::from_iter(contents.missing), ["lost"]);
    assert_eq!(fs::read_dir(place.path("job/snapshots/objects")).unwrap().count(), 1);
    assert!(fs::read_to_string(place.path("job/REPORT.md")).unwrap().contains("secret"));

    let exporter = Exporter::new(job.store()).unwrap().include_secrets(true);
    exporter.export(&job, &place.path("job"), Format::Dir).unwrap();
    assert_eq!(
        fs::read_to_string(place.path(&format!("job/snapshots/objects/{}", Digest::of(&env))))
            .unwrap(),
        env
    );
}

#[test]
fn the_settings_that_a_host_gave_decide_what_is_withheld() {
    let place = Place::new();
    let job = place.record(|_, job| place.snapshot(job, "notes", "project TEAL-42"));
    fs::write(place.path("home/kolo.json"), "never read").unwrap();
    let mut settings = Settings::default();
    settings.redact_patterns.push("TEAL-[0-9]+".to_owned());
    let recorder = Recorder::builder(job.store().clone()).settings(settings).open().unwrap();
    let exporter = Exporter::new(recorder.store()).unwrap();
    let exported = exporter.export(&job, &place.path("job.zip"), Format::Zip).unwrap();
    assert_eq!(Vec::from_iter(exported.contents.withheld), ["notes"]);
}

#[test]
#[cfg(not(feature = "timestamps"))]
fn a_build_without_timestamps_refuses_an_authority() {
    let place = Place::new();
    let job = place.record(|_, _| {});
    let (store, exporter) = (job.store(), Exporter::new(job.store()).unwrap());
    let settings = "{evidence: {timestampAuthority: 'http://127.0.0.1:1/'}}";
    fs::write(place.path("home/kolo.json"), settings).unwrap();
    let ledger = evidence_export::ledger::Ledger::new(store.clone());
    let refusals = [
        Exporter::new(store).err().unwrap().to_string(),
        exporter.export(&job, &place.path("job.zip"), Format::Zip).unwrap_err().to_string(),
        ledger.checkpoint(&store.key().unwrap()).unwrap_err().to_string(),
        ledger.rotate_key().unwrap().warning.unwrap(),
    ];
    assert!(refusals.iter().all(|text| text.contains("feature `timestamps`")), "{refusals:?}");
    assert!(!place.path("job.zip").exists());
}

#[test]
fn captured_contents_that_were_not_kept_are_not_exported() {
    let place = Place::new();
    fs::write(place.path("refused"), "private").unwrap();
    let job = place.record(|_, job| drop(job.capture("edit", &["refused"]).unwrap()));
    assert_eq!(
        Vec::from_iter(place.export(&job, "job.zip").unwrap().contents.missing),
        ["refused"]
    );
}

#[test]
fn a_changed_or_unfinished_job_is_not_signed() {
    let place = Place::new();
    let job = place.record(|recorder, job| {
        let running = recorder.store().job(job.id().clone());
        assert!(matches!(place.export(&running, "job.zip"), Err(ExportError::Unfinished(_))));
    });
    fs::write(
        job.log_path(),
        fs::read_to_string(job.log_path()).unwrap().replace("atlas", "other"),
    )
    .unwrap();
    assert!(matches!(place.export(&job, "job.zip"), Err(ExportError::Unsound { .. })));
    assert!(!place.path("job.zip").exists());
}

#[test]
fn only_an_earlier_export_of_the_job_is_replaced() {
    let place = Place::new();
    let (job, other) = (place.record(|_, _| ()), place.record(|_, _| ()));
    for name in ["job.zip", "job"] {
        place.export(&job, name).unwrap();
        place.export(&job, name).unwrap();
        assert!(matches!(place.export(&other, name), Err(ExportError::Occupied(_))));
    }
    fs::write(place.path("job/notes.zip"), "mine").unwrap();
    for name in ["job", "job/notes.zip"] {
        assert!(matches!(place.export(&job, name), Err(ExportError::Occupied(_))));
    }
    assert_eq!(fs::read_to_string(place.path("job/notes.zip")).unwrap(), "mine");
    let inside = format!("home/evidence/{}/copy.zip", job.id());
    assert!(matches!(place.export(&job, &inside), Err(ExportError::InsideStore(_))));
    assert!(place.export(&job, &format!("missing/../{inside}")).is_err());
}

#[test]
fn a_failed_export_leaves_nothing() {
    let place = Place::new();
    let job = place.record(|_, _| ());
    for failing in [DiskOperation::Write, DiskOperation::Sync, DiskOperation::Rename] {
        let disk = Disk::with_faults(move |operation, _| {
            if operation == failing { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        let job = job.store().clone().with_disk(disk).job(job.id().clone());
        assert!(place.export(&job, "job.zip").is_err() && place.export(&job, "job").is_err());
        assert_eq!(fs::read_dir(place.0.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_log_that_a_new_pattern_matches_is_refused() {
    let place = Place::new();
    let job = place.record(|_, job| {
        place.snapshot(job, "notes", "nothing");
        for text in ["PASSWORD=tigerlily7", "badge 314159", "clean", "and 271828"] {
            job.tool_result(ToolResult::new("1", "read", text)).unwrap();
        }
    });
    let set_patterns = |patterns: &str| {
        fs::write(
            place.path("home/kolo.json"),
            format!("{{evidence: {{redactPatterns: [{patterns}]}}}}"),
        )
        .unwrap();
    };
    // Neither a mask nor the recorder's own digests and times count as a match.
    set_patterns(r#""PASSWORD=\\S+", "[0-9a-f]{32}", "T\\d\\d:""#);
    place.export(&job, "clean.zip").unwrap();

    set_patterns(r#""\\d{6}""#);
    let error = place.export(&job, "refused.zip").unwrap_err();
    assert!(error.to_string().contains("holds a secret in steps 4, 6, and"), "{error}");
    assert!(!error.to_string().contains("314159") && !place.path("refused.zip").exists());

    let exporter = || Exporter::new(job.store()).unwrap();
    for exporter in
        [exporter().include_secrets(true), exporter().despite_secret_in(vec![job.id().clone()])]
    {
        let contents = exporter.write_zip(&job, Vec::new()).unwrap();
        assert_eq!(contents.warnings(), ["the bundle holds a secret in steps 4, 6"]);
    }
}

#[test]
fn a_file_s_name_and_the_job_s_memory_decide_what_is_withheld() {
    let (place, key) = (Place::new(), "Zq8Xw3Lm5".repeat(2));
    let job = place.record(|_, job| {
        job.tool_result(ToolResult::new("1", "read", &format!("TOKEN={key}"))).unwrap();
        place.snapshot(job, "notes.md", &format!("use {key}"));
        place.snapshot(job, "master.key", &"7c1e9a4f".repeat(4));
        place.snapshot(job, "example.py", "connect(password='secret')");
        place.snapshot(job, "settings.py", "connect(password='swordfish')");
    });
    let withheld = place.export(&job, "out.zip").unwrap().contents.withheld;
    assert_eq!(Vec::from_iter(withheld), ["master.key", "notes.md", "settings.py"]);
}
