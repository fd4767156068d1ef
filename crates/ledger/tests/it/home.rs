//! A scratch store, and what a gateway or an intruder does to one.

use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use evidence_bundle_format::audit::audit_line;
use evidence_bundle_format::{Events, Timestamp, layout};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_ledger::{History, JobProof, Ledger, LedgerError};
use evidence_recorder::{JobEnd, JobStart, Recorder};
use evidence_store::{AuditSlice, NewEntry, Store, StoredJob};
use evidence_tlog::{InclusionProof, SignedCheckpoint};
use evidence_verify::Anchors;

pub(crate) struct Home {
    pub(crate) store: Store,
    pub(crate) ledger: Ledger,
    now: Arc<Mutex<Timestamp>>,
    _folder: tempfile::TempDir,
}

impl Home {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Or a recorder would prune on a thread of its own, whenever the clock is moved.
        fs::write(folder.path().join("kolo.json"), "{evidence: {retentionDays: 9999}}").unwrap();
        let now = Arc::new(Mutex::new("2027-01-15T00:00:00Z".parse().unwrap()));
        let clock = Arc::clone(&now);
        let store = Store::at(folder.path()).with_clock(move || *clock.lock().unwrap());
        Self { ledger: Ledger::new(store.clone()), store, now, _folder: folder }
    }

    pub(crate) fn go_to_month(&self, month: u8) {
        *self.now.lock().unwrap() = format!("2027-{month:02}-15T00:00:00Z").parse().unwrap();
    }

    pub(crate) fn month_file(&self, month: u8) -> PathBuf {
        self.store.audit().folder().join(format!("audit-2027-{month:02}.jsonl"))
    }

    pub(crate) fn tree_file(&self, name: &str) -> PathBuf {
        self.store.state_path("tree").join(name)
    }

    pub(crate) fn edit_tree(&self, name: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.tree_file(name)).unwrap();
        assert!(text.contains(from));
        fs::write(self.tree_file(name), text.replace(from, to)).unwrap();
    }

    pub(crate) fn append(&self, count: usize) {
        for _ in 0..count {
            self.store.audit().append(&NewEntry::new("note", "ok")).unwrap();
        }
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let gather = |line: &[u8]| {
            lines.push(String::from_utf8(line.to_vec()).unwrap());
            ControlFlow::<()>::Continue(())
        };
        self.store.audit().lines_from(0, gather).unwrap();
        lines
    }

    /// Changes the first month's lines, and rebuilds the chain so that it verifies.
    pub(crate) fn rewrite(&self, change: impl FnOnce(&mut Vec<String>)) {
        let (mut lines, mut prev, mut text) = (self.lines(), Digest::GENESIS, String::new());
        change(&mut lines);
        for (seq, line) in (1..).zip(lines) {
            let mut entry: serde_json::Value = serde_json::from_str(&line).unwrap();
            (entry["seq"], entry["prev"]) = (seq.into(), prev.to_string().into());
            let (_, line) = audit_line(Document::of(&entry).unwrap().root());
            prev = Digest::of(&line);
            text += &(line + "\n");
        }
        fs::remove_dir_all(self.store.audit().folder()).unwrap();
        self.store.disk().create(&self.month_file(1), text.as_bytes()).unwrap();
        assert!(self.store.audit().verify().unwrap().verified);
    }

    pub(crate) fn checkpoint(&self) -> Result<SignedCheckpoint, LedgerError> {
        Ok(self.ledger.checkpoint(&self.store.key().unwrap())?.checkpoint)
    }

    /// What is wrong with the log, given a checkpoint from before.
    pub(crate) fn problem_with(&self, held: &SignedCheckpoint) -> Option<String> {
        let mut history = self.ledger.check_history(std::slice::from_ref(held), None).unwrap();
        let problem = history.checkpoints.remove(0).problem;
        assert!(problem.is_none() || !history.ok);
        problem
    }

    /// For an auditor who expects that entries from before this day of the year are gone.
    pub(crate) fn history(&self, held: &[SignedCheckpoint], day: &str) -> History {
        let removed_before = Some(format!("2027-{day}T00:00:00Z").parse().unwrap());
        let anchors = Anchors { checkpoints: held.to_vec(), removed_before, ..Anchors::default() };
        self.ledger.check_history_against(&anchors, None).unwrap()
    }

    pub(crate) fn job(&self, id: &str) -> StoredJob {
        self.store.job(id.parse().unwrap())
    }

    pub(crate) fn record(&self, id: &str) -> Events {
        let recorder = Recorder::open(self.store.clone()).unwrap();
        let job =
            recorder.start(JobStart { job_id: id.parse().ok(), ..JobStart::new("atlas") }).unwrap();
        job.finish(JobEnd::new("succeeded")).unwrap().unwrap().events
    }

    pub(crate) fn prove(&self, id: &str, events: Events) -> Result<JobProof, LedgerError> {
        let key = self.store.key().unwrap();
        self.ledger.prove_job(&self.job(id), events, &AuditSlice::default(), &key)
    }
}

/// The proof among a job's files, which must hold.
pub(crate) fn inclusion(proof: &JobProof) -> InclusionProof {
    let (_, text) = proof.files.iter().find(|(name, _)| *name == layout::JOB_END_PROOF).unwrap();
    let proof: InclusionProof = str::from_utf8(text).unwrap().parse().unwrap();
    assert!(proof.includes(proof.extra.as_ref().unwrap()));
    proof
}
