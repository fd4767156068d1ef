//! Every type of event, and every field of its `data`, declared once.
//!
//! Each declaration gives readers a borrowed view, such as [`ToolCall`], and the recorder a builder
//! of the same name in [`build`]. A field that is missing, null or of another type reads as `None`,
//! `false` or an empty list. Every text is recorded text, and so untrusted: show it through
//! [`printable`](crate::printable).

mod declare;
mod key;
mod read;
mod write;

use evidence_canonical_json::{CanonicalJson, Text, Value};
use evidence_hash_chain::Digest;

use self::declare::declare;
use self::key::key;
pub use self::read::Content;
use self::read::ReadField;
pub use self::write::{Builder, Fills, HostText, IfSome, Stored};
use crate::{FromJson, SnapshotFile, Usage};

declare! {
    events {
        /// The first event: who runs, and what was asked.
        JobStart = "job.start" {
            agent: Option<Text> = "agent", "The agent's name.";
            session_key: Option<Text> = "sessionKey", "The conversation that the job belongs to.";
            kind: Option<Text> = "kind", "What set the job off, such as `cron`.";
            started_at: Option<Text> = "startedAt", "When it started.";
            owner: Option<Owner<'a>> = "owner", "The process that records it.";
            run_id: Option<Text> = "runId", "The gateway's own id for the run.";
            provider: Option<Text> = "provider", "The provider of turns that name none.";
            model: Option<Text> = "model", "The model of turns that name none.";
            workspace_dir: Option<Text> = "workspaceDir", "Where relative paths start.";
            parent_job_id: Option<Text> = "parentJobId", "The job that started it, or that it continues.";
            first_job_id: Option<Text> = "firstJobId", "In a linked job, the first job of its run.";
            user: Option<Text> = "user", "On whose behalf it runs, as its host says.";
            source: Option<Text> = "source", "How it was recorded, such as `script` or `mcp`.";
            git_commit: Option<Text> = "gitCommit", "The commit that was checked out at its start.";
            work_tree: Option<Text> = "workTree", "The git work tree whose files were all watched.";
            sender: Option<Text> = "sender", "Who sent its steps to a server, such as `token:ID`.";
            server: Option<Text> = "server", "The tool server whose calls it records.";
            policy_digest: Option<Text> = "policyDigest", "The digest of the policy in force.";
            inventory_digest: Option<Text> = "inventoryDigest", "The digest of the tools on offer.";
            prompt: Content<'a> = "prompt", "What was asked.";
            include_prompts: bool = "includePrompts", "Whether prompts and replies are stored.";
            limits: Option<Caps<'a>> = "limits", "The caps on the log.";
        }
        /// A reply of the model.
        ModelTurn = "model.turn" {
            index: Option<u64> = "index", "The turn's number, from 1.";
            provider: Option<Text> = "provider", "The model's provider.";
            model: Option<Text> = "model", "The model.";
            profile_id: Option<Text> = "profileId", "The name of the credentials used.";
            usage: Option<Usage> = "usage", "The turn's tokens.";
            stop_reason: Option<Text> = "stopReason", "Why the model stopped.";
            error: Value<'a> = "error", "What went wrong, or null.";
            text: Content<'a> = "text", "What it said. This is stored only along with prompts.";
            excerpt: Content<'a> = "excerpt", "The start of the text, where that is not stored.";
            reasoning: Content<'a> = "reasoning", "Its reasoning, trimmed.";
            prompt: Content<'a> = "prompt", "What it was asked, if not the job's conversation.";
        }
        /// A later message from the user.
        UserTurn = "user.turn" {
            text: Content<'a> = "text", "What the user said.";
        }
        /// A tool is about to run.
        ToolCall = "tool.call" {
            tool_call_id: Option<Text> = "toolCallId", "What ties the result to this call.";
            name: Option<Text> = "name", "The tool.";
            meta: Value<'a> = "meta", "The host's own label for the call.";
            args: Content<'a> = "args", "The arguments. Gateways clip them to a string.";
            obscured: Option<bool> = "obscured", "See [`is_obscured`](ToolCall::is_obscured).";
            edits: Value<'a> = "edits", "The files that it edits, if clipping cut some out of `args`.";
        }
        /// What a tool returned.
        ToolResult = "tool.result" {
            tool_call_id: Option<Text> = "toolCallId", "The call's id.";
            name: Option<Text> = "name", "The tool.";
            is_error: bool = "isError", "Whether the call failed.";
            outcome: Option<Text> = "outcome", "`unknown` if the tool never replied.";
            error: Value<'a> = "error", "What went wrong, or null.";
            duration_ms: Option<f64> = "durationMs", "How long the call took.";
            result: Content<'a> = "result", "The result, as text.";
            rest: Content<'a> = "rest", "What that text leaves out of a structured result.";
        }
        /// Files as they were before an edit.
        Snapshot = "snapshot" {
            snapshot_id: Option<Text> = "snapshotId", "The snapshot's id.";
            tool: Option<Text> = "tool", "The tool that was about to run.";
            files: Vec<SnapshotFile> = "files", "The files.";
            tool_call_id: Option<Text> = "toolCallId", "The call, if the host named it.";
            read_late: bool = "readLate", "The sender did not wait, so the edit may have come first.";
        }
        /// Files as they were before a call and after it. The two lists name the same files in the
        /// same order, and a file that did not change has the same digest in both.
        FileChange = "file.change" {
            tool_call_id: Option<Text> = "toolCallId", "The call, if it is known.";
            tool: Option<Text> = "tool", "The tool, if it is known.";
            before: Vec<SnapshotFile> = "before", "The files before.";
            after: Vec<SnapshotFile> = "after", "The files afterwards.";
            reported: bool = "reported", "Whether the host gave both sides, and we read neither.";
        }
        /// A policy's decision.
        Permission = "permission" {
            tool: Option<Text> = "tool", "The tool.";
            decision: Option<Text> = "decision", "The answer. See [`Body::decision`].";
            class: Option<Text> = "class", "The kind of access, such as `write`.";
            word: Option<Text> = "word", "The host's own word for the answer, if it was another.";
            target: Option<Text> = "target", "The path, command or host concerned.";
            rule: Option<Text> = "rule", "The rule that decided.";
            reason: Option<Text> = "reason", "Why.";
            audit_seq: Option<u64> = "auditSeq", "The audit entry of a denial.";
        }
        /// A person's decision.
        Approval = "approval" {
            tool: Option<Text> = "tool", "The tool.";
            decision: Option<Text> = "decision", "The answer. See [`Body::decision`].";
            tool_call_id: Option<Text> = "toolCallId", "The call's id.";
            args_digest: Option<Digest> = "argsDigest", "The digest of the call's arguments.";
            digest_masked: bool = "digestMasked", "Whether that is of the masked arguments.";
            rule_id: Option<Text> = "ruleId", "The rule that asked for approval.";
            approval_id: Option<Text> = "approvalId", "The gateway's id for the request.";
            approver: Option<Text> = "approver", "Who decided.";
            answer: Content<'a> = "answer", "What the person answered, besides yes or no.";
        }
        /// What a gateway's own filter masked. Our recorder never writes it.
        Redaction = "redaction" {
            tool: Option<Text> = "tool", "The tool whose data was masked.";
            counts: Value<'a> = "counts", "How many secrets of each kind.";
            restored: Value<'a> = "restored", "What the gateway put back.";
        }
        /// The run was stopped for going in circles.
        LoopGuard = "loop_guard" {
            reason: Option<Text> = "reason", "Which guard stopped it.";
            summary: Option<Text> = "summary", "What happened, for people.";
            steps: Option<u64> = "steps", "How many steps it had taken.";
            limits: Value<'a> = "limits", "The guard's limits.";
        }
        /// A link to an entry of the audit log.
        Audit = "audit" {
            seq: Option<u64> = "seq", "The entry's number.";
            hash: Option<Digest> = "hash", "Its hash.";
            action: Option<Text> = "action", "What was done.";
            outcome: Option<Text> = "outcome", "How it went.";
            ts: Option<Text> = "ts", "When it was written.";
        }
        /// The host admits that it missed steps.
        Gap = "gap" {
            count: Option<u64> = "count", "How many, if it knows.";
            reason: Option<Text> = "reason", "Why.";
        }
        /// A cap was reached. Only the end follows in this log.
        Truncated = "truncated" {
            reason: Option<Text> = "reason", "`max_events` or `max_bytes`.";
            events: Option<u64> = "events", "The events so far.";
            bytes: Option<u64> = "bytes", "The bytes so far.";
            continued_in: Option<Text> = "continuedIn", "The linked job that takes the later steps.";
        }
        /// The last event.
        JobEnd = "job.end" {
            status: Option<Text> = "status", "How the job ended, such as `succeeded`.";
            ended_at: Option<Text> = "endedAt", "When it ended.";
            duration_ms: Option<f64> = "durationMs", "How long it took.";
            steps: Option<u64> = "steps", "Its model turns, also those past a cap.";
            tool_calls: Option<u64> = "toolCalls", "Its tool calls, also those past a cap.";
            summary: Option<Text> = "summary", "What was done, for people.";
            error: Value<'a> = "error", "What went wrong, or null.";
            outputs: Vec<(Text, Output<'a>)> = "outputs", "The files that it produced, by name.";
            cost: Option<Cost<'a>> = "cost", "What its tokens cost.";
            interrupted: bool = "interrupted", "Whether it was closed without its host.";
            last_event_at: Option<Text> = "lastEventAt", "When an interrupted job last wrote.";
            torn: Option<Torn<'a>> = "torn", "A half-written last line that was set aside.";
            dropped: Option<Dropped<'a>> = "dropped", "What a cap left out.";
            lost_events: Option<u64> = "lostEvents", "The events that could not be written.";
            bad_lines: Option<u64> = "badLines", "The lines of a script that were refused.";
            missed: Option<Missed<'a>> = "missed", "Every gap that the host admitted, added up.";
            linked: Vec<LinkedJob<'a>> = "linked", "The jobs in which the run went on, in order.";
        }
    }
    parts {
        /// The fields that an event of any type may have.
        Common {
            lost_before: Option<u64> = "lostBefore", "The events lost just before this one.";
            at: Option<Text> = "at", "When the source says that it happened.";
            step_digest: Option<Digest> = "stepDigest", "The digest of the sender's id for the step.";
        }
        /// The process that records a job.
        Owner {
            pid: Option<u64> = "pid", "Its process id.";
            instance: Option<Text> = "instance", "What tells it from a later process of that id.";
            host: Option<Text> = "host", "Its machine.";
            program: Option<Text> = "program", "The recorder's name. Gateways give none.";
        }
        /// The caps on a job's log.
        Caps {
            max_events: Option<u64> = "maxEvents", "The most events.";
            max_event_bytes: Option<u64> = "maxEventBytes", "The most bytes of one content.";
            max_bytes_per_job: Option<u64> = "maxBytesPerJob", "The most bytes in all.";
        }
        /// A job that took a run's steps after a cap.
        LinkedJob {
            job_id: Option<Text> = "jobId", "Its id.";
            root: Option<Digest> = "root", "The hash of its last event, if it could be ended.";
        }
        /// A file that a job declared as a result.
        Output {
            path: Option<Text> = "path", "Where it was.";
            sha256: Option<Digest> = "sha256", "Its digest, unless it was missing.";
            size: Option<u64> = "size", "Its size in bytes, unless it was missing.";
        }
        /// What a job's tokens cost.
        Cost {
            lines: Vec<CostLine<'a>> = "lines", "One line for each model.";
            totals: Vec<(Text, f64)> = "totals", "The cost of the priced tokens, by currency.";
            unpriced: Option<u64> = "unpriced", "The number of lines without a price.";
            source: Option<Text> = "source", "The name of the price catalogue.";
            complete: Option<bool> = "complete", "Whether each turn had usage and each token a rate.";
        }
        /// The tokens and cost of one model.
        CostLine {
            provider: Option<Text> = "provider", "The model's provider.";
            model: Option<Text> = "model", "The model.";
            input: Option<u64> = "input", "Tokens sent.";
            output: Option<u64> = "output", "Tokens received.";
            cache_read: Option<u64> = "cacheRead", "Tokens read from the provider's cache.";
            cache_write: Option<u64> = "cacheWrite", "Tokens written to it.";
            total: Option<u64> = "total", "All tokens. See [`Usage::with_total`].";
            unmetered_turns: Option<u64> = "unmeteredTurns", "See [`Usage::is_metered`].";
            price: Option<Price<'a>> = "price", "The price that was used.";
            amount: Option<f64> = "amount", "The cost of the tokens that have a rate.";
        }
        /// A model's rates for a million tokens.
        Price {
            input: Option<f64> = "input", "The rate for tokens sent.";
            output: Option<f64> = "output", "The rate for tokens received.";
            cache_read: Option<f64> = "cacheRead", "The rate for tokens read from the cache.";
            cache_write: Option<f64> = "cacheWrite", "The rate for tokens written to it.";
            currency: Option<Text> = "currency", "The currency.";
            as_of: Option<Text> = "asOf", "When the rates held.";
        }
        /// The bytes of a half-written line.
        Torn {
            size: Option<u64> = "size", "How many there were.";
            sha256: Option<Digest> = "sha256", "Their digest.";
        }
        /// The gaps that a host admitted, also those whose own events could not be written.
        Missed {
            steps: Option<u64> = "steps", "The steps in the gaps of known size.";
            uncounted_gaps: Option<u64> = "uncountedGaps", "The number of other gaps.";
        }
        /// The events that a cap left out.
        Dropped {
            events: Vec<(Text, u64)> = "events", "How many of each type.";
            denials: Option<u64> = "denials", "How many of them were denials.";
        }
    }
}

impl<'a> ModelTurn<'a> {
    /// As much of what the model said as is stored: its text, else its excerpt.
    pub fn reply(self) -> Content<'a> {
        if self.text().stored().is_null() { self.excerpt() } else { self.text() }
    }
}

