//! The jobs of one connection. A new one takes over before the last reaches a cap.

use std::sync::Arc;

use evidence_recorder::{Job, JobEnd, JobHandle, JobId, JobStart, Recorded, Recorder, Settings};

use crate::{Options, Problem};

const UNNAMED_CLIENT: &str = "mcp-client";
/// What a line of the log usually holds besides its clipped payload.
const EVENT_OVERHEAD_BYTES: u64 = 1024;
/// Later problems are reported ever more rarely, so that a standard error nobody reads never fills.
const ALWAYS_REPORTED: u64 = 8;

/// The jobs that hold a call's events. Each stays open for as long as a call has it, so that the
/// result and the files' contents land beside the call.
#[derive(Default)]
pub(crate) struct Leases(Vec<Arc<JobHandle>>);

pub(crate) struct Jobs {
    recorder: Option<Recorder>,
    pub(crate) options: Options,
    pub(crate) client: Option<String>,
    pub(crate) server: Option<String>,
    current: Option<Part>,
    /// Full jobs whose calls await replies.
    retired: Vec<Part>,
    parent: Option<JobId>,
    problems: u64,
    /// The problems up to the last change of job.
    problems_of_retired: u64,
    last_problem: String,
    on_problem: Box<dyn FnMut(&Problem) + Send>,
}

struct Part {
    job: Job,
    lease: Arc<JobHandle>,
    is_empty: bool,
    problems_before: u64,
}

impl Part {
    fn calls_in_flight(&self) -> u64 {
        Arc::strong_count(&self.lease) as u64 - 1
    }

    /// Whether these events fit, as well as the results still to come. The bytes are an estimate;
    /// an event for which it proves too low goes to the next job.
    fn fits(&self, events: u64, settings: &Settings) -> bool {
        let (room, events) = (self.job.room(), events + self.calls_in_flight());
        let bytes = events.saturating_mul(settings.max_event_bytes as u64 + EVENT_OVERHEAD_BYTES);
        self.is_empty
            || (room.events >= events && room.bytes > bytes.min(settings.max_bytes_per_job / 2))
    }
}

impl Jobs {
    pub(crate) fn new(
        recorder: Option<Recorder>,
        options: Options,
        on_problem: Box<dyn FnMut(&Problem) + Send>,
    ) -> Self {
        Self {
            recorder: recorder.filter(|recorder| recorder.settings().enabled),
            options,
            client: None,
            server: None,
            current: None,
            retired: Vec::new(),
            parent: None,
            problems: 0,
            problems_of_retired: 0,
            last_problem: String::new(),
            on_problem,
        }
    }

    /// The store's clock, in milliseconds.
    pub(crate) fn now(&self) -> i64 {
        self.recorder.as_ref().map_or(0, |recorder| recorder.store().now().millis())
    }

    /// The current job, which is started if there is none.
    fn current(&mut self) -> Result<&mut Part, Problem> {
        let part = self.current.take().map_or_else(|| self.start_part(), Ok)?;
        Ok(self.current.insert(part))
    }

    fn start_part(&self) -> Result<Part, Problem> {
        let Options { agent, session, workspace, .. } = &self.options;
        let workspace = workspace.as_ref().map(|folder| folder.to_string_lossy());
        let job = self.recorder.as_ref().ok_or(Problem::NotRecording)?.start(JobStart {
            kind: Some("mcp"),
            source: Some("mcp"),
            session_key: session.as_deref(),
            workspace_dir: workspace.as_deref(),
            parent_job_id: self.parent.as_ref().map(JobId::as_str),
            ..JobStart::new(agent.as_deref().or(self.client.as_deref()).unwrap_or(UNNAMED_CLIENT))
        })?;
        let lease = Arc::new(job.handle());
        Ok(Part { job, lease, is_empty: true, problems_before: self.problems_of_retired })
    }

    /// Starts the first job ahead of its first event. A failure loses nothing yet.
    pub(crate) fn prepare(&mut self) {
        match self.current() {
            Ok(_) | Err(Problem::NotRecording) => {}
            Err(problem) => (self.on_problem)(&problem),
        }
    }

    /// The job for a call's next event: the one that has its last, if there is room, else one with
    /// room for this many `events`.
    pub(crate) fn place<'a>(
        &mut self,
        leases: &'a mut Leases,
        events: u64,
    ) -> Result<&'a JobHandle, Problem> {
        let room = leases.0.last().map(|job| job.room());
        if room.is_none_or(|room| room.events == 0 || room.bytes == 0) {
            let settings = self.recorder.as_ref().ok_or(Problem::NotRecording)?.settings();
            if let Some(full) = self.current.take_if(|part| !part.fits(events, settings)) {
                self.parent = Some(full.job.id().clone());
                self.problems_of_retired = self.problems;
                self.retired.push(full);
                self.finish_retired();
            }
            let part = self.current()?;
            part.is_empty = false;
            leases.0.push(Arc::clone(&part.lease));
        }
        leases.0.last().map(|job| &**job).ok_or(Problem::NotRecording)
    }

    /// Notes a gap in the record. The jobs that are open, or else the next, will end as failed.
    pub(crate) fn report(&mut self, problem: &Problem) {
        self.count(problem);
        if self.problems <= ALWAYS_REPORTED || self.problems.is_power_of_two() {
            (self.on_problem)(problem);
        }
    }

    fn count(&mut self, problem: &Problem) {
        self.problems += 1;
        self.last_problem = problem.to_string();
    }

    /// Signs the full jobs that no call has any longer.
    pub(crate) fn finish_retired(&mut self) {
        let done = self.retired.extract_if(.., |part| part.calls_in_flight() == 0);
        for part in done.collect::<Vec<_>>() {
            self.finish_part(part, JobEnd::new("succeeded"), "It goes on in another job.");
        }
    }

    /// Signs every job, and records nothing further. No call may have a lease.
    pub(crate) fn finish(&mut self, end: JobEnd<'_>, how: &str) -> Option<Recorder> {
        self.prepare();
        self.finish_retired();
        if let Some(part) = self.current.take() {
            self.finish_part(part, end, how);
        }
        self.recorder.take()
    }

    fn finish_part(&mut self, part: Part, end: JobEnd<'_>, how: &str) {
        let server = self.server.as_deref().unwrap_or("a server");
        let summary = format!("An MCP connection to {server}. {how}");
        let problems = self.problems - part.problems_before;
        let gaps = (problems > 0).then(|| {
            let also = end.error.map(|error| format!("; also, {error}")).unwrap_or_default();
            format!("recording failed (failures: {problems}; last: {}){also}", self.last_problem)
        });
        let end = JobEnd {
            status: if gaps.is_some() { "failed" } else { end.status },
            error: gaps.as_deref().or(end.error),
            summary: Some(&summary),
            ..end
        };
        if let Err(error) = part.job.finish(end) {
            let problem = error.into();
            self.count(&problem);
            (self.on_problem)(&problem);
        }
    }
}

/// Makes a problem of an event that did not reach the log.
pub(crate) fn stored(recorded: Recorded) -> Result<(), Problem> {
    match recorded {
        Recorded::Stored(_) => Ok(()),
        Recorded::OverCap => Err(Problem::CapsTooSmall),
        Recorded::Disabled => Err(Problem::NotRecording),
    }
}
