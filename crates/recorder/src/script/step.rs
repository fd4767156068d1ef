//! From one line of a script to a step that is ready to be taken.

use std::path::PathBuf;

use evidence_bundle_format::{Decision, EventKind, Timestamp, Usage};
use evidence_canonical_json::{Kind, Parser, Value};

use super::BadLine;
use super::fields::Fields;
use crate::draft::{Draft, Drafter, EndDraft, StartDraft};
use crate::{
    Approval, ApprovedCall, Audit, JobEnd, JobStart, LoopStop, ModelTurn, Permission, ToolCall,
    ToolOutcome, ToolResult,
};

/// Scripts that were joined with `cat` have one at the start of each.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Line {
    pub(super) step: Result<Step, BadLine>,
    pub(super) at: Option<Timestamp>,
    pub(super) mistyped: Option<BadLine>,
    pub(super) unknown_fields: Vec<String>,
}

pub(super) enum Step {
    Blank,
    Start(Result<Box<StartDraft>, BadLine>),
    Event(Draft),

    Snapshot(String, Vec<PathBuf>),
    End(EndDraft),
}

impl Line {
    /// `line` is `None` if it was too long to keep.
    pub(super) fn read(drafter: &Drafter, parser: &mut Parser, line: Option<&[u8]>) -> Self {
        let (mut at, mut mistyped, mut unknown_fields) = (None, None, Vec::new());
        let step = line.ok_or(BadLine::TooLong).and_then(|line| {
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
            if line.trim_ascii().is_empty() {
                return Ok(Step::Blank);
            }
            let mut fields = match parser.parse_bytes(line).map_err(BadLine::Json) {
                Err(problem) if looks_like_start(line) => return Ok(Step::Start(Err(problem))),
                parsed => Fields::of(parsed?),
            };
            at = fields.optional_as("at", "a time such as 2027-01-02T03:04:05Z", |time| {
                time.as_str()?.parse().ok().filter(|time: &Timestamp| time.millis() > 0)
            });
            let mut reader = StepReader { drafter, fields, nested: None, at };
            let step = reader.step()?;
            if matches!(step, Step::Start(Err(_))) {
                return Ok(step);
            }
            let unasked = reader.nested.iter().chain([&reader.fields]).flat_map(Fields::unasked);
            unknown_fields.extend(unasked.map(|name| drafter.label(&name).text));
            mistyped = reader.fields.mistyped.or(reader.nested.and_then(|usage| usage.mistyped));
            Ok(step)
        });
        Self { step, at, mistyped, unknown_fields }
    }
}

/// Whether the first `type` in a line that is not JSON says `job.start`.
fn looks_like_start(line: &[u8]) -> bool {
    const KEY: &[u8] = b"\"type\"";
    let value = memchr::memmem::find(line, KEY)
        .and_then(|at| line[at + KEY.len()..].trim_ascii_start().strip_prefix(b":"));
    value.is_some_and(|value| value.trim_ascii_start().starts_with(b"\"job.start\""))
}

fn as_path(value: Value<'_>) -> Option<PathBuf> {
    Some(value.as_str()?.into_owned().into())
}

struct StepReader<'a> {
    drafter: &'a Drafter,
    fields: Fields<'a>,
    /// The fields of `usage`.
    nested: Option<Fields<'a>>,
    at: Option<Timestamp>,
}

impl<'a> StepReader<'a> {
    fn step(&mut self) -> Result<Step, BadLine> {
        let type_name = self.fields.text("type")?;
        Ok(match EventKind::named(&type_name) {
            EventKind::JobStart => Step::Start(self.start()),
            EventKind::ModelTurn => Step::Event(self.model_turn()),
            EventKind::UserTurn => Step::Event(self.drafter.user_turn(&self.fields.text("text")?)),
            EventKind::ToolCall => Step::Event(self.tool_call()?),
            EventKind::ToolResult => Step::Event(self.tool_result()?),
            EventKind::Snapshot => self.snapshot()?,
            EventKind::Permission => Step::Event(self.permission()?),
            EventKind::Approval => Step::Event(self.approval()?),
            EventKind::LoopGuard => Step::Event(self.loop_stop()?),
            EventKind::Audit => Step::Event(self.audit()?),
            EventKind::Gap => {
                let count = self.fields.count("count");
                Step::Event(self.drafter.gap(count, &self.fields.text("reason")?))
            }
            EventKind::JobEnd => Step::End(self.end()?),
            _ => {
                return Err(BadLine::UnknownType(self.drafter.label(&type_name).text));
            }
        })
    }

    fn start(&mut self) -> Result<Box<StartDraft>, BadLine> {
        let [job_id, session_key, kind, prompt] =
            self.fields.texts(["jobId", "sessionKey", "kind", "prompt"]);
        let [provider, model, run_id] = self.fields.texts(["provider", "model", "runId"]);
        let [workspace, parent, user] = self.fields.texts(["workspaceDir", "parentJobId", "user"]);
        let [policy, inventory] = self.fields.texts(["policyDigest", "inventoryDigest"]);
        Ok(Box::new(self.drafter.start(JobStart {
            agent: &self.fields.text("agent")?,
            job_id: job_id.map(|id| id.parse()).transpose()?,
            session_key: session_key.as_deref(),
            kind: kind.as_deref(),
            prompt: &prompt.unwrap_or_default(),
            provider: provider.as_deref(),
            model: model.as_deref(),
            run_id: run_id.as_deref(),
            workspace_dir: workspace.as_deref(),
            parent_job_id: parent.as_deref(),
            policy_digest: policy.as_deref(),
            inventory_digest: inventory.as_deref(),
            user: user.as_deref(),
            source: Some("script"),
            at: self.at,
        })))
    }

