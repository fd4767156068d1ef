//! A running job: the order of its events, and its caps.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evidence_bundle_format::schema::{EventData, IfSome, build};
use evidence_bundle_format::{EventKind, JobId, Timestamp};
use evidence_canonical_json::Document;
use evidence_store::{NewEntry, Settings, StoredJob};

use crate::cost::Spend;
use crate::draft::{Approved, ArgsDigest, AuditDetail, AuditDraft, Draft, Drafter};
use crate::gap::Missed;
use crate::log::{LogWriter, happened};
use crate::memory::Memory;
use crate::redacted::{Label, parsed};
use crate::shared::Shared;
use crate::tally::Tally;
use crate::{Approval, Audit, Error, LoopStop, ModelTurn, Permission, ToolCall, ToolResult};

const AUDIT_SOURCE: &str = "evidence-recorder";
/// While the disk is full, this many gaps keep their reasons. Further ones are only added up.
const MAX_WAITING_GAPS: usize = 64;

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
pub struct JobHandle(pub(crate) Arc<Running>, pub(crate) Option<Timestamp>);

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
    pub(crate) agent: Label,
    pub(crate) session_key: Label,
    /// The model of turns that name none.
    pub(crate) default_model: Spend,
    /// `None` once the job has ended, and while recording is switched off.
    pub(crate) state: Mutex<Option<State>>,
}

pub(crate) struct State {
    pub(crate) log: LogWriter,
    pub(crate) tally: Tally,
    pub(crate) memory: Memory,
    /// When the source says that the step at hand happened.
    at: Option<Timestamp>,
    admitted_losses: u64,
    /// The gaps whose events could not be written yet, each with its `at`.
    waiting_gaps: VecDeque<(Missed, Option<Timestamp>)>,
    digests_of_calls: HashMap<String, ArgsDigest>,
}

impl State {
    pub(crate) fn new(log: LogWriter, memory: Memory) -> Self {
        Self {
            log,
            memory,
            tally: Tally::default(),
            at: None,
            admitted_losses: 0,
            waiting_gaps: VecDeque::new(),
            digests_of_calls: HashMap::new(),
        }
    }

    fn room(&self, settings: &Settings) -> Room {
        Room {
            events: settings.max_events.saturating_sub(self.log.progress.facts.count),
            bytes: settings.max_bytes_per_job.saturating_sub(self.log.progress.bytes.size()),
        }
    }

    fn append(
        &mut self,
        settings: &Settings,
        data: EventData,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        // A gap that still cannot be written waits on, and must not cost this event.
        let _ = self.write_waiting_gaps(settings);
        let written = self.write(settings, data, self.at, is_denial);
        let recorded = written.inspect_err(|_| self.tally.gaps.lost_events += 1)?;
        self.sync(settings).map(|()| recorded)
    }

    fn admit(&mut self, settings: &Settings, missed: Missed) -> Result<Recorded, Error> {
        self.tally.gaps.admit(missed.count);
        if self.waiting_gaps.len() == MAX_WAITING_GAPS {
            self.waiting_gaps.pop_back();
        }
        self.waiting_gaps.push_back((missed, self.at));
        let recorded = self.write_waiting_gaps(settings)?;
        self.sync(settings).map(|()| recorded)
    }

    /// Tells what became of the last.
    pub(crate) fn write_waiting_gaps(&mut self, settings: &Settings) -> Result<Recorded, Error> {
        let mut recorded = Recorded::Disabled;
        while let Some((missed, at)) = self.waiting_gaps.front() {
            recorded = self.write(settings, missed.event(), *at, false)?;
            self.waiting_gaps.pop_front();
        }
        Ok(recorded)
    }

    fn sync(&self, settings: &Settings) -> Result<(), Error> {
        if settings.sync_every_event { Ok(self.log.file.sync()?) } else { Ok(()) }
    }

    /// An event that follows a loss says so, in case the recorder does not live to write `job.end`.
    fn write(
        &mut self,
        settings: &Settings,
        mut data: EventData,
        at: Option<Timestamp>,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        match self.room(settings) {
            Room { events: 0, .. } => return self.drop_event("max_events", data.kind(), is_denial),
            Room { bytes: 0, .. } => return self.drop_event("max_bytes", data.kind(), is_denial),
            _ => self.memory.revise(&mut data),
        }
        let lost = self.tally.gaps.lost_events;
        let common = happened(at).lost_before(IfSome::any(lost - self.admitted_losses));
        let seq = self.log.append_with(data, common)?;
        self.admitted_losses = lost;
        Ok(Recorded::Stored(seq))
    }

    fn drop_event(
        &mut self,
        reason: &'static str,
        kind: EventKind,
        is_denial: bool,
    ) -> Result<Recorded, Error> {
        let progress = &self.log.progress;
        if !progress.facts.gaps.is_truncated() {
            let cap = build::Truncated::default().reason(reason).events(progress.facts.count);
            self.log.append(cap.bytes(progress.bytes.size()).into())?;
        }
        self.tally.count_dropped(kind, is_denial);
        Ok(Recorded::OverCap)
    }
}

