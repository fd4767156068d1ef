//! Where events keep their digests.

use evidence_bundle_format::schema::Content;
use evidence_bundle_format::{Body, Event};
use evidence_canonical_json::{Text, Value};
use evidence_hash_chain::Digest;
use serde::Serialize;

use super::{Likeness, Match};

/// What a recorded digest is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Subject {
    /// The prompt that started the job.
    #[display("the prompt")]
    Prompt,
    /// The prompt of one turn, which is outside the job's conversation.
    #[display("the prompt of one turn")]
    TurnPrompt,
    /// A later message from the user.
    #[display("a message from the user")]
    UserMessage,
    /// A reply of the model.
    #[display("the model's reply")]
    Reply,
    /// The model's reasoning.
    #[display("the model's reasoning")]
    Reasoning,
    /// A tool call's arguments.
    #[display("a tool call's arguments")]
    Arguments,
    /// The arguments that a person allowed or refused.
    #[display("the arguments put up for approval")]
    ApprovedArguments,
    /// What a person answered.
    #[display("a person's answer")]
    Answer,
    /// A tool's result.
    #[display("a tool's result")]
    Result,
    /// What the text of a structured result leaves out.
    #[display("the fields beside a result's text")]
    RestOfResult,
    /// A file as it was before an edit.
    #[display("a file before an edit")]
    PreEditFile,
    /// A file as it was after an edit.
    #[display("a file after an edit")]
    EditedFile,
    /// A file as the recorder read it while an edit may have been under way.
    #[display("a file, read without waiting for an edit")]
    LateReading,
    /// A declared output file.
    #[display("an output file")]
    Output,
    /// The policy in force.
    #[display("the policy")]
    Policy,
    /// The inventory of tools.
    #[display("the inventory")]
    Inventory,
}

/// One digest in an event, with what the event says beside it.
pub(super) struct LoggedDigest<'a> {
    seq: u64,
    pub(super) subject: Subject,
    name: Option<Text>,
    pub(super) digest: Digest,
    /// The text's length in UTF-16 code units.
    pub(super) chars: Option<u64>,
    /// The redacted and perhaps clipped value, or null.
    pub(super) stored: Value<'a>,
    /// Whether the event has `digestMasked`.
    pub(super) is_masked: bool,
}

impl LoggedDigest<'_> {
    pub(super) fn matched(&self, linked_job: Option<&str>, likeness: Likeness) -> Match {
        let name = self.name.as_deref().map(String::from);
        Match {
            linked_job: linked_job.map(String::from),
            seq: self.seq,
            subject: self.subject,
            name,
            digest: self.digest,
            likeness,
        }
    }

    /// Whether the digest is of the stored value itself, which is then whole.
    pub(super) fn is_of_stored(&self) -> bool {
        !self.stored.is_null() && Digest::of_value(self.stored) == self.digest
    }
}

pub(super) fn in_event<'a>(event: &Event<'a>) -> Vec<LoggedDigest<'a>> {
    use Body::*;
    let bare = |subject, name, digest: Option<Digest>| {
        let (seq, stored) = (event.seq, Value::null());
        Some(LoggedDigest {
            seq,
            subject,
            name,
            digest: digest?,
            chars: None,
            stored,
            is_masked: false,
        })
    };
    let spelt = |subject, digest: Option<Text>| bare(subject, None, digest?.parse().ok());
    let content = |subject, name, content: Content<'a>| {
        let (chars, stored, is_masked) =
            (content.chars(), content.stored(), content.is_digest_masked());
        Some(LoggedDigest { chars, stored, is_masked, ..bare(subject, name, content.digest())? })
    };
    let digests = match event.body() {
        JobStart(start) => vec![
            content(Subject::Prompt, None, start.prompt()),
            spelt(Subject::Policy, start.policy_digest()),
            spelt(Subject::Inventory, start.inventory_digest()),
        ],
        ModelTurn(turn) => vec![
            content(Subject::Reply, None, turn.text())
                .map(|it| LoggedDigest { stored: turn.reply().stored(), ..it }),
            content(Subject::Reasoning, None, turn.reasoning()),
            content(Subject::TurnPrompt, None, turn.prompt()),
        ],
        UserTurn(turn) => vec![content(Subject::UserMessage, None, turn.text())],
        ToolCall(call) => vec![content(Subject::Arguments, call.name(), call.args())],
        ToolResult(result) => vec![
            content(Subject::Result, result.name(), result.result()),
            content(Subject::RestOfResult, result.name(), result.rest()),
        ],
        Approval(approval) => {
            let args = bare(Subject::ApprovedArguments, approval.tool(), approval.args_digest());
            vec![
                args.map(|args| LoggedDigest { is_masked: approval.digest_masked(), ..args }),
                content(Subject::Answer, approval.tool(), approval.answer()),
            ]
        }
        Snapshot(snapshot) => {
            let subject =
                if snapshot.read_late() { Subject::LateReading } else { Subject::PreEditFile };
            snapshot.files().into_iter().map(|file| bare(subject, file.path, file.hash)).collect()
        }
        FileChange(change) => {
            let before = change.before().into_iter().map(|file| (Subject::PreEditFile, file));
            let after = change.after().into_iter().map(|file| (Subject::EditedFile, file));
            before.chain(after).map(|(subject, file)| bare(subject, file.path, file.hash)).collect()
        }
        JobEnd(end) => {
            let outputs = end.outputs().into_iter();
            outputs.map(|(name, file)| bare(Subject::Output, Some(name), file.sha256())).collect()
        }
        Permission(_) | Redaction(_) | LoopGuard(_) | Audit(_) | Gap(_) | Truncated(_)
        | Unknown(_) => {
            vec![]
        }
    };
    digests.into_iter().flatten().collect()
}
