//! The calls in flight, and when the proxy stops waiting for each.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Instant;

use evidence_recorder::{Error, JobHandle, Recorded, ToolOutcome};

use crate::Problem;
use crate::call::{Call, Held, Stage, Standing};
use crate::files::NamedFile;
use crate::operation::Operation;
use crate::recording::{Recording, stored};
use crate::reply::Reply;

/// How long a call that nobody waits for has to reply, or to change its files.
const GRACE_MILLIS: i64 = 30_000;

/// A call's place among those of its connection. Unlike a JSON-RPC id, it is never used twice.
pub(crate) type Serial = u64;

pub(crate) struct Calls {
    pub(crate) recording: Recording,
    by_serial: BTreeMap<Serial, Call>,
    last_serial: Serial,
    /// The calls that nobody waits for, each with the time since which that is so, oldest first.
    expiring: VecDeque<(Serial, i64)>,
    /// The ids of calls that are still open, though their requests have had a reply.
    set_aside_ids: HashSet<String>,
    held: Held,
}

impl Calls {
    pub(crate) fn new(recording: Recording) -> Self {
        Self {
            recording,
            by_serial: BTreeMap::new(),
            last_serial: 0,
            expiring: VecDeque::new(),
            set_aside_ids: HashSet::new(),
            held: Held::default(),
        }
    }

    /// Records a call under its request's `id`. One that `is_shared` with another gets a suffix.
    pub(crate) fn open(
        &mut self,
        (id, is_shared): (&str, bool),
        operation: Operation<'_>,
        note: Option<&str>,
        files: Vec<NamedFile>,
    ) -> (Serial, Result<(), Problem>) {
        self.last_serial += 1;
        let serial = self.last_serial;
        let is_shared = is_shared || self.set_aside_ids.contains(id);
        let id = if is_shared { format!("{id}#{serial}") } else { id.into() };
        let (call, recorded) =
            Call::open(id, operation, note, files, &mut self.recording, &mut self.held);
        self.by_serial.insert(serial, call);
        (serial, recorded)
    }

    pub(crate) fn close(&mut self, serial: Serial, reply: Reply<'_>) {
        if let Some(mut call) = self.by_serial.remove(&serial) {
            self.set_aside_ids.remove(&call.id);
            call.settle(reply, Instant::now(), &mut self.recording, &mut self.held);
        }
    }

    /// Drops a call that has no files, and whose request the server will not see.
    pub(crate) fn forget(&mut self, serial: Serial) {
        self.by_serial.remove(&serial);
    }

    /// Records an event that belongs to a call. `record` gets that call, if it is still open.
    pub(crate) fn record_beside(
        &mut self,
        serial: Option<Serial>,
        record: impl FnOnce(&JobHandle, Option<&Call>) -> Result<Recorded, Error>,
    ) -> Result<(), Problem> {
        stored(record(self.recording.job()?, serial.and_then(|it| self.by_serial.get(&it)))?)
    }

    pub(crate) fn get(&self, serial: Serial) -> Option<&Call> {
        self.by_serial.get(&serial)
    }

    pub(crate) fn have_files(&self) -> bool {
        self.held.files > 0
    }

    pub(crate) fn awaits_a_reply(&self) -> bool {
        self.running().next().is_some()
    }

    /// The call whose request the server is working on, if there is just one.
    pub(crate) fn only_one_running(&self) -> Option<Serial> {
        let mut running = self.running();
        running.next().filter(|_| running.next().is_none())
    }

    fn running(&self) -> impl Iterator<Item = Serial> {
        let is_running = |call: &Call| matches!(call.stage, Stage::Awaited | Stage::Abandoned(_));
        self.by_serial.iter().rev().filter(move |(_, call)| is_running(call)).map(|(it, _)| *it)
    }

    /// No reply is due any longer, but the server may still do the work, and even reply.
    pub(crate) fn abandon(&mut self, serial: Serial, why: &str) {
        if let Some(call) = self.by_serial.get_mut(&serial).filter(|call| call.is_awaited()) {
            call.stage = Stage::Abandoned(Standing::unknown(why));
            self.expire(serial);
        }
    }

    pub(crate) fn set_aside(&mut self, serial: Serial, standing: Standing) {
        let Some(call) = self.by_serial.get_mut(&serial) else { return };
        // A failure is worth recording even if the call has been recorded as unknown.
        if !matches!(call.stage, Stage::GivenUp) || standing.outcome != ToolOutcome::Unknown {
            call.stage = Stage::SetAside(standing);
            self.set_aside_ids.insert(call.id.clone());
        }
    }

    /// The client has sent a call again.
    pub(crate) fn resume(&mut self, serial: Serial) {
        self.by_serial.entry(serial).and_modify(|call| call.stage = Stage::Awaited);
    }

    /// Begins the time after which a call's standing is recorded.
    pub(crate) fn expire(&mut self, serial: Serial) {
        self.expiring.push_back((serial, self.recording.now()));
    }

    pub(crate) fn give_up_on_expired(&mut self) {
        while let Some((serial, _)) =
            self.expiring.pop_front_if(|(_, at)| self.recording.now() - *at >= GRACE_MILLIS)
        {
            self.give_up(serial);
        }
    }

    /// Records the standing of a call, unless the client awaits its reply.
    pub(crate) fn give_up(&mut self, serial: Serial) {
        if let Some(call) = self.by_serial.get_mut(&serial).filter(|call| !call.is_awaited()) {
            call.give_up(&mut self.recording, &mut self.held);
        }
    }

    /// Records every open call as it stands, and counts those that the client was waiting for.
    pub(crate) fn give_up_on_all(&mut self) -> usize {
        let calls = std::mem::take(&mut self.by_serial);
        let awaited = calls.values().filter(|call| call.is_awaited()).count();
        for mut call in calls.into_values() {
            call.give_up(&mut self.recording, &mut self.held);
        }
        awaited
    }
}
