//! A running job: the order of its events, and its caps.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evidence_bundle_format::{EventKind, JobId, Timestamp};
use evidence_canonical_json::Document;
use evidence_store::{NewEntry, Settings, StoredJob};

use crate::cost::Spend;
use crate::data::{Data, Storable, parsed};
use crate::draft::{AuditDetail, AuditDraft, Draft, Drafter, Effect};
use crate::log::Log;
use crate::recorder::Shared;
use crate::tally::Tally;
use crate::{Approval, Audit, Error, LoopStop, ModelTurn, Permission, ToolCall, ToolResult};

const AUDIT_SOURCE: &str = "evidence-recorder";

/// A job that is being recorded. It has every method of its [`JobHandle`].
///
/// Dropped without [`finish`](Self::finish), as in a panic or a cancelled task, it is closed as
/// interrupted and signed.
#[derive(Debug)]
#[must_use = "dropping a job closes it as interrupted"]
pub struct Job(pub(crate) JobHandle);

/// Records into a job from any thread.
#[derive(Clone)]
pub struct JobHandle(pub(crate) Arc<Running>);

/// What became of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    /// It is in the log, with this `seq`.
    Stored(u64),
    /// The job has reached a cap. `job.end` will count the event among those `dropped`.
    OverCap,
    /// Recording is switched off.
    Disabled,
}

/// What a job can take before it reaches a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    /// The events left.
    pub events: u64,
    /// The bytes left. An event that starts within them is stored whole.
    pub bytes: u64,
}

pub(crate) struct Running {
    pub(crate) shared: Arc<Shared>,
    pub(crate) stored: StoredJob,
    pub(crate) started_at: Timestamp,
    pub(crate) workspace: PathBuf,
    /// Redacted, as is the session key.
    pub(crate) agent: String,
    pub(crate) session_key: String,
    /// The model of turns that name none.
    pub(crate) default_model: Spend,
    /// `None` once the job has ended, and while recording is switched off.
    pub(crate) state: Mutex<Option<State>>,
}

pub(crate) struct State {
    pub(crate) log: Log,
    pub(crate) tally: Tally,
    admitted_losses: u64,
    digests_of_calls: HashMap<String, Data>,
}

impl State {
    pub(crate) fn new(log: Log) -> Self {
        Self { log, tally: Tally::default(), admitted_losses: 0, digests_of_calls: HashMap::new() }
    }

    fn room(&self, settings: &Settings) -> Room {
        Room {
            events: settings.max_events.saturating_sub(self.log.progress.count),
            bytes: settings.max_bytes_per_job.saturating_sub(self.log.progress.bytes.size()),
        }
    }

    fn append(
        &mut self,
        settings: &Settings,
        kind: EventKind,
        data: Data,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        let recorded = match self.room(settings) {
            Room { events: 0, .. } => self.drop_event("max_events", kind, is_denial)?,
            Room { bytes: 0, .. } => self.drop_event("max_bytes", kind, is_denial)?,
            _ => self.store_event(kind, data)?,
        };
        if settings.sync_every_event {
            self.log.file.sync()?;
        }
        Ok(recorded)
    }

    /// An event that follows a gap says so, in case the recorder does not live to write `job.end`.
    fn store_event(&mut self, kind: EventKind, data: Data) -> Result<Recorded, Error> {
        let gap = Some(self.tally.lost - self.admitted_losses).filter(|lost| *lost > 0);
        let seq = self
            .log
            .append(kind, data.with_some("lostBefore", gap))
            .inspect_err(|_| self.tally.lost += 1)?;
        self.admitted_losses = self.tally.lost;
        Ok(Recorded::Stored(seq))
    }

    fn drop_event(
        &mut self,
        reason: &'static str,
        kind: EventKind,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        self.tally.count_dropped(kind, is_denial);
        let progress = &self.log.progress;
        if !progress.facts.truncated {
            let data = Data::default().with("reason", reason).with("events", progress.count);
            self.log.append(EventKind::Truncated, data.with("bytes", progress.bytes.size()))?;
        }
        Ok(Recorded::OverCap)
    }
}

impl Job {
    /// A handle for other threads. After the job has ended, it gives [`Error::Ended`].
    pub fn handle(&self) -> JobHandle {
        self.0.clone()
    }
}

impl Deref for Job {
    type Target = JobHandle;

    fn deref(&self) -> &JobHandle {
        &self.0
    }
}

impl JobHandle {
    /// The job's id.
    pub fn id(&self) -> &JobId {
        self.0.stored.id()
    }

