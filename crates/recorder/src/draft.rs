//! From raw input to an event that is ready to append: digested, redacted and clipped.
//!
//! This is nearly all the work of recording. It knows nothing of any job, so it needs no lock.

use evidence_bundle_format::{EventKind, ResultText, result_text};
use evidence_canonical_json::{Kind, Value, trim, utf16_len};
use evidence_hash_chain::Digest;
use evidence_redact::{Redacted, RedactedJson, Redactor};
use evidence_store::Settings;

use crate::cost::Spend;
use crate::data::{Data, Field, Json, field, parsed};
use crate::{
    Approval, ApprovedCall, Audit, Decision, Error, LoopStop, ModelTurn, Payload, Permission,
    ToolCall, ToolOutcome, ToolResult, Usage,
};

/// The format's bound on an error, summary, target or reason. Names and ids get the same.
const LABEL_BYTES: usize = 1024;
const EXCERPT_BYTES: usize = 512;

pub(crate) struct Draft {
    pub(crate) kind: EventKind,
    pub(crate) data: Data,
    pub(crate) effect: Effect,
}

/// What an event means for its job, besides its line.
pub(crate) enum Effect {
    None,
    Turn(Spend),
    /// The digest fields of the call with this id, which a later approval may ask for.
    Call(String, Data),
    Approves(Option<String>, Option<AuditDraft>),
    Denies(AuditDraft),
    Stops(AuditDraft),
}

pub(crate) struct AuditDraft {
    pub(crate) action: String,
    pub(crate) outcome: String,
    pub(crate) detail: AuditDetail,
    /// The fields of the event that will link the entry.
    pub(crate) link: Data,
}

pub(crate) enum AuditDetail {
    OfEvent(Data),
    Given(RedactedJson),
}

impl AuditDraft {
    fn of_event(action: &'static str, outcome: &'static str, data: &Data) -> Self {
        let link = Data::default().with("action", action).with("outcome", outcome);
        Self {
            action: action.into(),
            outcome: outcome.into(),
            detail: AuditDetail::OfEvent(data.clone()),
            link,
        }
    }
}

pub(crate) struct Drafter {
    pub(crate) redactor: Redactor,
    pub(crate) settings: Settings,
}