impl Body<'_> {
    /// The files that the event describes. The store and a bundle keep their contents by digest.
    pub fn objects(self) -> Vec<SnapshotFile> {
        match self {
            Self::Snapshot(snapshot) => snapshot.files(),
            Self::FileChange(change) => [change.before(), change.after()].concat(),
            _ => Vec::new(),
        }
    }
}

/// The type and the `data` of an event that is ready to be written. Any event's builder gives one.
#[derive(Debug, Clone)]
pub struct EventData {
    kind: EventKind,
    data: Builder<()>,
}

impl EventData {
    /// An event whose `data` a builder gave earlier, after the `newer` fields, which replace its own.
    pub fn restored(newer: impl Into<Self>, data: Value<'_>) -> Self {
        let Self { kind, data: newer } = newer.into();
        Self { kind, data: newer.with_stored(data, |_| true) }
    }

    /// The event's type.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// Shows `revise` each field that holds a host's text. The parts that it gives replace the old.
    pub fn revise(&mut self, revise: impl FnMut(HostText<'_>) -> Option<Stored>) {
        self.data.revise(revise);
    }

    /// Its `data`, with the fields that any event may have.
    pub fn json(mut self, common: build::Common) -> CanonicalJson {
        self.data.add(common);
        self.data.json()
    }
}
