//! The tool calls in flight, from their first event to their last.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use evidence_canonical_json::Value;
use evidence_recorder::{Captured, Payload, ToolCall, ToolOutcome, ToolResult};

use crate::files::NamedFile;
use crate::jobs::{Jobs, Leases, stored};
use crate::reply::Reply;
use crate::{Problem, blobs};

/// Keeps a `snapshot` event well within a verifier's limit on a line.
const FILES_PER_SNAPSHOT: usize = 64;
/// The most that all calls together hold of files' contents.
const MAX_HELD_BYTES: u64 = 256 << 20;
/// How long a cancelled call has to reply, or to change its files, before it counts as unknown.
const CANCELLED_GRACE_MILLIS: i64 = 30_000;
const CANCELLED: &str = "cancelled by the client with no reply; it may have taken effect";
const UNANSWERED: &str = "the connection ended with no reply; it may have taken effect";

/// A call's place among those of its connection. Unlike a JSON-RPC id, it is never used twice.
pub(crate) type Serial = u64;

pub(crate) struct NewCall<'a> {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value<'a>,
    pub(crate) note: Option<String>,
    pub(crate) files: Vec<NamedFile>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Awaited,
    Cancelled,
    /// Recorded as unknown. A reply that comes after all is recorded too.
    GivenUp,
}

struct Call {
    id: String,
    name: String,
    started: Instant,
    stage: Stage,
    leases: Leases,
    files: Vec<NamedFile>,
    /// One for each run of [`FILES_PER_SNAPSHOT`] files.
    captured: Vec<Captured>,
    held_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Calls {
    by_serial: BTreeMap<Serial, Call>,
    /// With the time of each cancellation, oldest first.
    cancelled: VecDeque<(Serial, i64)>,
    held_bytes: u64,
}

impl Calls {
    /// Records a call and its snapshots. Whatever fails, the call is then in flight.
    pub(crate) fn open(
        &mut self,
        jobs: &mut Jobs,
        serial: Serial,
        NewCall { id, name, arguments, note, files }: NewCall<'_>,
    ) -> Result<(), Problem> {
        let mut call = Call {
            id,
            name,
            started: Instant::now(),
            stage: Stage::Awaited,
            leases: Leases::default(),
            files,
            captured: Vec::new(),
            held_bytes: 0,
        };
        let recorded =
            call.record(jobs, arguments, note.as_ref().map_or(Payload::None, Into::into));
        let captured = call.capture(jobs, MAX_HELD_BYTES - self.held_bytes);
        call.started = Instant::now();
        self.held_bytes += call.held_bytes;
        self.by_serial.insert(serial, call);
        recorded.and(captured)
    }

    pub(crate) fn close(&mut self, jobs: &mut Jobs, serial: Serial, reply: Reply<'_>) {
        if let Some(mut call) = self.by_serial.remove(&serial) {
            self.held_bytes -= call.settle(jobs, reply);
        }
    }

    /// No reply is due any longer, but the server may still do the work, and even reply.
    pub(crate) fn cancel(&mut self, jobs: &Jobs, serial: Serial) {
        if let Some(call @ Call { stage: Stage::Awaited, .. }) = self.by_serial.get_mut(&serial) {
            call.stage = Stage::Cancelled;
            self.cancelled.push_back((serial, jobs.now()));
        }
    }

    pub(crate) fn give_up_on_cancelled(&mut self, jobs: &mut Jobs) {
        while let Some((serial, _)) =
            self.cancelled.pop_front_if(|(_, at)| jobs.now() - *at >= CANCELLED_GRACE_MILLIS)
        {
            if let Some(call) = self.by_serial.get_mut(&serial) {
                self.held_bytes -= call.give_up(jobs);
            }
        }
    }

    /// Records every open call as unknown, and counts those that the client was waiting for.
    pub(crate) fn give_up_on_all(&mut self, jobs: &mut Jobs) -> usize {
        let calls = std::mem::take(self).by_serial;
        let awaited = calls.values().filter(|call| call.stage == Stage::Awaited).count();
        for mut call in calls.into_values().filter(|call| call.stage != Stage::GivenUp) {
            call.give_up(jobs);
        }
        awaited
    }
}

impl Call {
    fn record(
        &mut self,
        jobs: &mut Jobs,
        arguments: Value<'_>,
        meta: Payload<'_>,
    ) -> Result<(), Problem> {
        let events = 2 + self.files.len().div_ceil(FILES_PER_SNAPSHOT) as u64;
        let (job, id, name) = (jobs.place(&mut self.leases, events)?, &self.id, &self.name);
        stored(blobs::payload(arguments, |args| job.tool_call(ToolCall { id, name, args, meta }))?)
    }

    fn capture(&mut self, jobs: &mut Jobs, room: u64) -> Result<(), Problem> {
        let mut held = Ok(());
        for files in self.files.chunks(FILES_PER_SNAPSHOT) {
            let captured = jobs.place(&mut self.leases, 2)?.capture(&self.name, files)?;
            stored(captured.recorded())?;
            if held.is_ok() && self.held_bytes + captured.size() <= room {
                self.held_bytes += captured.size();
                self.captured.push(captured);
            } else {
                held = Err(Problem::TooManyFiles(MAX_HELD_BYTES));
            }
        }
        held
    }

    fn give_up(&mut self, jobs: &mut Jobs) -> u64 {
        let why = if self.stage == Stage::Awaited { UNANSWERED } else { CANCELLED };
        self.stage = Stage::GivenUp;
        self.settle(jobs, Reply::absent(ToolOutcome::Unknown, why))
    }

    /// Records the outcome and lets go of the files and jobs. Gives the bytes that this frees.
    fn settle(&mut self, jobs: &mut Jobs, Reply { outcome, result, error }: Reply<'_>) -> u64 {
        let (files, mut leases) =
            (std::mem::take(&mut self.files), std::mem::take(&mut self.leases));
        let millis = (self.started.elapsed().as_secs_f64() * 1000.0).round();
        for (captured, files) in self.captured.drain(..).zip(files.chunks(FILES_PER_SNAPSHOT)) {
            let kept = captured.keep_if(|path, before| {
                files.iter().any(|file| file.path == path && file.was_accepted(outcome, before))
            });
            kept.unwrap_or_else(|error| jobs.report(&error.into()));
        }
        let duration_ms = (outcome != ToolOutcome::Unknown).then_some(millis);
        let result =
            ToolResult { id: &self.id, name: &self.name, result, outcome, error, duration_ms };
        let recorded = jobs.place(&mut leases, 1).and_then(|job| stored(job.tool_result(result)?));
        recorded.unwrap_or_else(|problem| jobs.report(&problem));
        std::mem::take(&mut self.held_bytes)
    }
}
