use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evidence_recorder::{JobId, Recorder, ScriptEvent, Store};
use evidence_store::{Disk, DiskOperation};
use evidence_verify::{Source, Verdict, Verifier};
use serde_json::{Value, json};

pub(crate) struct Home {
    pub(crate) store: Store,
    folder: tempfile::TempDir,
}

impl Home {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: Store::at(folder.path().join("home")), folder }
    }

    pub(crate) fn with_settings(evidence: &str) -> Self {
        let home = Self::new();
        home.write("home/kolo.json", format!("{{gateway: {{port: 1}}, evidence: {{{evidence}}}}}"));
        home
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub(crate) fn path(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    pub(crate) fn recorder(&self) -> Recorder {
        Recorder::builder(self.store.clone())
            .on_problem(|problem| panic!("{problem}"))
            .open()
            .unwrap()
    }

    /// The events of a run that passes verification.
    #[track_caller]
    pub(crate) fn events(&self, id: &JobId) -> Vec<Value> {
        let mut events = Vec::new();
        let folder = self.store.job(id.clone()).folder();
        let verdict = Verifier::default().verify_with(Source::StoredJob(&folder), |event| {
            events.push(serde_json::from_str(event.line.source()).unwrap_or_default())
        });
        assert!(verdict.passed(), "{:?}", verdict.findings());
        events
    }

    /// Records a script. Gives the events of each job, and whatever else the recorder told.
    pub(crate) fn play(&self, script: impl AsRef<[u8]>) -> (Vec<Vec<Value>>, Vec<String>) {
        let (mut jobs, mut remarks) = (Vec::new(), Vec::new());
        let observe = |event| match event {
            ScriptEvent::Finished(manifest) => jobs.push(self.events(&manifest.job_id)),
            ScriptEvent::BadLine(line, problem) => remarks.push(format!("{line}: {problem}")),
            ScriptEvent::Done(_)
            | ScriptEvent::Started(_)
            | ScriptEvent::Again
            | ScriptEvent::Capped { .. }
            | ScriptEvent::LeftOut(..) => {}
            other => remarks.push(format!("{other:?}")),
        };
        self.recorder().record_script(script.as_ref(), observe).unwrap();
        (jobs, remarks)
    }

    /// Records one job around these steps, and gives the `data` of all its events.
    #[track_caller]
    pub(crate) fn data_of(&self, steps: &[Value]) -> Vec<Value> {
        let start =
            json!({"type": "job.start", "agent": "atlas", "workspaceDir": self.folder.path()});
        let end = json!({"type": "job.end", "status": "succeeded"});
        let end = Some(&end).filter(|_| steps.iter().all(|step| step["type"] != "job.end"));
        let script: String =
            [&start].into_iter().chain(steps).chain(end).map(|step| format!("{step}\n")).collect();
        let (mut jobs, remarks) = self.play(script);
        assert_eq!(remarks, [""; 0]);
        jobs.remove(0).iter().map(|event| event["data"].clone()).collect()
    }

    /// A recorder whose writes fail while the flag is set.
    pub(crate) fn recorder_on_a_small_disk(&self) -> (Recorder, Arc<AtomicBool>) {
        let is_full = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&is_full);
        let disk = Disk::with_faults(move |operation, _| {
            let fails = operation == DiskOperation::Write && seen.load(Ordering::Relaxed);
            if fails { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) }
        });
        let recorder = Recorder::builder(self.store.clone().with_disk(disk)).on_problem(|_| ());
        (recorder.open().unwrap(), is_full)
    }

    pub(crate) fn verdict(&self, id: &JobId) -> Verdict {
        Verifier::default().verify(Source::StoredJob(&self.store.job(id.clone()).folder()))
    }

    pub(crate) fn audit_text(&self) -> String {
        String::from_utf8(self.store.audit().tail(usize::MAX).unwrap().join(&b'\n')).unwrap()
    }
}

pub(crate) fn script(steps: &[Value]) -> String {
    steps.iter().map(|step| format!("{step}\n")).collect()
}

/// The `data` of the events of one type.
pub(crate) fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).map(|event| &event["data"]).collect()
}
