//! Turns a draft into events of its job's log, and into an audit entry if it needs one.

use std::collections::BTreeMap;

use evidence_bundle_format::EventKind;
use evidence_bundle_format::audit::is_plain_field;
use evidence_bundle_format::schema::{EventData, IfSome, build};
use evidence_canonical_json::Document;
use evidence_store::NewEntry;

use crate::draft::{Approved, ArgsDigest, AuditDetail, AuditDraft, Draft};
use crate::log::Sent;
use crate::redacted::{document, parsed};
use crate::{Error, JobHandle, Recorded};

const AUDIT_SOURCE: &str = "evidence-recorder";

impl JobHandle {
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
                // If the files cannot be recorded, the result is still kept, and the job admits the
                // loss.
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
