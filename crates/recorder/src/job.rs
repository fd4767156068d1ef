//! A running job, as its host sees it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use evidence_bundle_format::audit::is_plain_field;
use evidence_bundle_format::schema::{EventData, IfSome, build};
use evidence_bundle_format::{EventKind, JobId, Timestamp, lock};
use evidence_canonical_json::Document;
use evidence_store::{NewEntry, StoredJob};

use crate::draft::{Approved, ArgsDigest, AuditDetail, AuditDraft, Draft, Profile};
use crate::drafter::Drafter;
use crate::log::Sent;
use crate::redacted::{document, parsed};
use crate::shared::Shared;
use crate::state::State;
use crate::{
    Approval, Audit, Error, FileChange, LoopStop, ModelTurn, Permission, Recorded, Room, ToolCall,
    ToolResult,
};

const AUDIT_SOURCE: &str = "evidence-recorder";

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

    fn count_lost(&self) {
        self.state().iter_mut().for_each(|state| state.tally.gaps.lost_events += 1);
    }

    pub(crate) fn append(&self, data: EventData, is_denial: bool) -> Result<Recorded, Error> {
        self.with_state(|state| state.append(data, is_denial))
    }

    pub(crate) fn commit(&self, draft: Draft) -> Result<Recorded, Error> {
        match draft {
            Draft::User(text, clues, word) => self.with_state(|state| {
                let text = state.memory.message(text, &clues, word.as_deref());
                state.append(build::UserTurn::default().text(text).into(), false)
            }),
            Draft::Result(mut data, call, clues) => {
                let (recorded, due) = self.with_state(|state| {
                    state.memory.result(&call.id, &clues, &mut data);
                    Ok((state.append(data, false), state.watches.call_ended(&call)))
                })?;
                // The result stands even if the files cannot be recorded, and the job admits that.
                self.running.shared.report(self.look_again(due));
                recorded
            }
            Draft::Turn(data, spend, clues) => self.with_state(|state| {
                state.memory.seen.learn(&clues);
                state.tally.count_turn(spend, &self.running.profile.default_model);
                state.append(data.index(state.tally.turns).into(), false)
            }),
            Draft::Call(data, call, args) => self.with_state(|state| {
                let args = state.memory.call(&call.id, args)?;
                let digest = ArgsDigest::from(&args.kept);
                let data = data.args(args.kept).obscured(IfSome(args.obscured));
                state.tally.tool_calls += 1;
                if !state.is_full() {
                    state.digests_of_calls.insert(call.id.clone(), digest);
                    state.watches.call_began(call);
                }
                state.append(data.into(), false)
            }),
            Draft::Permission(data, None) => self.append(data.audit_seq(None::<u64>).into(), false),
            Draft::Permission(data, Some(denial)) => {
                // The denial is recorded even if the audit log refuses its entry.
                let written = self.write_audit(denial);
                let seq = written.as_ref().ok().and_then(|(seq, _)| *seq);
                // The step counts as stored only once the denial itself is.
                let unnamed = self.sent(Sent { step: None, ..self.sent });
                let linked = written.and_then(|(_, link)| unnamed.append(link, false));
                linked.and(self.append(data.audit_seq(seq).into(), true))
            }
            Draft::Approval(data, approved, denial, clues) => {
                self.state().iter_mut().for_each(|state| state.memory.seen.learn(&clues));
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
            Draft::Staged(kind, data) => self.with_state(|state| {
                state.tally.recall(kind.body(data.root()), &self.running.profile.default_model);
                let newer: EventData = match kind {
                    EventKind::ModelTurn => {
                        build::ModelTurn::default().index(state.tally.turns).into()
                    }
                    EventKind::ToolCall => build::ToolCall::default().into(),
                    _ => build::ToolResult::default().into(),
                };
                state.append(EventData::restored(newer, data.root()), false)
            }),
            Draft::Change(change) => self.commit_change(*change),
            Draft::Gap(missed) => self.with_state(|state| state.admit(missed)),
            Draft::Audit(audit) => self.append(self.write_audit(audit)?.1, false),
        }
    }

    /// Writes an audit entry, outside the job's lock. Gives its `seq` and the event that links it.
    fn write_audit(&self, audit: AuditDraft) -> Result<(Option<u64>, EventData), Error> {
        let detail = match &audit.detail {
            AuditDetail::OfEvent(data) => {
                let (data, id) = (document(data.as_str())?, Document::of(self.id())?);
                let fields =
                    data.root().members().filter_map(|(name, value)| Some((name.as_str()?, value)));
                let mut fields = BTreeMap::from_iter(
                    fields.filter(|(name, value)| !value.is_null() && is_plain_field(name, *value)),
                );
                fields.insert("jobId".into(), id.root());
                Document::of(&fields)?
            }
            AuditDetail::Given(json) => parsed(json)?,
        };
        let detail = self.with_state(|state| state.memory.detail(detail))?;
        let entry = NewEntry {
            identity: Some(&self.running.profile.agent.text),
            scope: Some(&self.running.profile.session_key.text),
            source: Some(AUDIT_SOURCE),
            detail: detail.root(),
            ..NewEntry::new(&audit.action.text, &audit.outcome.text)
        };
        let written = self.running.stored.store().audit().append_or_defer(&entry);
        let link = build::Audit::default().action(audit.action).outcome(audit.outcome);
        // An entry that had to be put off has no number yet.
        Ok(match written.inspect_err(|_| self.count_lost())? {
            Some(it) => (Some(it.seq), link.seq(it.seq).hash(it.hash).ts(it.ts).into()),
            None => (None, link.into()),
        })
    }
}
