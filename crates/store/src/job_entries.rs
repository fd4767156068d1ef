//! Writing the audit entries that account for each job, and finding them again.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::Events;
use evidence_bundle_format::audit::{EndEntry, JobAction, JobEntry, STORE_SOURCE, StoreEntry};
use evidence_canonical_json::{Document, Parser};
use memchr::memmem::Finder;

use crate::job::Mark;
use crate::{AuditLink, AuditLog, NewEntry, StoreError, StoredJob};

/// Where a job's start and end are in the audit log. It is a hint, which a crash can lose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AuditSpan {
    /// The `seq` of [`JobAction::Started`].
    pub started: Option<u64>,
    /// The `seq` of [`JobAction::Ended`].
    pub ended: Option<u64>,
}

impl AuditLog {
    /// Appends the store's own entries with one sync, and gives the link to the last. `identity`
    /// is who acted. They have no `scope`, so that they enter no other job's audit slice.
    pub fn append_own(
        &self,
        identity: Option<&str>,
        entries: impl IntoIterator<Item = StoreEntry>,
    ) -> Result<Option<AuditLink>, StoreError> {
        let parts = entries.into_iter().map(|entry| {
            let (action, outcome, detail) = entry.parts();
            Ok((NewEntry::new(action, outcome), Document::of(&detail)?))
        });
        let parts = parts.collect::<Result<Vec<_>, StoreError>>()?;
        let source = Some(STORE_SOURCE);
        let entries = parts.iter().map(|(entry, detail)| NewEntry {
            identity,
            source,
            detail: detail.root(),
            ..*entry
        });
        let entries = Vec::from_iter(entries);
        entries.split_last().map(|(last, earlier)| self.append_after(earlier, last)).transpose()
    }
}

impl StoredJob {
    /// The entry which says that `action` happened to this job, whose log has these `events`.
    pub fn entry(&self, action: JobAction, events: Option<Events>) -> StoreEntry {
        let (job, log) = (self.id().clone(), events.map(Into::into));
        StoreEntry::Job(JobEntry { job, action, log, archive: None })
    }

    /// Whether the audit log says that this job has ended. For a job that is not among the
    /// [open ones](crate::Store::open_jobs) this reads the whole log.
    pub fn has_end_entry(&self) -> Result<bool, StoreError> {
        let is_noted = self.audit_span().ended.is_some();
        if is_noted || self.is_open() {
            return Ok(is_noted);
        }
        let (id, mut parser) = (Finder::new(self.id().as_str()), Parser::default());
        let found = self.store().audit().lines_from(0, |line| {
            let entry = id.find(line).and_then(|_| parser.parse_bytes(line).ok());
            let end = entry.and_then(|entry| EndEntry::read(entry).ok()?.of_job(self.id()).ok());
            end.map_or(Continue(()), |_| Break(()))
        });
        Ok(found?.is_some())
    }

    /// Where this job's start and end are in the audit log.
    pub fn audit_span(&self) -> AuditSpan {
        let notes = fs::read_to_string(self.mark(Mark::Ended)).unwrap_or_default();
        let seq_of = |action: JobAction| {
            notes.lines().find_map(|line| {
                line.strip_prefix(action.name())?.strip_suffix(';')?.trim().parse().ok()
            })
        };
        AuditSpan { started: seq_of(JobAction::Started), ended: seq_of(JobAction::Ended) }
    }
}

/// The line of a job's mark from which [`StoredJob::audit_span`] reads an entry's `seq`.
pub(crate) fn span_note(action: JobAction, link: AuditLink) -> String {
    format!("\n{} {};", action.name(), link.seq)
}
