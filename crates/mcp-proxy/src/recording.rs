//! The job of one connection, and what is missing from it.

use evidence_recorder::{Job, JobEnd, JobHandle, JobStart, Recorded, Recorder};

use crate::message::Info;
use crate::{Options, Problem};

const UNNAMED_CLIENT: &str = "mcp-client";
/// Later problems are reported ever more rarely, so that a standard error nobody reads never fills.
const ALWAYS_REPORTED: u64 = 8;

pub(crate) struct Recording {
    recorder: Option<Recorder>,
    pub(crate) options: Options,
    pub(crate) client: Option<String>,
    /// The server's name. Until the server gives one, it is the name of its program.
    server: Option<Info>,
    server_has_named_itself: bool,
    job: Option<Job>,
    /// Why steps were missed before there was a job. The job notes this gap when it starts.
    early_gap: Option<String>,
    problems: u64,
    last_problem: String,
    on_problem: Box<dyn FnMut(&Problem) + Send>,
}

impl Recording {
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
            server_has_named_itself: false,
            job: None,
            early_gap: None,
            problems: 0,
            last_problem: String::new(),
            on_problem,
        }
    }

    /// The store's clock, in milliseconds.
    pub(crate) fn now(&self) -> i64 {
        self.recorder.as_ref().map_or(0, |recorder| recorder.store().now().millis())
    }

    pub(crate) fn server_runs(&mut self, program: &str) {
        self.server = Some(Info { name: program.into(), version: None });
    }

    /// Takes the first name that the server gives itself.
    pub(crate) fn server_named(&mut self, info: Info) {
        if !std::mem::replace(&mut self.server_has_named_itself, true) {
            self.server = Some(info);
            // The client is busy with the handshake, so no call waits for the disk.
            self.prepare();
        }
    }

    /// The job, which is started if there is none.
    pub(crate) fn job(&mut self) -> Result<&JobHandle, Problem> {
        let job = self.job.take().map_or_else(|| self.start(), Ok)?;
        Ok(self.job.insert(job))
    }

    fn start(&mut self) -> Result<Job, Problem> {
        let Options { agent, session, workspace, .. } = &self.options;
        let workspace = workspace.as_ref().map(|folder| folder.to_string_lossy());
        let job = self.recorder.as_ref().ok_or(Problem::NotRecording)?.start(JobStart {
            kind: Some("mcp"),
            source: Some("mcp"),
            server: self.server.as_ref().map(|server| &*server.name),
            session_key: session.as_deref(),
            workspace_dir: workspace.as_deref(),
            ..JobStart::new(agent.as_deref().or(self.client.as_deref()).unwrap_or(UNNAMED_CLIENT))
        })?;
        self.early_gap.take().inspect(|reason| admit(&job, reason));
        Ok(job)
    }

    /// Starts the job ahead of its first event. A failure loses nothing yet.
    fn prepare(&mut self) {
        match self.job() {
            Ok(_) | Err(Problem::NotRecording) => {}
            Err(problem) => (self.on_problem)(&problem),
        }
    }

    /// Notes that something is missing from the record. The job will end as failed.
    pub(crate) fn report(&mut self, problem: &Problem) {
        self.problems += 1;
        self.last_problem = problem.to_string();
        if self.problems <= ALWAYS_REPORTED || self.problems.is_power_of_two() {
            (self.on_problem)(problem);
        }
        match (problem, &self.job) {
            (Problem::NotRecording | Problem::TooManyFiles(_), _) => {}
            (_, None) => drop(self.early_gap.get_or_insert_with(|| problem.to_string())),
            // A job counts the events that it was given and could not store.
            (Problem::Recorder(_) | Problem::CapsTooSmall, Some(_)) => {}
            (Problem::LineTooLong(_) | Problem::Unreadable, Some(job)) => {
                admit(job, &self.last_problem);
            }
        }
    }

    /// Signs the job, and records nothing further.
    pub(crate) fn finish(&mut self, end: JobEnd<'_>, how: &str) -> Option<Recorder> {
        self.prepare();
        let server = self.server.as_ref().map_or("a server".into(), Info::to_string);
        let summary = format!("An MCP connection to {server}. {how}");
        let failure = (self.problems > 0).then(|| {
            let also = end.error.map(|error| format!("; also, {error}")).unwrap_or_default();
            let (count, last) = (self.problems, &self.last_problem);
            format!("recording failed (failures: {count}; last: {last}){also}")
        });
        let end = JobEnd {
            status: if failure.is_some() { "failed" } else { end.status },
            error: failure.as_deref().or(end.error),
            summary: Some(&summary),
            ..end
        };
        if let Some(Err(error)) = self.job.take().map(|job| job.finish(end)) {
            (self.on_problem)(&error.into());
        }
        self.recorder.take()
    }
}

/// If the disk refuses the gap, the job remembers it and writes it later.
fn admit(job: &JobHandle, reason: &str) {
    let _ = job.gap(None, reason);
}

/// Turns an event that did not reach the log into a [`Problem`].
pub(crate) fn stored(recorded: Recorded) -> Result<(), Problem> {
    match recorded {
        Recorded::Stored(_) => Ok(()),
        Recorded::OverCap => Err(Problem::CapsTooSmall),
        Recorded::Disabled => Err(Problem::NotRecording),
    }
}
