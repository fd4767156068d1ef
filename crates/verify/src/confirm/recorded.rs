//! Where events keep their digests.

use std::fmt;

use evidence_bundle_format::{Event, EventKind};
use evidence_canonical_json::Value;
use evidence_hash_chain::Digest;
use serde::Serialize;

use super::{Likeness, Match};

/// What a recorded digest is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Subject {
    /// The prompt that started the job.
    Prompt,
    /// A later message from the user.
    UserMessage,
    /// A reply of the model.
    Reply,
    /// The model's reasoning.
    Reasoning,
    /// A tool call's arguments.
    Arguments,
    /// The arguments that a person allowed or refused.
    ApprovedArguments,
    /// A tool's result.
    Result,
    /// A file as it was before an edit.
    PreEditFile,
    /// A declared output file.
    Output,
    /// The policy in force.
    Policy,
    /// The inventory of tools.
    Inventory,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prompt => "the prompt",
            Self::UserMessage => "a message from the user",
            Self::Reply => "the model's reply",
            Self::Reasoning => "the model's reasoning",
            Self::Arguments => "a tool call's arguments",
            Self::ApprovedArguments => "the arguments put up for approval",
            Self::Result => "a tool's result",
            Self::PreEditFile => "a file before an edit",
            Self::Output => "an output file",
            Self::Policy => "the policy",
            Self::Inventory => "the inventory",
        })
    }
}

/// One digest in an event, with what the event says beside it.
pub(super) struct Recorded<'a> {
    seq: u64,
    pub(super) subject: Subject,
    name: Value<'a>,
    pub(super) digest: Digest,
    /// The text's length in UTF-16 code units.
    pub(super) chars: Option<u64>,
    /// The redacted and perhaps clipped value, or null.
    pub(super) stored: Value<'a>,
    /// Whether the event has `digestMasked`.
    pub(super) is_masked: bool,
}

impl Recorded<'_> {
    pub(super) fn matched(&self, likeness: Likeness) -> Match {
        let name = self.name.as_str().map(String::from);
        Match { seq: self.seq, subject: self.subject, name, digest: self.digest, likeness }
    }

    /// Whether the digest is of the stored value itself, which is then whole.
    pub(super) fn is_of_stored(&self) -> bool {
        !self.stored.is_null() && Digest::of_value(self.stored) == self.digest
    }
}

pub(super) fn in_event<'a>(event: &Event<'a>) -> Vec<Recorded<'a>> {
    let (seq, data) = (event.seq, event.data);
    let file = |subject, name, digest| {
        let (digest, stored) = (Digest::read(digest)?, Value::null());
        Some(Recorded { seq, subject, name, digest, chars: None, stored, is_masked: false })
    };
    let field = |subject, field: &str| {
        let either = |first, second| data.get(first).unwrap_or_else(|| data.field(second));
        Some(Recorded {
            chars: data.field(&format!("{field}Chars")).as_u64(),
            stored: either(field, if field == "text" { "excerpt" } else { field }),
            is_masked: data.field("digestMasked").is_true(),
            ..file(subject, either("name", "tool"), data.field(&format!("{field}Digest")))?
        })
    };
    let fields: &[_] = match event.kind {
        EventKind::JobStart => &[
            (Subject::Prompt, "prompt"),
            (Subject::Policy, "policy"),
            (Subject::Inventory, "inventory"),
        ],
        EventKind::ModelTurn => &[(Subject::Reply, "text"), (Subject::Reasoning, "reasoning")],
        EventKind::UserTurn => &[(Subject::UserMessage, "text")],
        EventKind::ToolCall => &[(Subject::Arguments, "args")],
        EventKind::ToolResult => &[(Subject::Result, "result")],
        EventKind::Approval => &[(Subject::ApprovedArguments, "args")],
        EventKind::Snapshot => {
            let read =
                |at: Value<'a>| file(Subject::PreEditFile, at.field("path"), at.field("hash"));
            return data.field("files").items().filter_map(read).collect();
        }
        EventKind::JobEnd => {
            let read = |(name, at): (_, Value<'a>)| file(Subject::Output, name, at.field("sha256"));
            return data.field("outputs").members().filter_map(read).collect();
        }
        _ => &[],
    };
    fields.iter().filter_map(|&(subject, name)| field(subject, name)).collect()
}
