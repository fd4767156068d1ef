//! The audit entries by which every job leaves a trace.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::{AuditEntry, Events, JobId};
use evidence_canonical_json::{Document, Parser};
use memchr::memmem::Finder;
use serde_json::json;

use crate::job::Mark;
use crate::{ArchiveId, AuditLink, NewEntry, Store, StoreError, StoredJob};

/// Something that happened to a job. Its entry's `detail` has `jobId`, and the log's `root` and
/// `count` where the variant has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trace {
    /// [`Trace::STARTED`].
    Started,
    /// [`Trace::ENDED`].
    Ended(Events),
    /// [`Trace::EXPORTED`].
    Exported(Events),
    /// [`Trace::EXPORTED`], with the `archive` that is confirmed to hold the bundle.
    Archived(Events, ArchiveId),
    /// [`Trace::HELD`].
    Held,
    /// [`Trace::RELEASED`].
    Released,
    /// [`Trace::PRUNED`].
    Pruned(Events),
}

impl Trace {
    /// The `source` of every trace. A job's own entries never have it, so they cannot pose as one.
    pub const SOURCE: &str = AuditEntry::TRACE_SOURCE;
    /// The action of a job's start.
    pub const STARTED: &str = "evidence.job_started";
    /// The action of a job's end. After a crash it may be written twice, with the same root.
    pub const ENDED: &str = AuditEntry::JOB_ENDED;
    /// The action of an export.
    pub const EXPORTED: &str = "evidence.export";
    /// The action of a legal hold.
    pub const HELD: &str = "evidence.hold";
    /// The action that lifts a hold.
    pub const RELEASED: &str = "evidence.release";
    /// The action that precedes a job's removal.
    pub const PRUNED: &str = "evidence.prune";

    fn parts(&self) -> (&'static str, Option<&Events>) {
        match self {
            Self::Started => (Self::STARTED, None),
            Self::Ended(events) => (Self::ENDED, Some(events)),
            Self::Exported(events) | Self::Archived(events, _) => (Self::EXPORTED, Some(events)),
            Self::Held => (Self::HELD, None),
            Self::Released => (Self::RELEASED, None),
            Self::Pruned(events) => (Self::PRUNED, Some(events)),
        }
    }

    pub(crate) fn note(&self, seq: u64) -> String {
        format!("\n{} {seq};", self.parts().0)
    }
}

/// Where a job's start and end are in the audit log. It is a hint, which a crash can lose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TracedSpan {
    /// The `seq` of [`Trace::Started`].
    pub started: Option<u64>,
    /// The `seq` of [`Trace::Ended`].
    pub ended: Option<u64>,
}

impl Store {
    /// Writes several traces with one sync, and gives the link to the last.
    pub fn trace_all<'a>(
        &self,
        traces: impl IntoIterator<Item = (&'a JobId, Trace)>,
    ) -> Result<Option<AuditLink>, StoreError> {
        let details = traces
            .into_iter()
            .map(|(id, trace)| detail(id, &trace))
            .collect::<Result<Vec<_>, _>>()?;
        self.audit().append_all(&details.iter().map(entry).collect::<Vec<_>>())
    }
}

fn detail(id: &JobId, trace: &Trace) -> serde_json::Result<(&'static str, Document<'static>)> {
    let (action, events) = trace.parts();
    let mut detail = match events {
        Some(events) => json!({ "jobId": id, "root": events.root, "count": events.count }),
        None => json!({ "jobId": id }),
    };
    if let Trace::Archived(_, archive) = trace {
        detail["archive"] = json!(archive);
    }
    Ok((action, Document::of(&detail)?))
}

/// A trace has no `scope`, so that it enters no other job's audit slice.
fn entry<'a>((action, detail): &'a (&str, Document<'_>)) -> NewEntry<'a> {
    NewEntry { source: Some(Trace::SOURCE), detail: detail.root(), ..NewEntry::new(action, "ok") }
}

impl StoredJob {
    /// Writes a trace of this job to the audit log.
    pub fn trace(&self, trace: &Trace) -> Result<AuditLink, StoreError> {
        self.trace_by(None, trace)
    }

    /// Like [`trace`](Self::trace), naming who acted.
    pub fn trace_by(&self, identity: Option<&str>, trace: &Trace) -> Result<AuditLink, StoreError> {
        let detail = detail(self.id(), trace)?;
        self.store().audit().append(&NewEntry { identity, ..entry(&detail) })
    }

    /// Whether the audit log says that this job has ended. For a job that is not among the
    /// [open ones](Store::open_jobs) this reads the whole log.
    pub fn has_traced_end(&self) -> Result<bool, StoreError> {
        if self.traced_span().ended.is_some() {
            return Ok(true);
        }
        if self.is_open() {
            return Ok(false);
        }
        let (id, mut parser) = (Finder::new(self.id().as_str()), Parser::default());
        let mut is_the_end = |line: &[u8]| {
            id.find(line).is_some()
                && parser.parse_bytes(line).is_ok_and(|entry| {
                    entry.field("action").is_str(Trace::ENDED)
                        && entry.field("source").is_str(Trace::SOURCE)
                        && entry.field("detail").field("jobId").is_str(self.id().as_str())
                })
        };
        let found = self
            .store()
            .audit()
            .lines_from(0, |line| if is_the_end(line) { Break(()) } else { Continue(()) })?;
        Ok(found.is_some())
    }

    /// Where this job's start and end are in the audit log.
    pub fn traced_span(&self) -> TracedSpan {
        let notes = fs::read_to_string(self.mark(Mark::Ended)).unwrap_or_default();
        let seq_of = |action| {
            notes
                .lines()
                .find_map(|line| line.strip_prefix(action)?.strip_suffix(';')?.trim().parse().ok())
        };
        TracedSpan { started: seq_of(Trace::STARTED), ended: seq_of(Trace::ENDED) }
    }
}
