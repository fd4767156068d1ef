//! A running job, as its host sees it.

use std::sync::{Arc, Mutex, MutexGuard};

use evidence_bundle_format::schema::EventData;
use evidence_bundle_format::{JobId, Timestamp, lock};
use evidence_store::StoredJob;

use crate::draft::{Draft, Profile};
use crate::drafter::Drafter;
use crate::log::Sent;
use crate::shared::Shared;
use crate::state::State;
use crate::{
    Approval, Audit, Error, FileChange, LoopStop, ModelTurn, Permission, Recorded, Room, ToolCall,
    ToolResult,
};

/// A job that is being recorded. It has every method of its [`JobHandle`].
///
/// Dropped without [`finish`](Self::finish), as in a panic or a cancelled task, it is closed as
/// interrupted and signed.
#[derive(Debug, derive_more::Deref)]
#[must_use = "dropping a job closes it as interrupted"]
pub struct Job(pub(crate) JobHandle);

/// Records into a job from any thread.
#[derive(Clone, derive_more::Debug)]
#[debug("JobHandle({})", self.id())]
pub struct JobHandle {
    pub(crate) running: Arc<Running>,
    pub(crate) sent: Sent,
    /// The call that this handle's snapshots are for.
    pub(crate) call: Option<Arc<str>>,
}

pub(crate) struct Running {
    pub(crate) shared: Arc<Shared>,
    pub(crate) stored: StoredJob,
    pub(crate) started_at: Timestamp,
    pub(crate) profile: Profile,
    /// `None` once the job has ended, and while recording is switched off.
    pub(crate) state: Mutex<Option<State>>,
}

impl Job {
    /// A handle for other threads. After the job has ended, it gives [`Error::Ended`].
    pub fn handle(&self) -> JobHandle {
        self.0.clone()
    }
}

impl JobHandle {
    pub(crate) fn new(running: Running) -> Self {
        Self { running: Arc::new(running), sent: Sent::default(), call: None }
    }

    /// The job's id.
    pub fn id(&self) -> &JobId {
        self.running.stored.id()
    }

    /// What the current log can still take, before the run goes on in a linked job.
    pub fn room(&self) -> Room {
        let settings = &self.drafter().settings;
        let left = if settings.enabled { 0 } else { u64::MAX };
        self.state()
            .as_mut()
            .map_or(Room { events: left, bytes: left }, |state| state.logs.current().room(settings))
    }

    /// A handle whose events say that they happened at this time, as in `job.at(time).tool_call(…)`.
    /// Their `ts` stays the recorder's clock.
    #[must_use]
    pub fn at(&self, time: impl Into<Option<Timestamp>>) -> Self {
        self.sent(Sent { at: time.into(), ..self.sent })
    }

    pub(crate) fn sent(&self, sent: Sent) -> Self {
        Self { sent, ..self.clone() }
    }

    /// A handle whose snapshots are for the call with this id, as in `job.for_call(id).snapshot(…)`.
    /// Without it, a snapshot is for the calls of its tool that run around it.
    #[must_use]
    pub fn for_call(&self, id: &str) -> Self {
        Self { call: Some(id.into()), ..self.clone() }
    }

    /// Records a reply of the model.
    pub fn model_turn(&self, turn: ModelTurn<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.model_turn(&turn)))
    }

    /// Records a later message from the user.
    pub fn user_turn(&self, text: &str) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.user_turn(text)))
    }

    /// Records that a tool is about to run.
    pub fn tool_call(&self, call: ToolCall<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.tool_call(&call))
    }

    /// Records what a tool returned. If the call had a snapshot, it reads those files again and
    /// records what they became.
    pub fn tool_result(&self, result: ToolResult<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.tool_result(&result))
    }

    /// Records a change to a file of which the host has both sides. It reads no file, and keeps the
    /// contents as a snapshot's are kept.
    pub fn file_change(&self, change: FileChange<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.file_change(&change)))
    }

    /// Records a policy's decision. A denial also goes to the audit log, and so waits for the disk.
    pub fn permission(&self, permission: Permission<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.permission(&permission, permission.decision.name())))
    }

    /// Records a person's decision. A denial also goes to the audit log, and so waits for the disk.
    pub fn approval(&self, approval: Approval<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.approval(&approval))
    }

    /// Records that a loop guard stopped the run, in the audit log too. It waits for the disk.
    pub fn loop_stop(&self, stop: LoopStop<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.loop_stop(&stop))
    }

    /// Appends an entry to the audit log and links it. It waits for the disk.
    pub fn audit(&self, audit: Audit<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.audit(&audit))
    }

    /// Admits that the host missed steps, so that the job is never called complete. `count` is how
    /// many, if that is known.
    ///
    /// Do not repeat the call after an error from the disk: the job remembers the gap, and writes it
    /// before its next event or counts it in `job.end`.
    pub fn gap(&self, count: Option<u64>, reason: &str) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.gap(count, reason)))
    }

    fn record(
        &self,
        draft: impl FnOnce(&Drafter) -> Result<Draft, Error>,
    ) -> Result<Recorded, Error> {
        self.if_enabled(|| self.commit(draft(self.drafter()).inspect_err(|_| self.count_lost())?))
    }

    pub(crate) fn if_enabled(
        &self,
        record: impl FnOnce() -> Result<Recorded, Error>,
    ) -> Result<Recorded, Error> {
        if self.drafter().settings.enabled { record() } else { Ok(Recorded::Disabled) }
    }

    pub(crate) fn drafter(&self) -> &Drafter {
        &self.running.shared.drafter
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, Option<State>> {
        // Only a host's clock can panic under the lock, and it runs before anything changes.
        lock(&self.running.state)
    }

    pub(crate) fn with_state<T>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut state = self.state();
        let state = state.as_mut().ok_or_else(|| Error::Ended(self.id().clone()))?;
        state.sent = self.sent;
        change(state)
    }

    pub(crate) fn stored_steps(&self) -> u64 {
        self.sent
            .step
            .and_then(|_| self.state().as_ref().map(|state| state.stored_steps))
            .unwrap_or(0)
    }

    pub(crate) fn count_lost(&self) {
        self.state().iter_mut().for_each(|state| state.tally.gaps.lost_events += 1);
    }

    pub(crate) fn append(&self, data: EventData, is_denial: bool) -> Result<Recorded, Error> {
        self.with_state(|state| state.append(data, is_denial))
    }
}
