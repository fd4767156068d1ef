use std::borrow::Cow;

use evidence_canonical_json::Value;
use evidence_hash_chain::Digest;

use crate::event::{Fields, ShapeError};

/// One line of the audit log, borrowed from its parsed text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditEntry<'a> {
    /// The entry's number, from 1 and across months.
    pub seq: u64,
    /// When it was written, as written.
    pub ts: Cow<'a, str>,
    /// The digest of the whole line before.
    pub prev: Digest,
    /// The hash that it gives for itself.
    pub hash: Digest,
    /// The whole line, with `action`, `outcome`, `scope`, `detail` and the rest.
    pub line: Value<'a>,
}

impl<'a> AuditEntry<'a> {
    /// The `source` of the entries by which a store traces its jobs.
    pub const TRACE_SOURCE: &'static str = "evidence-store";
    /// The `action` of the trace of a job's end, whose `detail` is `{jobId, root, count}`.
    pub const JOB_ENDED: &'static str = "evidence.job_ended";

    /// Reads a parsed line. Its hash is not checked: [`evidence_hash_chain::audit_line`] gives both the
    /// hash and the bytes that the line must have.
    pub fn read(line: Value<'a>) -> Result<Self, ShapeError> {
        let fields = Fields::of(line)?;
        Ok(Self {
            seq: fields.seq()?,
            ts: fields.text("ts")?,
            prev: fields.digest("prev")?,
            hash: fields.digest("hash")?,
            line,
        })
    }
}
