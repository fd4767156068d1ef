//! From raw input to an event that is ready to append: digested, redacted and clipped.
//!
//! This is nearly all the work of recording. It knows nothing of any job, so it needs no lock.

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{
    Decision, Usage, carried_text, flags_error, printable, rest_of_result,
};
use evidence_canonical_json::{Kind, Value, trim};
use evidence_redact::{Clues, RedactedJson, Redactor};
use evidence_store::Settings;

use crate::cost::Spend;
use crate::gap::Missed;
use crate::log::Sent;
use crate::memory::Arguments;
use crate::redacted::{EXCERPT_BYTES, Json, Kept, LABEL_BYTES, Label, document, parsed};
use crate::watches::CallName;
use crate::{
    Approval, ApprovedCall, Audit, Error, JobEnd, JobStart, LoopStop, ModelTurn, Payload,
    Permission, ToolCall, ToolOutcome, ToolResult,
};

use crate::draft::{
    Approved, AuditDetail, AuditDraft, Draft, EndDraft, Profile, Prompt, StartDraft,
};

pub(crate) struct Drafter {
    pub(crate) redactor: Redactor,
    pub(crate) settings: Settings,
}

impl Drafter {
    /// A name or an id.
    pub(crate) fn label(&self, text: &str) -> Label {
        Label::of(&self.redactor.identifier(text, LABEL_BYTES))
    }

    /// A message, such as an error.
    pub(crate) fn prose(&self, text: Option<&str>) -> Option<Label> {
        text.map(|text| Label::of_prose(&self.redactor.text(text, LABEL_BYTES)))
    }

    pub(crate) fn optional(&self, text: Option<&str>) -> Option<Label> {
        text.map(|text| self.label(text))
    }

    fn text(&self, text: &str, max_bytes: usize, clues: &mut Clues) -> Kept {
        let stored = self.redactor.text(text, max_bytes);
        clues.extend(stored.clues().clone());
        Kept::text(text, stored.as_str(), stored.guessable(), stored.clipped())
    }

    pub(crate) fn prompt(&self, text: &str, clues: &mut Clues) -> Kept {
        let (is_stored, max_bytes) = (self.settings.include_prompts, self.settings.max_event_bytes);
        // A secret in a part that is not stored can come again in one that is.
        if !is_stored || text.len() > max_bytes {
            clues.extend(self.redactor.clues_in(text));
        }
        if is_stored { self.text(text, max_bytes, clues) } else { Kept::digest_of(text) }
    }

    fn json(&self, value: Value<'_>) -> RedactedJson {
        self.redactor.json(value, self.settings.max_event_bytes)
    }

    fn free_form(&self, payload: Payload<'_>) -> Result<Json, Error> {
        payload.read(|value| Json::of(&self.json(value)))
    }

    fn args(&self, tool: &str, args: Payload<'_>) -> Result<Arguments, Error> {
        let max_bytes = self.settings.max_event_bytes;
        args.read(|raw| Arguments::new(tool, raw, &self.redactor.arguments(tool, raw, max_bytes)))
    }

