//! One call, from its first event to its last.

use std::time::Instant;

use evidence_recorder::{Captured, JobHandle, Payload, ToolCall, ToolOutcome, ToolResult};

use crate::files::NamedFile;
use crate::operation::Operation;
use crate::recording::{Recording, stored};
use crate::reply::Reply;
use crate::{Problem, blobs};

/// Files are read in groups of this many, so that memory never goes far over [`MAX_HELD_BYTES`].
const FILES_PER_SNAPSHOT: usize = 64;
/// The most that all calls together hold of files' contents.
const MAX_HELD_BYTES: u64 = 256 << 20;
const UNANSWERED: &str = "the connection ended with no reply; it may have taken effect";

/// The outcome to record for a call if nothing more is heard of it.
pub(crate) struct Standing {
    pub(crate) outcome: ToolOutcome,
    pub(crate) why: String,
    pub(crate) result: Option<String>,
    pub(crate) since: Instant,
}

impl Standing {
    pub(crate) fn unknown(why: &str) -> Self {
        Self { outcome: ToolOutcome::Unknown, why: why.into(), result: None, since: Instant::now() }
    }
}

pub(crate) enum Stage {
    Awaited,
    /// The server has the request, but the client awaits no reply.
    Abandoned(Standing),
    /// The server has replied with a task, or with a request for input.
    SetAside(Standing),
    /// Its [`Standing`] has been recorded. A reply that still comes is recorded too.
    GivenUp,
}

/// The files that calls have named, and whose changes are not recorded yet.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) files: usize,
    bytes: u64,
}

pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) stage: Stage,
    started: Instant,
    files: Vec<NamedFile>,
    /// The contents of each group of [`FILES_PER_SNAPSHOT`] files.
    captured: Vec<Captured>,
    held_bytes: u64,
    /// The arguments as JSON, by which a retry is recognised.
    arguments: String,
}

impl Call {
    /// Records a call and its snapshots. Whatever fails, the call is then in flight.
    pub(crate) fn open(
        id: String,
        Operation { name, arguments, .. }: Operation<'_>,
        note: Option<&str>,
        files: Vec<NamedFile>,
        recording: &mut Recording,
        held: &mut Held,
    ) -> (Self, Result<(), Problem>) {
        held.files += files.len();
        let mut call = Self {
            id,
            name: name.into(),
            stage: Stage::Awaited,
            started: Instant::now(),
            files,
            captured: Vec::new(),
            held_bytes: 0,
            arguments: arguments.source().into(),
        };
        let recorded = recording.job().and_then(|job| {
            let (id, meta) = (&call.id, note.map_or(Payload::None, Into::into));
            let event = |args: Payload<'_>| job.tool_call(ToolCall { id, name, args, meta });
            let recorded = blobs::payload(arguments, event).map_err(Into::into).and_then(stored);
            recorded.and(call.capture(job, held))
        });
        call.started = Instant::now();
        (call, recorded)
    }

    fn capture(&mut self, job: &JobHandle, held: &mut Held) -> Result<(), Problem> {
        let mut fits = Ok(());
        for files in self.files.chunks(FILES_PER_SNAPSHOT) {
            let captured = job.for_call(&self.id).capture(&self.name, files)?;
            stored(captured.recorded())?;
            if fits.is_ok() && held.bytes + captured.size() <= MAX_HELD_BYTES {
                held.bytes += captured.size();
                self.held_bytes += captured.size();
                self.captured.push(captured);
            } else {
                fits = Err(Problem::TooManyFiles(MAX_HELD_BYTES));
            }
        }
        fits
    }

    pub(crate) fn is_awaited(&self) -> bool {
        matches!(self.stage, Stage::Awaited)
    }

    /// Whether it is set aside, and asked for exactly this.
    pub(crate) fn is_for(&self, operation: Operation<'_>) -> bool {
        let parse = |json| serde_json::from_str::<serde_json::Value>(json).ok();
        let (first, second) = (&*self.arguments, operation.arguments.source());
        matches!(self.stage, Stage::SetAside(_))
            && self.name == operation.name
            && (first == second || parse(first).is_some_and(|it| Some(it) == parse(second)))
    }

    /// Records its standing, unless that has been done.
    pub(crate) fn give_up(&mut self, recording: &mut Recording, held: &mut Held) {
        let Standing { outcome, why, result, since } =
            match std::mem::replace(&mut self.stage, Stage::GivenUp) {
                Stage::Awaited => Standing::unknown(UNANSWERED),
                Stage::Abandoned(standing) | Stage::SetAside(standing) => standing,
                Stage::GivenUp => return,
            };
        self.arguments = String::new();
        let result = result.as_ref().map_or(Payload::None, Into::into);
        self.settle(Reply { outcome, result, error: Some(&why) }, since, recording, held);
    }

    /// Records the outcome, and keeps the files that the server accepted.
    pub(crate) fn settle(
        &mut self,
        Reply { outcome, result, error }: Reply<'_>,
        ended: Instant,
        recording: &mut Recording,
        held: &mut Held,
    ) {
        let millis = (ended.duration_since(self.started).as_secs_f64() * 1000.0).round();
        let duration_ms = (outcome != ToolOutcome::Unknown).then_some(millis);
        let result =
            ToolResult { id: &self.id, name: &self.name, result, outcome, error, duration_ms };
        let recorded = recording.job().and_then(|job| stored(job.tool_result(result)?));
        recorded.unwrap_or_else(|problem| recording.report(&problem));

        let files = std::mem::take(&mut self.files);
        for (captured, files) in self.captured.drain(..).zip(files.chunks(FILES_PER_SNAPSHOT)) {
            let kept = captured.keep_if(|path, before| {
                files.iter().any(|file| file.path == path && file.was_accepted(outcome, before))
            });
            kept.unwrap_or_else(|error| recording.report(&error.into()));
        }
        held.files -= files.len();
        held.bytes -= std::mem::take(&mut self.held_bytes);
    }
}
