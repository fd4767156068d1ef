//! What a host tells the recorder. Every value is raw.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evidence_bundle_format::{Decision, JobId, Timestamp, Usage};
use evidence_canonical_json::{Document, Value};

use crate::Error;

/// Arguments, a result or any other free-form value. Make one with `.into()`.
#[derive(Debug, Clone, Copy, Default, derive_more::From)]
pub enum Payload<'a> {
    /// No value, which is recorded as null.
    #[default]
    None,
    /// A text.
    #[from]
    Text(&'a str),
    /// JSON from a [`Document`], which keeps key order, long integers and lone surrogates.
    #[from]
    Parsed(Value<'a>),
    /// JSON from `serde_json`.
    #[from]
    Serde(&'a serde_json::Value),
}

impl<'a> From<&'a String> for Payload<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl Payload<'_> {
    pub(crate) fn read<T>(
        self,
        with: impl FnOnce(Value<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match self {
            Self::None => with(Value::null()),
            Self::Text(text) => with(Document::of(text)?.root()),
            Self::Parsed(value) => with(value),
            Self::Serde(value) => with(Document::of(value)?.root()),
        }
    }
}

/// The start of a job.
#[derive(Debug, Clone, Default)]
pub struct JobStart<'a> {
    /// The agent's name.
    pub agent: &'a str,
    /// The job's id. The default is a random UUID.
    pub job_id: Option<JobId>,
    /// The conversation that it belongs to. The default is `agent:AGENT:main`.
    pub session_key: Option<&'a str>,
    /// What set it off, such as `cron`. The default is `agent`.
    pub kind: Option<&'a str>,
    /// What was asked.
    pub prompt: &'a str,
    /// The model's provider, for turns that name none.
    pub provider: Option<&'a str>,
    /// The model, for turns that name none.
    pub model: Option<&'a str>,
    /// The gateway's own id for the run.
    pub run_id: Option<&'a str>,
    /// The folder in which the job's relative paths start. The default is the working folder.
    pub workspace_dir: Option<&'a str>,
    /// The job that this one continues, or that started it.
    pub parent_job_id: Option<&'a str>,
    /// The digest of the policy in force.
    pub policy_digest: Option<&'a str>,
    /// The digest of the tools on offer.
    pub inventory_digest: Option<&'a str>,
    /// On whose behalf it runs.
    pub user: Option<&'a str>,
    /// How it is recorded, such as `mcp`. The default is `library`.
    pub source: Option<&'a str>,
    /// The git commit that is checked out.
    pub git_commit: Option<&'a str>,
    /// The git work tree in which the host reports every change of a file that git does not ignore.
    pub work_tree: Option<&'a str>,
    /// The tool server whose calls it records.
    pub server: Option<&'a str>,
    /// When the source says that it started.
    pub at: Option<Timestamp>,
}

impl<'a> JobStart<'a> {
    /// A job of this agent, with every default.
    pub fn new(agent: &'a str) -> Self {
        Self { agent, ..Self::default() }
    }
}

/// A reply of the model.
#[derive(Debug, Clone, Copy, Default)]
pub struct ModelTurn<'a> {
    /// What it said.
    pub text: &'a str,
    /// Its reasoning, which is recorded only with `includeReasoning`.
    pub reasoning: &'a str,
    /// What it was asked, if that is not the job's conversation, as when a tool's server asks.
    pub prompt: Option<&'a str>,
    /// Its provider.
    pub provider: Option<&'a str>,
    /// The model.
    pub model: Option<&'a str>,
    /// The name of the credentials used.
    pub profile_id: Option<&'a str>,
    /// Its tokens.
    pub usage: Option<Usage>,
    /// Why it stopped.
    pub stop_reason: Option<&'a str>,
    /// What went wrong.
    pub error: Option<&'a str>,
}

/// A tool is about to run.
#[derive(Debug, Clone, Copy)]
pub struct ToolCall<'a> {
    /// What ties the result to this call.
    pub id: &'a str,
    /// The tool.
    pub name: &'a str,
    /// Its arguments.
    pub args: Payload<'a>,
    /// A short label for people, such as a file's name.
    pub meta: Payload<'a>,
}

impl<'a> ToolCall<'a> {
    /// A call without `meta`.
    pub fn new(id: &'a str, name: &'a str, args: impl Into<Payload<'a>>) -> Self {
        Self { id, name, args: args.into(), meta: Payload::None }
    }
}

/// How a tool's run turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolOutcome {
    /// It worked.
    Ok,
    /// It failed.
    Failed,
    /// It never replied, so it may or may not have done its work.
    Unknown,
}

/// What a tool returned.
#[derive(Debug, Clone, Copy)]
pub struct ToolResult<'a> {
    /// The call's id.
    pub id: &'a str,
    /// The tool.
    pub name: &'a str,
    /// The result. Of JSON with a `text`, or with `text` parts in its `content`, that text is kept
    /// apart from the rest. A flag inside it, such as `isError`, makes the call a failure.
    pub result: Payload<'a>,
    /// How it turned out.
    pub outcome: ToolOutcome,
    /// What went wrong.
    pub error: Option<&'a str>,
    /// How long it took.
    pub duration_ms: Option<f64>,
}

