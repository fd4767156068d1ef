//! A job's chain as it is written, and its signing.

use std::fmt::Write;

use evidence_bundle_format::{Event, EventKind, JobFacts, Manifest, ManifestError, Timestamp};
use evidence_canonical_json::Parser;
use evidence_hash_chain::{Digest, EventFields, EventHasher, Hasher};
use evidence_store::OpenJob;

use crate::Error;
use crate::data::{Data, Storable};
use crate::recorder::Shared;

/// What a manifest needs to know of the lines so far.
pub(crate) struct Progress {
    pub(crate) count: u64,
    pub(crate) root: Digest,
    pub(crate) bytes: Hasher,
    pub(crate) facts: JobFacts,
    pub(crate) last_time: Option<Timestamp>,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            count: 0,
            root: Digest::GENESIS,
            bytes: Hasher::default(),
            facts: JobFacts::default(),
            last_time: None,
        }
    }
}

pub(crate) struct Log {
    pub(crate) file: OpenJob,
    pub(crate) progress: Progress,
    hasher: EventHasher,
    line: String,
}

impl Log {
    pub(crate) fn new(file: OpenJob, progress: Progress) -> Self {
        Self { file, progress, hasher: EventHasher::default(), line: String::new() }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.file.job().store().now()
    }

    /// Appends one event with one `write`, and gives its `seq`. A failure leaves the chain as it was.
    pub(crate) fn append(&mut self, kind: EventKind, data: Data) -> Result<u64, Error> {
        let (seq, prev, now) = (self.progress.count + 1, self.progress.root, self.now());
        let (ts, name, job_id) = (now.to_string(), kind.name(), self.file.job().id().as_str());
        let data = data.into_json();
        let fields =
            EventFields { seq, ts: &ts.as_str(), kind: &name, job_id: &job_id, data: &data };
        let hash = self.hasher.hash(&prev, &fields);

        self.line.clear();
        // Writing to a `String` cannot fail, and none of these texts needs an escape.
        let _ = writeln!(
            self.line,
            r#"{{"seq":{seq},"ts":"{ts}","type":"{name}","jobId":"{job_id}","data":{},"prev":"{prev}","hash":"{hash}"}}"#,
            data.as_str(),
        );
        self.file.append(self.line.as_bytes())?;

        let progress = &mut self.progress;
        (progress.count, progress.root, progress.last_time) = (seq, hash, Some(now));
        progress.bytes.update(self.line.as_bytes());
        if matches!(kind, EventKind::JobStart | EventKind::Truncated | EventKind::JobEnd) {
            // Read back, so that the manifest repeats exactly what a verifier will find.
            let mut parser = Parser::default();
            let line = parser.parse(&self.line).map_err(ManifestError::Json)?;
            Event::read(line).iter().for_each(|event| progress.facts.observe(event));
        }
        Ok(seq)
    }

    /// Ends a job that its host did not finish.
    pub(crate) fn interrupt(&mut self, error: &'static str, more: Data) -> Result<(), Error> {
        let data = more
            .with("status", "failed")
            .with("endedAt", self.now())
            .with("error", error)
            .with("interrupted", true)
            .with("lastEventAt", self.progress.last_time);
        self.append(EventKind::JobEnd, data).map(drop)
    }

    /// Signs a log that has its `job.end`.
    pub(crate) fn sign(self, shared: &Shared) -> Result<Manifest, Error> {
        let (id, now) = (self.file.job().id().clone(), self.now());
        let Progress { count, root, bytes, facts, .. } = self.progress;
        let manifest = Manifest::for_ended_job(
            id,
            facts,
            (count, root),
            (&bytes).into(),
            now,
            &*shared.store.key()?,
        )?;
        self.file.commit(&manifest)?;
        shared.report(self.file.note_end(&manifest));
        Ok(manifest)
    }
}
