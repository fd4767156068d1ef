//! What a running job holds under its lock, and how an event gets into its log.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use evidence_bundle_format::schema::{EventData, IfSome};
use evidence_hash_chain::Digest;

use crate::draft::ArgsDigest;
use crate::gap::Missed;
use crate::linked::Logs;
use crate::log::Sent;
use crate::memory::Memory;
use crate::shared::Shared;
use crate::tally::Tally;
use crate::watches::Watches;
use crate::{Error, Recorded};

/// While the disk is full, this many gaps keep their reasons. Further ones are only added up.
const MAX_WAITING_GAPS: usize = 64;

pub(crate) struct State {
    pub(crate) shared: Arc<Shared>,
    pub(crate) logs: Logs,
    pub(crate) tally: Tally,
    pub(crate) memory: Memory,
    pub(crate) watches: Watches,
    /// The contents that have been stored.
    pub(crate) objects: HashSet<Digest>,
    pub(crate) digests_of_calls: HashMap<String, ArgsDigest>,
    /// What the sender says of the step at hand.
    pub(crate) sent: Sent,
    /// The number of steps that have an id and whose events are in the log, or will be.
    pub(crate) stored_steps: u64,
    admitted_losses: u64,
    /// The gaps whose events could not be written yet.
    waiting_gaps: VecDeque<(Missed, Sent)>,
}

impl State {
    pub(crate) fn new(shared: Arc<Shared>, logs: Logs, memory: Memory) -> Self {
        Self {
            shared,
            logs,
            memory,
            tally: Tally::default(),
            watches: Watches::default(),
            objects: HashSet::new(),
            digests_of_calls: HashMap::new(),
            sent: Sent::default(),
            stored_steps: 0,
            admitted_losses: 0,
            waiting_gaps: VecDeque::new(),
        }
    }

    /// Goes on from what an earlier process wrote, which has admitted its own losses.
    pub(crate) fn resumed(
        self,
        tally: Tally,
        digests_of_calls: HashMap<String, ArgsDigest>,
    ) -> Self {
        Self { admitted_losses: tally.gaps.lost_events, tally, digests_of_calls, ..self }
    }

    pub(crate) fn has_unadmitted_losses(&self) -> bool {
        self.tally.gaps.lost_events > self.admitted_losses
    }

    pub(crate) fn is_full(&mut self) -> bool {
        self.logs.is_full(&self.shared)
    }

    pub(crate) fn append(&mut self, data: EventData, is_denial: bool) -> Result<Recorded, Error> {
        // A gap that still cannot be written waits on, and must not cost this event.
        let _ = self.write_waiting_gaps();
        let written = self.write(data, self.sent, is_denial);
        let recorded = written.inspect_err(|_| self.tally.gaps.lost_events += 1)?;
        self.stored_steps += u64::from(self.sent.step.is_some() && recorded != Recorded::OverCap);
        self.sync().map(|()| recorded)
    }

    pub(crate) fn admit(&mut self, missed: Missed) -> Result<Recorded, Error> {
        self.tally.gaps.admit(missed.count);
        self.stored_steps += u64::from(self.sent.step.is_some());
        if self.waiting_gaps.len() == MAX_WAITING_GAPS {
            self.waiting_gaps.pop_back();
        }
        self.waiting_gaps.push_back((missed, self.sent));
        let recorded = self.write_waiting_gaps()?;
        self.sync().map(|()| recorded)
    }

    /// Writes the gaps that are waiting, and tells what became of the last one.
    pub(crate) fn write_waiting_gaps(&mut self) -> Result<Recorded, Error> {
        let mut recorded = Recorded::Disabled;
        while let Some((missed, sent)) = self.waiting_gaps.front() {
            recorded = self.write(missed.event(), *sent, false)?;
            self.waiting_gaps.pop_front();
        }
        Ok(recorded)
    }

    fn sync(&mut self) -> Result<(), Error> {
        let is_wanted = self.shared.drafter.settings.sync_every_event;
        if is_wanted { Ok(self.logs.current().file.sync()?) } else { Ok(()) }
    }

    /// An event that follows a loss says so, in case the recorder does not live to write `job.end`.
    fn write(
        &mut self,
        mut data: EventData,
        sent: Sent,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        let Some(log) = self.logs.with_room(&self.shared, &self.memory)? else {
            self.tally.count_dropped(data.kind(), is_denial);
            return Ok(Recorded::OverCap);
        };
        self.memory.revise(&mut data);
        let lost = self.tally.gaps.lost_events;
        let common = sent.fields().lost_before(IfSome::any(lost - self.admitted_losses));
        let seq = log.append_with(data, common)?;
        self.admitted_losses = lost;
        Ok(Recorded::Stored(seq))
    }
}