impl<'a> ToolResult<'a> {
    /// The result of a tool that worked.
    pub fn new(id: &'a str, name: &'a str, result: impl Into<Payload<'a>>) -> Self {
        Self {
            id,
            name,
            result: result.into(),
            outcome: ToolOutcome::Ok,
            error: None,
            duration_ms: None,
        }
    }
}

/// One side of a [`FileChange`].
#[derive(Debug, Clone, Copy, Default)]
pub enum Contents<'a> {
    /// The host does not know them.
    #[default]
    Unknown,
    /// There is no such file.
    NoFile,
    /// The whole file.
    Bytes(&'a [u8]),
}

/// A change to a file, as its host saw it.
#[derive(Debug, Clone, Copy, Default)]
pub struct FileChange<'a> {
    /// The file.
    pub path: &'a str,
    /// What it was.
    pub before: Contents<'a>,
    /// What it became.
    pub after: Contents<'a>,
    /// The call that changed it.
    pub call_id: Option<&'a str>,
}

/// A policy's decision on a tool call.
#[derive(Debug, Clone, Copy)]
pub struct Permission<'a> {
    /// The tool.
    pub tool: &'a str,
    /// The decision.
    pub decision: Decision,
    /// The kind of access, such as `write`.
    pub class: Option<&'a str>,
    /// The path, command or host concerned.
    pub target: Option<&'a str>,
    /// The rule that decided.
    pub rule: Option<&'a str>,
    /// Why.
    pub reason: Option<&'a str>,
}

impl<'a> Permission<'a> {
    /// A decision with no further detail.
    pub fn new(tool: &'a str, decision: Decision) -> Self {
        Self { tool, decision, class: None, target: None, rule: None, reason: None }
    }
}

/// Which call an approval is about. Either way it gets that call's `argsDigest`.
#[derive(Debug, Clone, Copy)]
pub enum ApprovedCall<'a> {
    /// The call with these arguments.
    Args(Payload<'a>),
    /// The call already recorded under this id.
    Id(&'a str),
    /// It is not known.
    Unknown,
}

/// A person's decision on a tool call.
#[derive(Debug, Clone, Copy)]
pub struct Approval<'a> {
    /// The tool.
    pub tool: &'a str,
    /// The decision in the gateway's words, such as `allow-once`. See [`Decision::named`].
    pub decision: &'a str,
    /// The call.
    pub call: ApprovedCall<'a>,
    /// The rule that asked for approval.
    pub rule_id: Option<&'a str>,
    /// The gateway's id for the request.
    pub approval_id: Option<&'a str>,
    /// Who decided.
    pub approver: Option<&'a str>,
    /// What the person answered, besides yes or no.
    pub answer: Payload<'a>,
}

impl<'a> Approval<'a> {
    /// A decision with no further detail.
    pub fn new(tool: &'a str, decision: Decision, call: ApprovedCall<'a>) -> Self {
        Self {
            tool,
            decision: decision.name(),
            call,
            rule_id: None,
            approval_id: None,
            approver: None,
            answer: Payload::None,
        }
    }
}

/// The run was stopped for going in circles.
#[derive(Debug, Clone, Copy, Default)]
pub struct LoopStop<'a> {
    /// Which guard stopped it, such as `identical_calls`.
    pub reason: Option<&'a str>,
    /// What happened, for people.
    pub summary: Option<&'a str>,
    /// How many steps it had taken.
    pub steps: Option<u64>,
    /// The guard's limits.
    pub limits: Payload<'a>,
}

/// An entry for the audit log, which the job's log then links.
#[derive(Debug, Clone, Copy)]
pub struct Audit<'a> {
    /// What was done.
    pub action: &'a str,
    /// How it went.
    pub outcome: &'a str,
    /// Anything further.
    pub detail: Payload<'a>,
}

/// The end of a job.
#[derive(Debug, Clone, Default)]
pub struct JobEnd<'a> {
    /// How it ended: `succeeded`, `failed`, `cancelled`, `loop_stopped` or any other word.
    pub status: &'a str,
    /// What was done, for people.
    pub summary: Option<&'a str>,
    /// What went wrong.
    pub error: Option<&'a str>,
    /// The files that it produced, by name. Each is digested now.
    pub outputs: BTreeMap<String, PathBuf>,
    /// Whether the agent was stopped or died, so that its last steps may be missing.
    pub interrupted: bool,
    /// When the source says that it ended.
    pub at: Option<Timestamp>,
}

impl<'a> JobEnd<'a> {
    /// An end with this status and nothing else.
    pub fn new(status: &'a str) -> Self {
        Self { status, ..Self::default() }
    }
}