    fn end(&mut self) -> Result<EndDraft, BadLine> {
        let [summary, error] = self.fields.texts(["summary", "error"]);
        let outputs =
            self.fields.optional_as("outputs", "an object of names and paths", |outputs| {
                let named =
                    |(name, path): (Value<'_>, _)| Some((name.as_str()?.into(), as_path(path)?));
                (outputs.kind() == Kind::Object).then(|| outputs.members().map(named).collect())?
            });
        Ok(self.drafter.end(JobEnd {
            status: &self.fields.text("status")?,
            summary: summary.as_deref(),
            error: error.as_deref(),
            outputs: outputs.unwrap_or_default(),
            at: self.at,
        }))
    }

    fn model_turn(&mut self) -> Draft {
        let texts = self.fields.texts([
            "text",
            "reasoning",
            "provider",
            "model",
            "profileId",
            "stopReason",
            "error",
        ]);
        let [text, reasoning, provider, model, profile_id, stop_reason, error] =
            texts.each_ref().map(Option::as_deref);
        let object = |usage: Value<'a>| (usage.kind() == Kind::Object).then(|| Fields::of(usage));
        self.nested = self.fields.optional_as("usage", "an object", object);
        let usage = self.nested.as_mut().map(|usage| Usage::from_fn(|name| usage.count(name)));
        let (text, reasoning) = (text.unwrap_or_default(), reasoning.unwrap_or_default());
        self.drafter.model_turn(&ModelTurn {
            text,
            reasoning,
            provider,
            model,
            profile_id,
            usage,
            stop_reason,
            error,
        })
    }

    fn tool_call(&mut self) -> Result<Draft, BadLine> {
        let (id, name) = (self.fields.text("toolCallId")?, self.fields.text("name")?);
        let (args, meta) = (self.fields.any("args").into(), self.fields.any("meta").into());
        Ok(self.drafter.tool_call(&ToolCall { id: &id, name: &name, args, meta })?)
    }

    fn tool_result(&mut self) -> Result<Draft, BadLine> {
        let (id, name) = (self.fields.text("toolCallId")?, self.fields.text("name")?);
        let [error] = self.fields.texts(["error"]);
        let failed = self
            .fields
            .optional_as("isError", "true or false", Value::as_bool)
            .unwrap_or(error.is_some());
        Ok(self.drafter.tool_result(&ToolResult {
            outcome: if failed { ToolOutcome::Failed } else { ToolOutcome::Ok },
            error: error.as_deref(),
            duration_ms: self.fields.optional("durationMs"),
            ..ToolResult::new(&id, &name, self.fields.any("result"))
        })?)
    }

    fn snapshot(&mut self) -> Result<Step, BadLine> {
        let paths = self.fields.required_as("paths", "a list of strings", |paths| {
            (paths.kind() == Kind::Array).then(|| paths.items().map(as_path).collect())?
        })?;
        Ok(Step::Snapshot(self.fields.text("tool")?.into_owned(), paths))
    }

    fn permission(&mut self) -> Result<Draft, BadLine> {
        let decision = self.fields.required_as("decision", "\"allow\" or \"deny\"", |value| {
            Decision::named(&value.as_str()?)
        })?;
        let (tool, texts) =
            (self.fields.text("tool")?, self.fields.texts(["class", "target", "rule", "reason"]));
        let [class, target, rule, reason] = texts.each_ref().map(Option::as_deref);
        Ok(self.drafter.permission(&Permission {
            tool: &tool,
            decision,
            class,
            target,
            rule,
            reason,
        }))
    }

    fn approval(&mut self) -> Result<Draft, BadLine> {
        let (tool, decision) = (self.fields.text("tool")?, self.fields.text("decision")?);
        let texts = self.fields.texts(["toolCallId", "ruleId", "approvalId", "approver"]);
        let [id, rule_id, approval_id, approver] = texts.each_ref().map(Option::as_deref);
        let call = match self.fields.any("args") {
            args if args.is_null() => id.map_or(ApprovedCall::Unknown, ApprovedCall::Id),
            args => ApprovedCall::Args(args.into()),
        };
        Ok(self.drafter.approval(&Approval {
            tool: &tool,
            decision: &decision,
            call,
            rule_id,
            approval_id,
            approver,
        })?)
    }

    fn loop_stop(&mut self) -> Result<Draft, BadLine> {
        let [reason, summary] = self.fields.texts(["reason", "summary"]);
        Ok(self.drafter.loop_stop(&LoopStop {
            reason: reason.as_deref(),
            summary: summary.as_deref(),
            steps: self.fields.count("steps"),
            limits: self.fields.any("limits").into(),
        })?)
    }

    fn audit(&mut self) -> Result<Draft, BadLine> {
        let (action, outcome) = (self.fields.text("action")?, self.fields.text("outcome")?);
        Ok(self.drafter.audit(&Audit {
            action: &action,
            outcome: &outcome,
            detail: self.fields.any("detail").into(),
        })?)
    }
}
