//! A job's chain as it is written, and its signing.

use std::fmt::Write;

use evidence_bundle_format::schema::{EventData, IfSome, build};
use evidence_bundle_format::{
    Event, EventKind, JobFacts, JobId, Manifest, ManifestError, Timestamp,
};
use evidence_canonical_json::Parser;
use evidence_hash_chain::{Digest, EventFields, EventHasher, Hasher};
use evidence_store::{OpenJob, Owner, Settings};

use crate::memory::Memory;
use crate::redacted::Label;
use crate::shared::Shared;
use crate::{Error, Room};

/// What a manifest needs to know of the lines so far.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) facts: JobFacts,
    pub(crate) bytes: Hasher,
    pub(crate) last_time: Option<Timestamp>,
}

/// What a sender says of a step, whatever its type.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sent {
    pub(crate) at: Option<Timestamp>,
    /// The digest of its `stepId`. The id itself could be masked, and two would then look alike.
    pub(crate) step: Option<Digest>,
}

impl Sent {
    pub(crate) fn fields(self) -> build::Common {
        build::Common::default().at(IfSome(self.at)).step_digest(IfSome(self.step))
    }
}

pub(crate) struct LogWriter {
    pub(crate) file: OpenJob,
    pub(crate) progress: Progress,
    hasher: EventHasher,
    line: String,
}

impl LogWriter {
    pub(crate) fn new(file: OpenJob, progress: Progress) -> Self {
        Self { file, progress, hasher: EventHasher::default(), line: String::new() }
    }

    /// Makes a new job, whose log has this start.
    pub(crate) fn begin(
        shared: &Shared,
        id: JobId,
        start: build::JobStart,
        sent: Sent,
        memory: &Memory,
    ) -> Result<Self, Error> {
        let mut log = Self::new(shared.store.create_job(id)?, Progress::default());
        let process = Owner::this_process();
        let owner = build::Owner::default()
            .pid(process.pid)
            .instance(shared.instance.clone())
            .host(process.host.as_deref().map(Label::own))
            .program(Owner::OUR_PROGRAM);
        let mut start = start.owner(owner).into();
        memory.revise(&mut start);
        log.append_with(start, sent.fields())?;
        log.file.begin()?;
        shared.report(log.file.note_start(log.progress.facts.agent.as_deref()));
        Ok(log)
    }

    pub(crate) fn id(&self) -> &JobId {
        self.file.job().id()
    }

    pub(crate) fn room(&self, settings: &Settings) -> Room {
        Room {
            events: settings.max_events.saturating_sub(self.progress.facts.count),
            bytes: settings.max_bytes_per_job.saturating_sub(self.progress.bytes.size()),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.file.job().store().now()
    }

    pub(crate) fn append(&mut self, data: EventData) -> Result<u64, Error> {
        self.append_with(data, Default::default())
    }

    /// Appends one event with one `write`, and gives its `seq`. A failure leaves the chain as it was.
    pub(crate) fn append_with(
        &mut self,
        data: EventData,
        common: build::Common,
    ) -> Result<u64, Error> {
        let (kind, facts) = (data.kind(), &self.progress.facts);
        let (seq, prev, now) = (facts.count + 1, facts.root(), self.now());
        let (ts, name, job_id) = (now.to_string(), kind.name(), self.file.job().id().as_str());
        let data = data.json(common);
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
        progress.last_time = Some(now);
        progress.bytes.update(self.line.as_bytes());
        if matches!(kind, EventKind::JobStart | EventKind::Truncated | EventKind::JobEnd) {
            // Read back, so that the manifest repeats exactly what a verifier will find.
            let mut parser = Parser::default();
            let line = parser.parse(&self.line).map_err(ManifestError::Json)?;
            Event::read(line).iter().for_each(|event| progress.facts.observe(event));
        }
        (progress.facts.count, progress.facts.root) = (seq, Some(hash));
        Ok(seq)
    }

    /// Ends a job that its host did not finish.
    pub(crate) fn interrupt(
        &mut self,
        error: &'static str,
        end: build::JobEnd,
    ) -> Result<(), Error> {
        let end = end.status("failed").error(error).interrupted(true);
        self.append(end.ended_at(self.now()).last_event_at(self.progress.last_time).into())
            .map(drop)
    }

    /// Signs a log that has its `job.end`.
    pub(crate) fn sign(self, shared: &Shared) -> Result<Manifest, Error> {
        let (id, now) = (self.id().clone(), self.now());
        let Progress { bytes, facts, .. } = self.progress;
        let manifest =
            Manifest::for_ended_job(id, facts, (&bytes).into(), now, &*shared.store.key()?)?;
        self.file.commit(&manifest)?;
        shared.report(self.file.note_end(&manifest));
        Ok(manifest)
    }
}