impl Job {
    /// A handle for other threads. After the job has ended, it gives [`Error::Ended`].
    pub fn handle(&self) -> JobHandle {
        self.0.clone()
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

    /// A handle whose events say that they happened at this time, as in `job.at(time).tool_call(…)`.
    /// Their `ts` stays the recorder's clock.
    #[must_use]
    pub fn at(&self, time: impl Into<Option<Timestamp>>) -> Self {
        Self(Arc::clone(&self.0), time.into())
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
        let mut state = self.state();
        let state = state.as_mut().ok_or_else(|| Error::Ended(self.id().clone()))?;
        state.at = self.1;
        change(state)
    }

    fn count_lost(&self) {
        self.state().iter_mut().for_each(|state| state.tally.gaps.lost_events += 1);
    }

    pub(crate) fn append(&self, data: EventData, is_denial: bool) -> Result<Recorded, Error> {
        self.with_state(|state| state.append(&self.drafter().settings, data, is_denial))
    }

    pub(crate) fn commit(&self, draft: Draft) -> Result<Recorded, Error> {
        let settings = &self.drafter().settings;
        match draft {
            Draft::User(text, clues, word) => self.with_state(|state| {
                let text = state.memory.message(text, &clues, word.as_deref());
                state.append(settings, build::UserTurn::default().text(text).into(), false)
            }),
            Draft::Result(mut data, id, clues) => self.with_state(|state| {
                state.memory.result(&id, &clues, &mut data);
                state.append(settings, data, false)
            }),
            Draft::Turn(data, spend, clues) => self.with_state(|state| {
                state.memory.seen.learn(&clues);
                let default = &self.0.default_model;
                let provider = spend.provider.or_else(|| default.provider.clone());
                let model = spend.model.or_else(|| default.model.clone());
                state.tally.count_turn(Spend { provider, model, ..spend });
                state.append(settings, data.index(state.tally.turns).into(), false)
            }),
            Draft::Call(data, id, args) => self.with_state(|state| {
                let args = state.memory.call(&id, args)?;
                let digest = ArgsDigest::from(&args.kept);
                let data = data.args(args.kept).obscured(IfSome(args.obscured));
                state.tally.tool_calls += 1;
                if !state.log.progress.facts.gaps.is_truncated() {
                    state.digests_of_calls.insert(id, digest);
                }
                state.append(settings, data.into(), false)
            }),
            Draft::Permission(data, None) => self.append(data.audit_seq(None::<u64>).into(), false),
            Draft::Permission(data, Some(denial)) => {
                // The denial is recorded even if the audit log refuses its entry.
                let written = self.write_audit(denial);
                let seq = written.as_ref().ok().map(|(seq, _)| *seq);
                let linked = written.and_then(|(_, link)| self.append(link, false));
                linked.and(self.append(data.audit_seq(seq).into(), true))
            }
            Draft::Approval(data, approved, denial) => {
                let args = self.with_state(|state| match approved {
                    Approved::Args(args) => Ok((&state.memory.approved(*args)?).into()),
                    Approved::Unknown => Ok(ArgsDigest::default()),
                    Approved::Id(id) => {
                        Ok(state.digests_of_calls.get(&id).copied().unwrap_or_default())
                    }
                })?;
                let data = data
                    .args_digest(args.digest)
                    .digest_masked(IfSome(args.is_masked.then_some(true)));
                let recorded = self.append(data.into(), denial.is_some());
                denial.map(|denial| self.commit(Draft::Audit(denial))).transpose().and(recorded)
            }
            Draft::LoopStop(data, audit) => {
                let recorded = self.append(data.into(), false);
                self.commit(Draft::Audit(audit)).and(recorded)
            }
            Draft::Gap(missed) => self.with_state(|state| state.admit(settings, missed)),
            Draft::Audit(audit) => self.append(self.write_audit(audit)?.1, false),
        }
    }

    /// Writes an audit entry, outside the job's lock. Gives its `seq` and the event that links it.
    fn write_audit(&self, audit: AuditDraft) -> Result<(u64, EventData), Error> {
        let detail = match &audit.detail {
            AuditDetail::OfEvent(data) => {
                let mut fields: BTreeMap<&str, serde_json::Value> =
                    serde_json::from_str(data.as_str())?;
                fields.insert("jobId", self.id().as_str().into());
                Document::of(&fields)?
            }
            AuditDetail::Given(json) => parsed(json)?,
        };
        let detail = self.with_state(|state| state.memory.detail(detail))?;
        let entry = NewEntry {
            identity: Some(&self.0.agent.text),
            scope: Some(&self.0.session_key.text),
            source: Some(AUDIT_SOURCE),
            detail: detail.root(),
            ..NewEntry::new(&audit.action.text, &audit.outcome.text)
        };
        let written =
            self.0.stored.store().audit().append(&entry).inspect_err(|_| self.count_lost())?;
        let link = build::Audit::default().action(audit.action).outcome(audit.outcome);
        Ok((written.seq, link.seq(written.seq).hash(written.hash).ts(written.ts).into()))
    }
}
