//! The fields of each type of step.

use std::borrow::Cow;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_bundle_format::{Decision, EventKind, JobId, Usage};
use evidence_canonical_json::{Document, Kind, Value};

use super::BadLine;
use super::fields::{Fields, Text};

use crate::draft::{Draft, EndDraft, Prompt, StartDraft};
use crate::drafter::Drafter;
use crate::files::Timing;
use crate::intake::{Snapshot, Step};
use crate::{
    Approval, ApprovedCall, Audit, Contents, FileChange, JobEnd, JobStart, LoopStop, ModelTurn,
    Payload, Permission, Sender, ToolCall, ToolOutcome, ToolResult,
};

/// A field's name or a decision that the recorder does not know. It has been redacted.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Remark {
    Field(String),
    Decision(String),
}

/// Reads one sender's lines.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) drafter: &'a Drafter,
    pub(super) sender: &'a Sender,
    pub(super) reads_files: bool,
}

fn as_path(value: Value<'_>) -> Option<PathBuf> {
    Some(value.as_str()?.into_owned().into())
}

pub(super) struct StepReader<'a> {
    drafter: &'a Drafter,
    sender: &'a Sender,
    reads_files: bool,
    pub(super) fields: Fields<'a>,
    /// The fields of a model turn's `usage`.
    usage: Option<Fields<'a>>,
    remarks: Vec<Remark>,
}

impl<'a> StepReader<'a> {
    pub(super) fn new(
        Reader { drafter, sender, reads_files }: Reader<'a>,
        fields: Fields<'a>,
    ) -> Self {
        Self { drafter, sender, reads_files, fields, usage: None, remarks: Vec::new() }
    }

    /// The first optional field of a wrong type, and the words that are not known.
    pub(super) fn flaws(mut self) -> (Option<BadLine>, Vec<Remark>) {
        let unasked = self.usage.iter().chain([&self.fields]).flat_map(Fields::unasked);
        self.remarks.extend(unasked.map(|name| Remark::Field(self.drafter.label(&name).text)));
        (self.fields.mistyped.or(self.usage.and_then(|usage| usage.mistyped)), self.remarks)
    }

