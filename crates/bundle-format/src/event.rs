use std::borrow::Cow;

use evidence_canonical_json::{Kind, Value};
use evidence_hash_chain::{Digest, EventFields, EventHasher};

use crate::Timestamp;

macro_rules! event_kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The types of event that the format defines.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum EventKind {
            $($(#[$doc])* $variant,)*
            /// A type that this version does not know. Readers accept it.
            Unknown,
        }

        impl EventKind {
            /// The kind that a line's `type` names.
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Unknown,
                }
            }

            /// The `type` of such a line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown => "unknown",
                }
            }
        }
    };
}

event_kinds! {
    /// The first event: who runs, and what was asked.
    JobStart = "job.start",
    /// A reply of the model.
    ModelTurn = "model.turn",
    /// A later message from the user.
    UserTurn = "user.turn",
    /// A tool is about to run.
    ToolCall = "tool.call",
    /// What a tool returned.
    ToolResult = "tool.result",
    /// Files as they were before an edit.
    Snapshot = "snapshot",
    /// A policy's decision.
    Permission = "permission",
    /// A person's decision.
    Approval = "approval",
    /// What a gateway's own filter masked.
    Redaction = "redaction",
    /// The run was stopped for going in circles.
    LoopGuard = "loop_guard",
    /// A link to an entry of the audit log.
    Audit = "audit",
    /// A cap was reached. Only the end follows.
    Truncated = "truncated",
    /// The last event.
    JobEnd = "job.end",
}

/// A line is JSON, but not of the shape that its file demands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// It is not an object.
    #[error("expected a JSON object")]
    NotAnObject,
    /// A field is missing or of the wrong type.
    #[error("expected `{name}` to be {expected}")]
    Field {
        /// The field.
        name: &'static str,
        /// What it should be.
        expected: &'static str,
    },
    /// It has a field that its hash does not cover.
    #[error("it has a field that its hash does not cover")]
    ExtraField,
}

/// Reads the typed fields of a line.
pub(crate) struct Fields<'a>(Value<'a>);

impl<'a> Fields<'a> {
    pub(crate) fn of(line: Value<'a>) -> Result<Self, ShapeError> {
        (line.kind() == Kind::Object).then_some(Self(line)).ok_or(ShapeError::NotAnObject)
    }

    pub(crate) fn read<T>(
        &self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<T, ShapeError> {
        self.0.get(name).and_then(convert).ok_or(ShapeError::Field { name, expected })
    }

    /// Reads a field that may also be missing or null.
    pub(crate) fn optional<T>(
        &self,
        name: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<Option<T>, ShapeError> {
        let is_stated = !self.0.field(name).is_null();
        is_stated.then(|| self.read(name, expected, convert)).transpose()
    }

    pub(crate) fn seq(&self) -> Result<u64, ShapeError> {
        self.read("seq", "a whole number", Value::as_u64)
    }

    pub(crate) fn text(&self, name: &'static str) -> Result<Cow<'a, str>, ShapeError> {
        self.read(name, "a string", Value::as_str)
    }

    pub(crate) fn digest(&self, name: &'static str) -> Result<Digest, ShapeError> {
        self.read(name, "64 lower-case hex digits", Digest::read)
    }
}

/// One line of a job's log, borrowed from its parsed text. It serializes as that line.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The line's number, from 1.
    pub seq: u64,
    /// When it was written, as written.
    pub ts: Cow<'a, str>,
    /// What it is.
    pub kind: EventKind,
    /// Its `type` as written, which an unknown kind has too.
    pub type_name: Cow<'a, str>,
    /// The job that it belongs to.
    pub job_id: Cow<'a, str>,
    /// What it records. Any field may be missing or null.
    pub data: Value<'a>,
    /// The hash that it gives for the line before.
    pub prev: Digest,
    /// The hash that it gives for itself.
    pub hash: Digest,
    /// The whole line.
    pub line: Value<'a>,
}

impl<'a> Event<'a> {
    const FIELD_COUNT: usize = 7;

    /// Reads a parsed line, which must have exactly the seven fields. Its hash is not checked.
    pub fn read(line: Value<'a>) -> Result<Self, ShapeError> {
        let fields = Fields::of(line)?;
        let type_name = fields.text("type")?;
        let event = Self {
            seq: fields.seq()?,
            ts: fields.text("ts")?,
            kind: EventKind::named(&type_name),
            type_name,
            job_id: fields.text("jobId")?,
            data: fields.read("data", "present", Some)?,
            prev: fields.digest("prev")?,
            hash: fields.digest("hash")?,
            line,
        };
        (line.members().count() == Self::FIELD_COUNT).then_some(event).ok_or(ShapeError::ExtraField)
    }

    /// The hash that the line's own `prev` and contents give.
    pub fn computed_hash(&self, hasher: &mut EventHasher) -> Digest {
        let [ts, kind, job_id] = &["ts", "type", "jobId"].map(|name| self.line.field(name));
        hasher.hash(&self.prev, &EventFields { seq: self.seq, ts, kind, job_id, data: &self.data })
    }

    /// When it was written, if `ts` is a time.
    pub fn time(&self) -> Option<Timestamp> {
        self.ts.parse().ok()
    }

    /// Whether this is a permission or an approval that said no.
    pub fn is_denial(&self) -> bool {
        matches!(self.kind, EventKind::Permission | EventKind::Approval)
            && self.data.field("decision").is_str("deny")
    }
}

impl serde::Serialize for Event<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.line.serialize(serializer)
    }
}