impl Drafter {
    pub(crate) fn label<'a>(&self, text: &'a str) -> Redacted<'a> {
        self.redactor.text(text, LABEL_BYTES)
    }

    /// Short texts, each with its `…Clipped` flag only if it was cut.
    pub(crate) fn labels<const N: usize>(&self, labels: [(Field, Option<&str>); N]) -> Data {
        labels.into_iter().fold(Data::default(), |data, (field, text)| {
            let text = text.map(|text| self.label(text));
            let clipped = text.as_ref().is_some_and(Redacted::clipped);
            data.with(field.name, text.as_ref()).with_some(field.clipped, clipped.then_some(true))
        })
    }

    /// A text's digest and length, and with `keep` up to that many bytes of the text itself.
    fn text(&self, field: Field, text: &str, keep: Option<usize>) -> Data {
        let Some(stored) = keep.map(|bytes| self.redactor.text(text, bytes)) else {
            return digest_fields(field, text, None);
        };
        let masked =
            exposes_password(stored.guessable(), stored.clipped()).then(|| stored.as_str());
        digest_fields(field, text, masked)
            .with(field.name, &stored)
            .with(field.clipped, stored.clipped())
    }

    pub(crate) fn prompt(&self, field: Field, text: &str) -> Data {
        self.text(
            field,
            text,
            self.settings.include_prompts.then_some(self.settings.max_event_bytes),
        )
    }

    fn json(&self, value: Value<'_>) -> RedactedJson {
        self.redactor.json(value, self.settings.max_event_bytes)
    }

    fn free_form(&self, field: Field, payload: Payload<'_>) -> Result<Data, Error> {
        let json = payload.read(|value| Ok(self.json(value)))?;
        let data = Data::default().with(field.name, Json::redacted(&json)?);
        Ok(data.with_some(field.clipped, json.clipped().then_some(true)))
    }

    /// The stored arguments, and apart from them the digest fields.
    fn args(&self, args: Payload<'_>) -> Result<(Data, Data), Error> {
        args.read(|raw| {
            let stored = self.json(raw);
            let masked = exposes_password(stored.guessable(), stored.clipped());
            let digest = if masked {
                Digest::of_value(parsed(&stored)?.root())
            } else {
                Digest::of_value(raw)
            };
            Ok((
                Data::default()
                    .with("args", Json::redacted(&stored)?)
                    .with("argsClipped", stored.clipped()),
                Data::default()
                    .with("argsDigest", digest)
                    .with_some("digestMasked", masked.then_some(true)),
            ))
        })
    }

    fn result(&self, result: Payload<'_>) -> Result<Data, Error> {
        let (field, keep) = (field!("result"), Some(self.settings.max_event_bytes));
        if let Payload::Text(text) = result {
            return Ok(self.text(field, text, keep));
        }
        result.read(|value| match result_text(value) {
            ResultText::Json(text) if matches!(value.kind(), Kind::Array | Kind::Object) => {
                // Masked as a structure, which tells more than its text does, and stored as text.
                let stored = self.json(value);
                let stored_text = parsed(&stored)?.root().compact();
                let masked =
                    exposes_password(stored.guessable(), stored.clipped()).then_some(&*stored_text);
                let data =
                    digest_fields(field, &text, masked).with(field.clipped, stored.clipped());
                Ok(data.with(field.name, Json::own(&stored_text)?))
            }
            // A long integer keeps its digits.
            ResultText::Json(_) => Ok(self.text(field, value.source(), keep)),
            ResultText::Text(text) => Ok(self.text(field, &text, keep)),
        })
    }

    pub(crate) fn model_turn(&self, turn: &ModelTurn<'_>) -> Draft {
        let text = if self.settings.include_prompts {
            self.prompt(field!("text"), turn.text)
        } else {
            self.text(field!("excerpt" of "text"), turn.text, Some(EXCERPT_BYTES))
        };
        let mut data = text.with("usage", turn.usage.map(usage_fields)).and(self.labels([
            (field!("provider"), turn.provider),
            (field!("model"), turn.model),
            (field!("profileId"), turn.profile_id),
            (field!("stopReason"), turn.stop_reason),
            (field!("error"), turn.error),
        ]));
        let reasoning = trim(turn.reasoning);
        if self.settings.include_reasoning && !reasoning.is_empty() {
            data = data.and(self.text(
                field!("reasoning"),
                reasoning,
                Some(self.settings.max_event_bytes),
            ));
        }
        let spend = self.spend(turn.provider, turn.model, turn.usage.unwrap_or_default());
        Draft { kind: EventKind::ModelTurn, data, effect: Effect::Turn(spend) }
    }

    pub(crate) fn spend(&self, provider: Option<&str>, model: Option<&str>, usage: Usage) -> Spend {
        let [provider, model] =
            [provider, model].map(|name| Some(self.label(name?).as_str().to_owned()));
        Spend {
            provider,
            model,
            input: usage.input.unwrap_or(0),
            output: usage.output.unwrap_or(0),
        }
    }

    pub(crate) fn user_turn(&self, text: &str) -> Draft {
        Draft {
            kind: EventKind::UserTurn,
            data: self.prompt(field!("text"), text),
            effect: Effect::None,
        }
    }

    pub(crate) fn tool_call(&self, call: &ToolCall<'_>) -> Result<Draft, Error> {
        let (args, digest) = self.args(call.args)?;
        let data =
            self.labels([(field!("toolCallId"), Some(call.id)), (field!("name"), Some(call.name))]);
        let data =
            data.and(args).and(digest.clone()).and(self.free_form(field!("meta"), call.meta)?);
        Ok(Draft {
            kind: EventKind::ToolCall,
            data,
            effect: Effect::Call(call.id.to_owned(), digest),
        })
    }

    pub(crate) fn tool_result(&self, result: &ToolResult<'_>) -> Result<Draft, Error> {
        let labels = self.labels([
            (field!("toolCallId"), Some(result.id)),
            (field!("name"), Some(result.name)),
            (field!("error"), result.error),
        ]);
        let is_known = result.outcome != ToolOutcome::Unknown;
        let data = labels
            .and(self.result(result.result)?)
            .with("isError", is_known.then_some(result.outcome == ToolOutcome::Failed))
            .with_some("outcome", (!is_known).then_some("unknown"))
            .with("durationMs", result.duration_ms);
        Ok(Draft { kind: EventKind::ToolResult, data, effect: Effect::None })
    }

    pub(crate) fn permission(&self, permission: &Permission<'_>) -> Draft {
        let data = self.labels([
            (field!("tool"), Some(permission.tool)),
            (field!("class"), permission.class),
            (field!("target"), permission.target),
            (field!("rule"), permission.rule),
            (field!("reason"), permission.reason),
        ]);
        let effect = match permission.decision {
            Decision::Allow => Effect::None,
            Decision::Deny => {
                Effect::Denies(AuditDraft::of_event("agent.permission_denied", "denied", &data))
            }
        };
        Draft {
            kind: EventKind::Permission,
            data: data.with("decision", permission.decision.name()),
            effect,
        }
    }

    pub(crate) fn approval(&self, approval: &Approval<'_>) -> Result<Draft, Error> {
        let labels = self.labels([
            (field!("tool"), Some(approval.tool)),
            (field!("decision"), Some(approval.decision)),
            (field!("ruleId"), approval.rule_id),
            (field!("approvalId"), approval.approval_id),
            (field!("approver"), approval.approver),
        ]);
        let is_denial = approval.decision == Decision::Deny.name();
        let audit =
            is_denial.then(|| AuditDraft::of_event("agent.approval_denied", "denied", &labels));
        let (call, id) = match approval.call {
            ApprovedCall::Args(args) => (self.args(args)?.1, None),
            ApprovedCall::Id(id) => {
                (self.labels([(field!("toolCallId"), Some(id))]), Some(id.to_owned()))
            }
            ApprovedCall::Unknown => (Data::default(), None),
        };
        Ok(Draft {
            kind: EventKind::Approval,
            data: labels.and(call),
            effect: Effect::Approves(id, audit),
        })
    }

    pub(crate) fn loop_stop(&self, stop: &LoopStop<'_>) -> Result<Draft, Error> {
        let data =
            self.labels([(field!("reason"), stop.reason), (field!("summary"), stop.summary)]);
        let data = data.with("steps", stop.steps);
        let effect = Effect::Stops(AuditDraft::of_event("agent.loop_stopped", "ok", &data));
        let data = data.and(self.free_form(field!("limits"), stop.limits)?);
        Ok(Draft { kind: EventKind::LoopGuard, data, effect })
    }

    pub(crate) fn audit(&self, audit: &Audit<'_>) -> Result<AuditDraft, Error> {
        Ok(AuditDraft {
            action: self.label(audit.action).as_str().to_owned(),
            outcome: self.label(audit.outcome).as_str().to_owned(),
            detail: AuditDetail::Given(audit.detail.read(|detail| Ok(self.json(detail)))?),
            link: self.labels([
                (field!("action"), Some(audit.action)),
                (field!("outcome"), Some(audit.outcome)),
            ]),
        })
    }
}

/// Whether the stored value is the raw one but for a password. The raw digest would then let a
/// reader try passwords offline, so the digest is taken of the masked value.
fn exposes_password(guessable: bool, clipped: bool) -> bool {
    guessable && !clipped
}

fn digest_fields(field: Field, raw: &str, masked: Option<&str>) -> Data {
    // The raw length would give away the password's.
    let text = masked.unwrap_or(raw);
    Data::default()
        .with(field.digest, Digest::of(text))
        .with(field.chars, utf16_len(text))
        .with_some("digestMasked", masked.map(|_| true))
}

fn usage_fields(usage: Usage) -> Data {
    Data::default()
        .with_some("input", usage.input)
        .with_some("output", usage.output)
        .with_some("cacheRead", usage.cache_read)
        .with_some("cacheWrite", usage.cache_write)
        .with_some("total", usage.total)
}