    pub(super) fn step(&mut self, type_name: &str) -> Result<Step, BadLine> {
        let kind = EventKind::named(type_name);
        if let Some(data) = self.staged()? {
            return Ok(Step::Event(Draft::Staged(kind, data)));
        }
        Ok(match kind {
            EventKind::Snapshot if !self.reads_files => return Err(BadLine::NoFiles),
            EventKind::ModelTurn => Step::Event(self.model_turn()),
            EventKind::UserTurn => Step::Event(self.drafter.user_turn(&self.fields.text("text")?)),
            EventKind::ToolCall => Step::Event(self.tool_call()?),
            EventKind::ToolResult => Step::Event(self.tool_result()?),
            EventKind::Snapshot => self.snapshot()?,
            EventKind::FileChange => Step::Event(self.file_change()?),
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
                return Err(BadLine::UnknownType(self.drafter.label(type_name).text));
            }
        })
    }

    fn staged(&mut self) -> Result<Option<Document<'static>>, BadLine> {
        let staged =
            self.sender.stages.then(|| self.fields.any("staged")).filter(|it| !it.is_null());
        staged
            .map(|data| Document::parse(data.source().to_owned()).map_err(BadLine::Json))
            .transpose()
    }

    pub(super) fn start(&mut self, job_id: Option<JobId>) -> Result<Box<StartDraft>, BadLine> {
        let [session_key, kind, prompt] = self.fields.texts(["sessionKey", "kind", "prompt"]);
        let [provider, model, run_id] = self.fields.texts(["provider", "model", "runId"]);
        let [workspace, parent, user] = self.fields.texts(["workspaceDir", "parentJobId", "user"]);
        let [policy, inventory] = self.fields.texts(["policyDigest", "inventoryDigest"]);
        let [source, git_commit, work_tree] =
            self.fields.texts(["source", "gitCommit", "workTree"]);
        let mut start = self.drafter.start(JobStart {
            agent: &self.fields.text("agent")?,
            job_id,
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
            source: source.as_deref().or(Some(self.sender.source)),
            git_commit: git_commit.as_deref(),
            work_tree: work_tree.as_deref(),
            ..JobStart::default()
        });
        start.prompt = self.staged()?.map_or(start.prompt, Prompt::Staged);
        Ok(start.into())
    }

    fn end(&mut self) -> Result<EndDraft, BadLine> {
        let [summary, error] = self.fields.texts(["summary", "error"]);
        let expected = if self.reads_files {
            "an object of names and paths"
        } else {
            "empty, as a server reads no files for a sender"
        };
        let outputs = self.fields.optional_as("outputs", expected, |outputs| {
            let named = |(name, path): (Value<'_>, _)| {
                Some((name.as_str()?.into(), as_path(path).filter(|_| self.reads_files)?))
            };
            (outputs.kind() == Kind::Object).then(|| outputs.members().map(named).collect())?
        });
        Ok(self.drafter.end(JobEnd {
            status: &self.fields.text("status")?,
            summary: summary.as_deref(),
            error: error.as_deref(),
            outputs: outputs.unwrap_or_default(),
            interrupted: self.fields.flag("interrupted").unwrap_or(false),
            at: None,
        }))
    }

    fn model_turn(&mut self) -> Draft {
        let texts = self.fields.texts([
            "text",
            "reasoning",
            "prompt",
            "provider",
            "model",
            "profileId",
            "stopReason",
            "error",
        ]);
        let [text, reasoning, prompt, provider, model, profile_id, stop_reason, error] =
            texts.each_ref().map(Option::as_deref);
        let object = |usage: Value<'a>| (usage.kind() == Kind::Object).then(|| Fields::of(usage));
        self.usage = self.fields.optional_as("usage", "an object", object);
        let usage = self.usage.as_mut().map(|usage| Usage::from_fn(|name| usage.count(name)));
        let (text, reasoning) = (text.unwrap_or_default(), reasoning.unwrap_or_default());
        self.drafter.model_turn(&ModelTurn {
            text,
            reasoning,
            prompt,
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
        let failed = self.fields.flag("isError").unwrap_or(error.is_some());
        let unknown = self.fields.optional_as("outcome", "\"unknown\"", |it| {
            it.is_str("unknown").then_some(ToolOutcome::Unknown)
        });
        Ok(self.drafter.tool_result(&ToolResult {
            outcome: unknown.unwrap_or(if failed { ToolOutcome::Failed } else { ToolOutcome::Ok }),
            error: error.as_deref(),
            duration_ms: self.fields.optional("durationMs"),
            ..ToolResult::new(&id, &name, self.fields.any("result"))
        })?)
    }

    fn snapshot(&mut self) -> Result<Step, BadLine> {
        let paths = self.fields.required_as("paths", "a list of strings", |paths| {
            (paths.kind() == Kind::Array).then(|| paths.items().map(as_path).collect())?
        })?;
        let tool = self.fields.text("tool")?.into_owned();
        let call = self.fields.optional::<Text<'_>>("toolCallId").map(Cow::into_owned);
        Ok(Step::Snapshot(Snapshot { tool, call, paths, timing: Timing::Late }))
    }

    fn file_change(&mut self) -> Result<Draft, BadLine> {
        let (path, [call_id]) = (self.fields.text("path")?, self.fields.texts(["toolCallId"]));
        let names = ["before", "after"];
        let given = names.map(|name| {
            self.fields.optional_as(name, "a string, {base64} or null", |side| {
                match side.as_str() {
                    Some(text) => Some(text.into_owned().into_bytes()),
                    None => {
                        // Tools such as `base64` break their output into lines.
                        let encoded = side.field("base64").as_str()?.replace(['\r', '\n'], "");
                        BASE64_STANDARD.decode(encoded).ok()
                    }
                }
            })
        });
        let [before, after] = [0, 1].map(|side| match &given[side] {
            Some(bytes) => Contents::Bytes(bytes),
            None if self.fields.is_null(names[side]) => Contents::NoFile,
            None => Contents::Unknown,
        });
        Ok(self.drafter.file_change(&FileChange {
            path: &path,
            before,
            after,
            call_id: call_id.as_deref(),
        }))
    }

    fn decision(&mut self) -> Result<Text<'a>, BadLine> {
        let word = self.fields.text("decision")?;
        if Decision::named(&word).is_none() {
            self.remarks.push(Remark::Decision(self.drafter.label(&word).text));
        }
        Ok(word)
    }

    fn permission(&mut self) -> Result<Draft, BadLine> {
        let word = self.decision()?;
        let (tool, texts) =
            (self.fields.text("tool")?, self.fields.texts(["class", "target", "rule", "reason"]));
        let [class, target, rule, reason] = texts.each_ref().map(Option::as_deref);
        // The word overrides the typed decision.
        let permission =
            Permission { class, target, rule, reason, ..Permission::new(&tool, Decision::Deny) };
        Ok(self.drafter.permission(&permission, &word))
    }

    fn approval(&mut self) -> Result<Draft, BadLine> {
        let (tool, decision) = (self.fields.text("tool")?, self.decision()?);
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
            answer: Some(self.fields.any("answer"))
                .filter(|it| !it.is_null())
                .map_or(Payload::None, Into::into),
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