    fn result(&self, result: Payload<'_>, clues: &mut Clues) -> Result<Kept, Error> {
        let max_bytes = self.settings.max_event_bytes;
        let text = |source: Value<'_>, raw: &str, clues: &mut Clues| {
            let stored = self.redactor.text(raw, max_bytes);
            *clues = stored.clues().clone();
            clues.read_result(stored.as_str());
            Ok(Kept::text_from(source, raw, stored.as_str(), stored.guessable(), stored.clipped()))
        };
        if let Payload::Text(result) = result {
            return text(Value::null(), result, clues);
        }
        result.read(|value| match carried_text(value) {
            None if matches!(value.kind(), Kind::Array | Kind::Object) => {
                // Masked as a structure, which tells more than its text does, and stored as text.
                let json = self.json(value);
                let stored = parsed(&json)?.root().compact();
                *clues = json.clues().clone();
                clues.read_result(&stored);
                Ok(Kept::json_as_text(value, &stored, json.guessable(), json.clipped()))
            }
            // A long integer keeps its digits.
            None => text(value, value.source(), clues),
            Some(raw) => text(value, &raw, clues),
        })
    }

    /// What a result's text leaves out, and whether the result says that the call failed.
    fn beside_text(
        &self,
        result: Payload<'_>,
        clues: &mut Clues,
    ) -> Result<(Option<Kept>, bool), Error> {
        if let Payload::Text(_) = result {
            return Ok((None, false));
        }
        result.read(|result| {
            let rest =
                rest_of_result(result).map(|rest| self.kept_json(document(&rest)?.root(), clues));
            Ok((rest.transpose()?, flags_error(result)))
        })
    }

    fn kept_json(&self, raw: Value<'_>, clues: &mut Clues) -> Result<Kept, Error> {
        let redacted = self.json(raw);
        clues.extend(redacted.clues().clone());
        Kept::json(raw, &redacted)
    }

    pub(crate) fn start(&self, start: JobStart<'_>) -> StartDraft {
        let main_session = format!("agent:{}:main", start.agent);
        let session_key = self.label(start.session_key.unwrap_or(&main_session));
        let default_model = self.spend(start.provider, start.model, Usage::default());
        let (agent, settings) = (self.label(start.agent), &self.settings);
        let mut clues = Clues::default();
        let caps = build::Caps::default()
            .max_events(settings.max_events)
            .max_event_bytes(settings.max_event_bytes as u64)
            .max_bytes_per_job(settings.max_bytes_per_job);
        let identity = build::JobStart::default()
            .agent(agent.clone())
            .session_key(session_key.clone())
            .kind(self.label(start.kind.unwrap_or("agent")))
            .run_id(self.optional(start.run_id))
            .provider(default_model.provider.clone())
            .model(default_model.model.clone())
            .workspace_dir(self.optional(start.workspace_dir))
            .user(IfSome(self.optional(start.user)))
            .source(self.label(start.source.unwrap_or("library")))
            .git_commit(IfSome(self.optional(start.git_commit)))
            .work_tree(IfSome(self.optional(start.work_tree)))
            .server(IfSome(self.optional(start.server)))
            .policy_digest(self.optional(start.policy_digest))
            .inventory_digest(self.optional(start.inventory_digest))
            .include_prompts(settings.include_prompts)
            .limits(caps);
        let (parent, prompt) = (
            self.optional(start.parent_job_id),
            Prompt::Kept(self.prompt(start.prompt, &mut clues)),
        );
        let workspace = start.workspace_dir.unwrap_or_default().into();
        let profile = Profile { workspace, watcher: None, agent, session_key, default_model };
        let sent = Sent { at: start.at, step: None };
        StartDraft { identity, parent, prompt, job_id: start.job_id, profile, clues, sent }
    }

    pub(crate) fn end(&self, end: JobEnd<'_>) -> EndDraft {
        // The status is one line of the signed text, so it cannot hold a newline.
        let status = self.label(&printable(&self.label(end.status).text));
        let data = build::JobEnd::default()
            .status(status.clone())
            .interrupted(IfSome(end.interrupted.then_some(true)))
            .summary(self.prose(end.summary))
            .error(self.prose(end.error));
        EndDraft { data, status, outputs: end.outputs, sent: Sent { at: end.at, step: None } }
    }

    pub(crate) fn model_turn(&self, turn: &ModelTurn<'_>) -> Draft {
        let mut clues = Clues::default();
        let (text, excerpt) = match self.settings.include_prompts {
            true => (self.prompt(turn.text, &mut clues), Kept::default()),
            false => self.text(turn.text, EXCERPT_BYTES, &mut clues).split(),
        };
        let reasoning = Some(trim(turn.reasoning))
            .filter(|reasoning| self.settings.include_reasoning && !reasoning.is_empty())
            .map(|reasoning| self.text(reasoning, self.settings.max_event_bytes, &mut clues));
        let spend = self.spend(turn.provider, turn.model, turn.usage.unwrap_or_default());
        let data = build::ModelTurn::default()
            .text(text)
            .excerpt(excerpt)
            .reasoning(IfSome(reasoning))
            .prompt(IfSome(turn.prompt.map(|prompt| self.prompt(prompt, &mut clues))))
            .usage(turn.usage)
            .provider(spend.provider.clone())
            .model(spend.model.clone())
            .profile_id(self.optional(turn.profile_id))
            .stop_reason(self.optional(turn.stop_reason))
            .error(self.prose(turn.error));
        Draft::Turn(data, spend, clues)
    }

    fn spend(&self, provider: Option<&str>, model: Option<&str>, usage: Usage) -> Spend {
        Spend { provider: self.optional(provider), model: self.optional(model), usage }
    }

    pub(crate) fn user_turn(&self, text: &str) -> Draft {
        let mut clues = Clues::default();
        let is_word = text.len() <= LABEL_BYTES && !text.trim().contains(char::is_whitespace);
        let word = (is_word && !self.settings.include_prompts).then(|| text.to_owned());
        Draft::User(self.prompt(text, &mut clues), clues, word)
    }

    pub(crate) fn tool_call(&self, call: &ToolCall<'_>) -> Result<Draft, Error> {
        let args = self.args(call.name, call.args)?;
        let data = build::ToolCall::default()
            .tool_call_id(self.label(call.id))
            .name(self.label(call.name))
            .edits(IfSome(self.clipped_edits(call, &args.kept)?))
            .meta(self.free_form(call.meta)?);
        Ok(Draft::Call(data, CallName::new(call.id, call.name), args))
    }

    pub(crate) fn tool_result(&self, result: &ToolResult<'_>) -> Result<Draft, Error> {
        let mut clues = Clues::default();
        let kept = self.result(result.result, &mut clues)?;
        let (rest, flags_error) = self.beside_text(result.result, &mut clues)?;
        let is_known = result.outcome != ToolOutcome::Unknown;
        let data = build::ToolResult::default()
            .tool_call_id(self.label(result.id))
            .name(self.label(result.name))
            .error(self.prose(result.error))
            .result(kept)
            .rest(IfSome(rest))
            .is_error(is_known.then_some(flags_error || result.outcome == ToolOutcome::Failed))
            .outcome(IfSome((!is_known).then_some("unknown")))
            .duration_ms(result.duration_ms);
        result.error.into_iter().for_each(|error| clues.extend(self.redactor.clues_in(error)));
        Ok(Draft::Result(data.into(), CallName::new(result.id, result.name), clues))
    }

    /// `word` is the host's own for the decision. One that is not known is stored as it is.
    pub(crate) fn permission(&self, permission: &Permission<'_>, word: &str) -> Draft {
        let decision = Decision::named(word);
        let data = build::Permission::default()
            .tool(self.label(permission.tool))
            .class(self.optional(permission.class))
            .target(self.prose(permission.target))
            .rule(self.optional(permission.rule))
            .reason(self.prose(permission.reason));
        let denial = (decision == Some(Decision::Deny))
            .then(|| AuditDraft::of_event("agent.permission_denied", "denied", data.json()));
        let name = decision.map_or(word, |decision| decision.name());
        let data =
            data.decision(self.label(name)).word(IfSome((name != word).then(|| self.label(word))));
        Draft::Permission(data, denial)
    }

    pub(crate) fn approval(&self, approval: &Approval<'_>) -> Result<Draft, Error> {
        let mut data = build::Approval::default()
            .tool(self.label(approval.tool))
            .decision(self.label(approval.decision))
            .rule_id(self.optional(approval.rule_id))
            .approval_id(self.optional(approval.approval_id))
            .approver(self.optional(approval.approver));
        let denial = (Decision::named(approval.decision) == Some(Decision::Deny))
            .then(|| AuditDraft::of_event("agent.approval_denied", "denied", data.json()));
        let mut clues = Clues::default();
        if !matches!(approval.answer, Payload::None) {
            let question =
                if let ApprovedCall::Args(args) = approval.call { args } else { Payload::None };
            let mut keep = |question: Value<'_>, answer: Value<'_>| {
                let redacted =
                    self.redactor.answer(question, answer, self.settings.max_event_bytes);
                clues = redacted.clues().clone();
                Kept::json(answer, &redacted)
            };
            data = data.answer(
                question.read(|question| approval.answer.read(|answer| keep(question, answer)))?,
            );
        }
        let approved = match approval.call {
            ApprovedCall::Args(args) => Approved::Args(self.args(approval.tool, args)?.into()),
            ApprovedCall::Id(id) => {
                data = data.tool_call_id(self.label(id));
                Approved::Id(id.to_owned())
            }
            ApprovedCall::Unknown => Approved::Unknown,
        };
        Ok(Draft::Approval(data, approved, denial, clues))
    }

    pub(crate) fn loop_stop(&self, stop: &LoopStop<'_>) -> Result<Draft, Error> {
        let data = build::LoopGuard::default()
            .reason(self.prose(stop.reason))
            .summary(self.prose(stop.summary))
            .steps(stop.steps);
        let audit = AuditDraft::of_event("agent.loop_stopped", "ok", data.json());
        Ok(Draft::LoopStop(data.limits(self.free_form(stop.limits)?), audit))
    }

    pub(crate) fn missed(&self, count: Option<u64>, reason: &str) -> Missed {
        Missed::new(count, self.prose(Some(reason)))
    }

    pub(crate) fn gap(&self, count: Option<u64>, reason: &str) -> Draft {
        Draft::Gap(self.missed(count, reason))
    }

    pub(crate) fn audit(&self, audit: &Audit<'_>) -> Result<Draft, Error> {
        Ok(Draft::Audit(AuditDraft {
            action: self.label(audit.action),
            outcome: self.label(audit.outcome),
            detail: AuditDetail::Given(audit.detail.read(|detail| Ok(self.json(detail)))?),
        }))
    }
}
