use std::borrow::Cow;

use evidence_canonical_json::Value;
use evidence_hash_chain::{Digest, EventFields, EventHasher};

use crate::schema::Common;
use crate::{Body, Decision, EventKind, Fields, ShapeError, Timestamp};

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
    /// What it records, untyped. [`body`](Self::body) has the same fields with their types.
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
        let type_name: Cow<'_, str> = fields.required("type")?;
        let event = Self {
            seq: fields.required("seq")?,
            ts: fields.required("ts")?,
            kind: EventKind::named(&type_name),
            type_name,
            job_id: fields.required("jobId")?,
            data: fields.required("data")?,
            prev: fields.required("prev")?,
            hash: fields.required("hash")?,
            line,
        };
        (line.members().count() == Self::FIELD_COUNT).then_some(event).ok_or(ShapeError::ExtraField)
    }

    /// What it records, by its type.
    pub fn body(&self) -> Body<'a> {
        self.kind.body(self.data)
    }

    /// The fields that an event of any type may have.
    pub fn common(&self) -> Common<'a> {
        Common(self.data)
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
        self.body().decision() == Some(Decision::Deny)
    }
}

impl serde::Serialize for Event<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.line.serialize(serializer)
    }
}