    /// What the job can still take, for a host that would sooner start another than reach a cap.
    pub fn room(&self) -> Room {
        let settings = &self.drafter().settings;
        let left = if settings.enabled { 0 } else { u64::MAX };
        self.state()
            .as_ref()
            .map_or(Room { events: left, bytes: left }, |state| state.room(settings))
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

    /// Records what a tool returned.
    pub fn tool_result(&self, result: ToolResult<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| drafter.tool_result(&result))
    }

    /// Records a policy's decision. A denial also goes to the audit log, and so waits for the disk.
    pub fn permission(&self, permission: Permission<'_>) -> Result<Recorded, Error> {
        self.record(|drafter| Ok(drafter.permission(&permission)))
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
        self.if_enabled(|| self.commit_audit(self.drafter().audit(&audit)?))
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
        &self.0.shared.drafter
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, Option<State>> {
        // Only a host's clock can panic under the lock, and it runs before anything changes.
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn with_state<T>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, Error>,
    ) -> Result<T, Error> {
        change(self.state().as_mut().ok_or_else(|| Error::Ended(self.id().clone()))?)
    }

    fn count_lost(&self) {
        self.state().iter_mut().for_each(|state| state.tally.lost += 1);
    }

    pub(crate) fn append(
        &self,
        kind: EventKind,
        data: Data,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        self.with_state(|state| state.append(&self.drafter().settings, kind, data, is_denial))
    }

    pub(crate) fn commit(&self, Draft { kind, data, effect }: Draft) -> Result<Recorded, Error> {
        let settings = &self.drafter().settings;
        match effect {
            Effect::None if kind == EventKind::Permission => {
                self.append(kind, data.with("auditSeq", None::<u64>), false)
            }
            Effect::None => self.append(kind, data, false),
            Effect::Turn(spend) => self.with_state(|state| {
                let default = &self.0.default_model;
                let provider = spend.provider.or_else(|| default.provider.clone());
                let model = spend.model.or_else(|| default.model.clone());
                state.tally.count_turn(Spend { provider, model, ..spend });
                state.append(settings, kind, data.with("index", state.tally.turns), false)
            }),
            Effect::Call(id, digests) => self.with_state(|state| {
                state.tally.tool_calls += 1;
                if !state.log.progress.facts.truncated {
                    state.digests_of_calls.insert(id, digests);
                }
                state.append(settings, kind, data, false)
            }),
            Effect::Approves(id, denial) => {
                let digests = self.with_state(|state| {
                    Ok(id.and_then(|id| state.digests_of_calls.get(&id).cloned()))
                })?;
                // Of two fields with one name the first stands, so null is only the last resort.
                let data = data.and(digests.unwrap_or_default()).with("argsDigest", None::<u64>);
                self.append_then_audit(kind, data, denial)
            }
            Effect::Stops(audit) => self.append_then_audit(kind, data, Some(audit)),
            Effect::Denies(audit) => {
                // The denial is recorded even if the audit log refuses its entry.
                let written = self.write_audit(audit);
                let seq = written.as_ref().ok().map(|(seq, _)| *seq);
                let linked =
                    written.and_then(|(_, link)| self.append(EventKind::Audit, link, false));
                linked.and(self.append(kind, data.with("auditSeq", seq), true))
            }
        }
    }

    fn append_then_audit(
        &self,
        kind: EventKind,
        data: Data,
        audit: Option<AuditDraft>,
    ) -> Result<Recorded, Error> {
        let recorded = self.append(kind, data, kind == EventKind::Approval && audit.is_some());
        audit.map(|audit| self.commit_audit(audit)).transpose().and(recorded)
    }

    pub(crate) fn commit_audit(&self, audit: AuditDraft) -> Result<Recorded, Error> {
        self.append(EventKind::Audit, self.write_audit(audit)?.1, false)
    }

    /// Writes an audit entry, outside the job's lock. Gives its `seq` and the event that links it.
    fn write_audit(
        &self,
        AuditDraft { action, outcome, detail, link }: AuditDraft,
    ) -> Result<(u64, Data), Error> {
        self.with_state(|_| Ok(()))?;
        let detail = match &detail {
            AuditDetail::OfEvent(data) => {
                Document::of(&data.clone().with("jobId", self.id()).into_json())?
            }
            AuditDetail::Given(json) => parsed(json)?,
        };
        let entry = NewEntry {
            identity: Some(&self.0.agent),
            scope: Some(&self.0.session_key),
            source: Some(AUDIT_SOURCE),
            detail: detail.root(),
            ..NewEntry::new(&action, &outcome)
        };
        let written =
            self.0.stored.store().audit().append(&entry).inspect_err(|_| self.count_lost())?;
        Ok((
            written.seq,
            link.with("seq", written.seq).with("hash", written.hash).with("ts", written.ts),
        ))
    }
}

impl fmt::Debug for JobHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobHandle").field(self.id()).finish()
    }
}
