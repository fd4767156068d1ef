//! The lines of one job, as they are put together.

use std::collections::HashMap;

use evidence_agents::{Agent, Fields, Step, Transcript, What};
use evidence_bundle_format::JobId;
use evidence_recorder::{Intake, Manifest, ScriptEvent, Sender};

use crate::recorded::Mark;

/// Writes the steps of one job.
pub(crate) struct Script {
    pub(crate) job: JobId,
    batch: Batch,
    count: u64,
    tools: HashMap<String, String>,
}

/// Some lines of a job, with the marks of the steps that they record.
#[derive(Clone)]
pub(crate) struct Batch {
    pub(crate) job: JobId,
    pub(crate) lines: Vec<String>,
    pub(crate) marks: Vec<Mark>,
}

/// The fields of a `job.start` that say whose it is.
pub(crate) fn start(
    agent: &Agent,
    source: &str,
    session: Option<&str>,
    parent: Option<&JobId>,
) -> Fields {
    let session = session.map(|session| format!("agent:{}:{session}", agent.name));
    let start = Fields::of("job.start").text("agent", agent.name).text("source", source);
    start.text("sessionKey", session.as_deref()).text("parentJobId", parent.map(JobId::as_str))
}

impl Script {
    pub(crate) fn new(job: JobId) -> Self {
        Self {
            batch: Batch { job: job.clone(), lines: Vec::new(), marks: Vec::new() },
            job,
            count: 0,
            tools: HashMap::new(),
        }
    }

    pub(crate) fn add(&mut self, fields: Fields) {
        self.count += 1;
        let fields = fields.text("jobId", self.job.as_str()).json("stepId", self.count);
        self.batch.lines.push(fields.line());
    }

    /// Learns the tool of a call, for its result.
    pub(crate) fn note(&mut self, step: &Step) {
        if let What::Call { id, name, .. } = &step.what {
            self.tools.insert(id.clone(), name.clone());
        }
    }

    pub(crate) fn add_step(&mut self, step: &Step, transcript: &Transcript) {
        self.note(step);
        self.batch.marks.push(Mark::of(step));
        if let Some(fields) =
            step.fields(transcript.provider.as_deref(), |id| self.tools.get(id).map(String::as_str))
        {
            self.add(fields);
        }
    }

    pub(crate) fn take(&mut self) -> Batch {
        let Batch { lines, marks, .. } = &mut self.batch;
        Batch { job: self.job.clone(), lines: std::mem::take(lines), marks: std::mem::take(marks) }
    }
}

impl Batch {
    /// Notes for `import` and for `hook status` that these steps have been stored.
    #[cfg(unix)]
    pub(crate) fn note_stored(&self, diary: &crate::activity::Diary, ends_job: bool) {
        crate::recorded::add(&diary.store, &self.job, &self.marks)
            .unwrap_or_else(|error| diary.failed(error));
        if ends_job {
            diary.recorded(&self.job);
        }
    }

    /// Records the lines locally. Returns the manifest if the job ended, and the first refusal.
    pub(crate) fn play(&self, intake: &Intake) -> (Option<Box<Manifest>>, Option<String>) {
        let (mut ended, mut refusal) = (None, None);
        intake.play(&Sender::local("hook"), self.lines.concat().as_bytes(), |event| match event {
            ScriptEvent::Finished(manifest) => ended = Some(manifest),
            ScriptEvent::BadLine(_, problem) => _ = refusal.get_or_insert(problem.to_string()),
            _ => {}
        });
        (ended, refusal)
    }
}
