//! Writing the audit entries that account for each job, and finding them again.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use evidence_bundle_format::audit::{
    AuditedJobs, EndEntry, JobAction, JobEntry, StoreEntry, note_job,
};
use evidence_bundle_format::{Events, JobId};
use evidence_canonical_json::Parser;
use memchr::memmem::Finder;

use crate::audit::OwnedEntry;
use crate::job::{Mark, note, noted};
use crate::locks::{OPERATOR_PATIENCE, notes_file};
use crate::{AuditLink, AuditLog, StoreError, StoredJob};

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
        self.append_own_within(identity, entries, OPERATOR_PATIENCE)
    }

    pub(crate) fn append_own_within(
        &self,
        identity: Option<&str>,
        entries: impl IntoIterator<Item = StoreEntry>,
        patience: Duration,
    ) -> Result<Option<AuditLink>, StoreError> {
        let entries = entries.into_iter().map(|entry| OwnedEntry::of_store(identity, &entry));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        (!entries.is_empty()).then(|| self.append_together(entries, patience)).transpose()
    }

    /// Adds to `jobs` what the entries from `seq` on say of the jobs that are `wanted`.
    pub fn read_jobs(
        &self,
        seq: u64,
        jobs: &mut AuditedJobs,
        wanted: impl Fn(&JobId) -> bool,
    ) -> Result<(), StoreError> {
        let mut parser = Parser::default();
        let read = self.lines_from(seq, |line| {
            parser.parse_bytes(line).into_iter().for_each(|line| note_job(jobs, line, &wanted));
            Continue::<()>(())
        });
        read.map(drop)
    }

    /// Appends one of the store's own entries as [`append_or_defer`](Self::append_or_defer) does.
    pub fn append_own_or_defer(
        &self,
        identity: Option<&str>,
        entry: &StoreEntry,
    ) -> Result<Option<AuditLink>, StoreError> {
        self.append_or_defer_owned(OwnedEntry::of_store(identity, entry)?)
    }
}

impl StoredJob {
    /// The entry which says that `action` happened to this job, whose log has these `events`.
    pub fn entry(&self, action: JobAction, events: Option<Events>) -> StoreEntry {
        JobEntry::new(self.id().clone(), action, events.map(Into::into)).into()
    }

    /// Whether the audit log says that this job has ended. For a job that is not among the
    /// [open ones](crate::Store::open_jobs) this reads the whole log.
    pub fn has_end_entry(&self) -> Result<bool, StoreError> {
        let is_noted = self.audit_span().ended.is_some();
        if is_noted || self.is_open() {
            return Ok(is_noted);
        }
        if self.awaits_end_entry()? {
            return Ok(true);
        }
        let (id, mut parser) = (Finder::new(self.id().as_str()), Parser::default());
        let found = self.store().audit().lines_from(0, |line| {
            let entry = id.find(line).and_then(|_| parser.parse_bytes(line).ok());
            let end = entry.and_then(|entry| EndEntry::read(entry).ok()?.of_job(self.id()).ok());
            end.map_or(Continue(()), |_| Break(()))
        });
        Ok(found?.is_some())
    }

    /// Whether the job has ended, and the audit entry of that is still to be written.
    pub fn awaits_end_entry(&self) -> Result<bool, StoreError> {
        Ok(self.store().audit().waiting_ends()?.contains(self.id()))
    }

    /// Where this job's start and end are in the audit log.
    pub fn audit_span(&self) -> AuditSpan {
        let notes = self.notes();
        let seq_of = |action: JobAction| noted(&notes, action.name()).next();
        AuditSpan { started: seq_of(JobAction::Started), ended: seq_of(JobAction::Ended) }
    }

    /// Notes the `seq` of a start or an end whose entry had to wait, and has now been written.
    pub(crate) fn note_late_entry(&self, action: JobAction, seq: u64) {
        // The open mark is tried first, because it may be renamed to the other at any moment.
        let open = |mark| notes_file().open(self.mark(mark)).map(|file| (file, self.mark(mark)));
        if matches!(action, JobAction::Started | JobAction::Ended)
            && let Ok((mark, path)) = open(Mark::Open).or_else(|_| open(Mark::Ended))
        {
            // The span is only a hint.
            let _ = self.store().disk().write(&mark, &path, note(action.name(), seq).as_bytes());
        }
    }
}
