//! A connection on a scratch store, with a disk that can fail and a clock that can jump.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use evidence_hash_chain::Digest;
use evidence_mcp_proxy::{Connection, Ending, Options, Passage};
use evidence_recorder::{Recorder, Settings, Store, Timestamp};
use evidence_store::{Disk, StoredJob};
use evidence_verify::{Source, Verifier};
use serde_json::{Value, json};

const START: i64 = 1_800_000_000_000;

pub(crate) struct Rig {
    pub(crate) connection: Connection,
    pub(crate) disk_is_full: Arc<AtomicBool>,
    pub(crate) clock_millis: Arc<AtomicI64>,
    pub(crate) warnings: Arc<Mutex<Vec<String>>>,
    store: Store,
    folder: tempfile::TempDir,
}

/// A finished job that has passed the verifier.
pub(crate) struct Job {
    pub(crate) id: String,
    pub(crate) log: String,
    /// Whether the verifier says that steps are missing.
    pub(crate) has_lost_steps: bool,
    events: Vec<Value>,
    /// The contents that were kept, in the order of the snapshots.
    pub(crate) kept: Vec<String>,
    /// The same for what the files became.
    pub(crate) made: Vec<String>,
}

pub(crate) fn call(id: impl Into<Value>, name: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({ "name": name, "arguments": arguments }))
}

pub(crate) fn reply(id: impl Into<Value>, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "result": result })
}

pub(crate) fn text(id: impl Into<Value>, text: &str) -> Value {
    reply(id, json!({ "content": [{ "type": "text", "text": text }] }))
}

pub(crate) fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

pub(crate) fn cancel(id: impl Into<Value>) -> Value {
    json!({ "method": "notifications/cancelled", "params": { "requestId": id.into() } })
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(|_, _| ())
    }

    /// The workspace is `work`, unless `change` takes it away.
    pub(crate) fn with(change: impl FnOnce(&mut Options, &mut Settings)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = folder.path().join("work");
        fs::create_dir(&workspace).unwrap();
        let mut options = Options { workspace: Some(workspace), ..Options::default() };
        let mut settings = Settings::default();
        change(&mut options, &mut settings);

        let (disk_is_full, clock_millis) = <(Arc<AtomicBool>, Arc<AtomicI64>)>::default();
        let (is_full, millis) = (Arc::clone(&disk_is_full), Arc::clone(&clock_millis));
        let disk = Disk::with_faults(move |_, _| {
            if is_full.load(Ordering::SeqCst) { Err(io::Error::other("disk full")) } else { Ok(()) }
        });
        let store = Store::at(folder.path().join("home"))
            .with_disk(disk)
            .with_clock(move || Timestamp::from_millis(START + millis.load(Ordering::SeqCst)));
        let recorder = Recorder::builder(store.clone()).settings(settings).on_problem(|_| ());
        let warnings = Arc::<Mutex<Vec<String>>>::default();
        let heard = Arc::clone(&warnings);
        let connection = Connection::new(Some(recorder.open().unwrap()), options, move |problem| {
            heard.lock().unwrap().push(problem.to_string());
        });
        Self { connection, disk_is_full, clock_millis, warnings, store, folder }
    }

    pub(crate) fn write(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    pub(crate) fn offer(&mut self, line: impl ToString) -> Passage {
        self.connection.client_sent((line.to_string() + "\n").as_bytes())
    }

    #[track_caller]
    pub(crate) fn client(&mut self, line: impl ToString) {
        assert_eq!(self.offer(line), Passage::Forward);
    }

    pub(crate) fn server(&mut self, line: impl ToString) {
        self.connection.server_sent((line.to_string() + "\n").as_bytes());
    }

    /// The jobs, each after its parent.
    pub(crate) fn end(self, ending: &Ending) -> Vec<Job> {
        self.connection.finish(ending);
        let mut unordered: Vec<_> = self.store.jobs().unwrap().iter().map(Job::read).collect();
        let mut jobs: Vec<Job> = Vec::new();
        while !unordered.is_empty() {
            let parent = json!(jobs.last().map(|job| &job.id));
            let next = unordered.iter().position(|job| job.start()["parentJobId"] == parent);
            jobs.push(unordered.swap_remove(next.expect("the jobs form one chain")));
        }
        jobs
    }

    #[track_caller]
    pub(crate) fn one_job(self) -> Job {
        let mut jobs = self.end(&Ending::Closed);
        assert_eq!(jobs.len(), 1);
        jobs.remove(0)
    }
}

impl Job {
    fn read(stored: &StoredJob) -> Self {
        let verdict = Verifier::default().verify(Source::Path(&stored.folder()));
        assert!(verdict.passed(), "{verdict}");
        let log = fs::read_to_string(stored.log_path()).unwrap();
        let events = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let has_lost_steps = verdict.facts().gaps.has_lost_steps();
        let mut job = Self {
            id: stored.id().to_string(),
            log,
            has_lost_steps,
            events,
            made: Vec::new(),
            kept: Vec::new(),
        };
        let contents = |hashes: Vec<Value>| {
            let hashes = hashes.iter().filter_map(|hash| hash.as_str()?.parse::<Digest>().ok());
            let kept = hashes.filter_map(|hash| stored.object(&hash, "").unwrap());
            kept.map(|contents| String::from_utf8(contents).unwrap()).collect()
        };
        job.kept = contents(job.snapshots("hash"));
        job.made = contents(job.files("file.change", "after", "hash"));
        job
    }

    pub(crate) fn data(&self, kind: &str) -> Vec<&Value> {
        let events = self.events.iter().filter(|event| event["type"] == kind);
        events.map(|event| &event["data"]).collect()
    }

    /// For each event of this kind, these fields.
    pub(crate) fn fields(&self, kind: &str, names: &[&str]) -> Value {
        let row = |data: &Value| names.iter().map(|name| data[name].clone()).collect::<Value>();
        self.data(kind).into_iter().map(row).collect()
    }

    /// This field of every file of every snapshot.
    pub(crate) fn snapshots(&self, name: &str) -> Vec<Value> {
        self.files("snapshot", "files", name)
    }

    fn files(&self, kind: &str, list: &str, name: &str) -> Vec<Value> {
        let files = self.data(kind).into_iter().flat_map(|data| data[list].as_array());
        files.flatten().map(|file| file[name].clone()).collect()
    }

    pub(crate) fn start(&self) -> &Value {
        self.data("job.start")[0]
    }

    pub(crate) fn end(&self) -> &Value {
        self.data("job.end")[0]
    }
}
