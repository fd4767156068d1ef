//! Entries that could not get the audit lock in time. Each waits in a file of its own, so that a
//! stopped process which holds the lock blocks no recorder. Whoever gets the lock next writes them
//! first.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{JobAction, JobEntry, StoreEntry};
use evidence_canonical_json::Document;

use super::entry::OwnedEntry;
use super::lock::WriterLock;
use super::{AuditLink, AuditLog, NewEntry};
use crate::locks::RECORDER_PATIENCE;
use crate::{AtPath, StoreError, disk};

const DRAFT: &str = "tmp";

struct Waiting {
    /// Just before a writer appends the entry, it renames the file to end in the entry's `seq`.
    path: PathBuf,
    entry: OwnedEntry,
}

impl Waiting {
    fn about_job(&self) -> Option<JobEntry> {
        let StoreEntry::Job(entry) = StoreEntry::read(self.entry.root())? else { return None };
        Some(entry)
    }

    fn planned_seq(&self) -> Option<u64> {
        self.path.extension()?.to_str()?.parse().ok()
    }
}

impl AuditLog {
    /// Like [`append`](Self::append), but waits only a few seconds for other writers, and not at all
    /// while earlier entries wait. The entry is then kept, durably, to be written by the next
    /// process that gets the lock, and there is no link to it.
    pub fn append_or_defer(&self, entry: &NewEntry<'_>) -> Result<Option<AuditLink>, StoreError> {
        self.append_or_defer_owned(OwnedEntry::of(entry)?)
    }

    pub(crate) fn append_or_defer_owned(
        &self,
        entry: OwnedEntry,
    ) -> Result<Option<AuditLink>, StoreError> {
        match self.append_together(vec![entry.clone()], self.recorder_patience()?) {
            Err(StoreError::Busy(_)) => self.defer(&entry).map(|()| None),
            other => other.map(Some),
        }
    }

    /// Writes the entries that wait, unless somebody has the lock.
    pub fn write_waiting(&self) -> Result<(), StoreError> {
        if self.waiting_entries()? == 0 {
            return Ok(());
        }
        match self.lock(Duration::ZERO).and_then(|mut lock| self.drain(&mut lock)) {
            Err(StoreError::Busy(_)) => Ok(()),
            other => other,
        }
    }

    /// How many entries wait to be written.
    pub fn waiting_entries(&self) -> Result<usize, StoreError> {
        Ok(self.waiting_files()?.len())
    }

    /// The jobs whose end waits to be written.
    pub(crate) fn waiting_ends(&self) -> Result<Vec<JobId>, StoreError> {
        let files = self.waiting_files()?;
        let entries = files.into_iter().filter_map(|path| read(path).ok()??.about_job());
        Ok(entries.filter(|it| it.action == JobAction::Ended).map(|it| it.job).collect())
    }

    /// How long a recorder waits for the lock: not at all while an earlier entry is deferred.
    pub(crate) fn recorder_patience(&self) -> Result<Duration, StoreError> {
        let folder = self.waiting_folder();
        let mut files = fs::read_dir(&folder).if_present(&folder)?.into_iter().flatten().flatten();
        let is_stalled = files.any(|file| !is_draft(&file.path()));
        Ok(if is_stalled { Duration::ZERO } else { RECORDER_PATIENCE })
    }

    fn waiting_folder(&self) -> PathBuf {
        self.store.state_path("audit-waiting")
    }

    /// Oldest first.
    fn waiting_files(&self) -> Result<Vec<PathBuf>, StoreError> {
        let mut files = disk::entries(&self.waiting_folder())?;
        files.retain(|path| !is_draft(path));
        files.sort();
        Ok(files)
    }

    fn defer(&self, entry: &OwnedEntry) -> Result<(), StoreError> {
        let (disk, folder) = (self.store.disk(), self.waiting_folder());
        let path = folder.join(disk::unique_name());
        disk.replace_from(&path.with_extension(DRAFT), &path, entry.root().source().as_bytes())?;
        disk.sync_folder(&folder)
    }

    /// Writes each waiting entry exactly once, even if an earlier attempt was killed half way.
    pub(super) fn drain(&self, lock: &mut WriterLock<'_>) -> Result<(), StoreError> {
        let (disk, mut waiting) = (self.store.disk(), Vec::new());
        for path in self.waiting_files()? {
            match read(path.clone())? {
                Some(one) => match self.written_as(&one)? {
                    Some(seq) => self.forget(&one, seq)?,
                    None => waiting.push(one),
                },
                // One damaged file must not stop the log.
                None => {
                    let aside = self.torn_folder().join(disk::file_name(&path));
                    disk.make_folder(&self.torn_folder())?;
                    disk.rename(&path, &aside)?;
                }
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        let (mut paths, entries): (Vec<_>, Vec<_>) =
            waiting.iter().map(|one| (one.path.clone(), &one.entry)).unzip();
        let links = self.write(lock, &entries, |first| {
            for (path, seq) in paths.iter_mut().zip(first..) {
                let planned = path.with_extension(seq.to_string());
                disk.rename(path, &planned)?;
                *path = planned;
            }
            disk.sync_folder(&self.waiting_folder())
        })?;
        let seqs = links.iter().map(|link| link.seq);
        let mut written = waiting.into_iter().zip(paths).zip(seqs);
        written.try_for_each(|((one, path), seq)| self.forget(&Waiting { path, ..one }, seq))
    }

    /// The entry's `seq`, if an earlier writer appended it and then died before removing its file.
    fn written_as(&self, waiting: &Waiting) -> Result<Option<u64>, StoreError> {
        let Some(seq) = waiting.planned_seq() else { return Ok(None) };
        // The attempt may have written all of the line but its newline.
        self.mend()?;
        let line = self.line(seq)?.unwrap_or_default();
        Ok(Document::parse_bytes(&line)
            .is_ok_and(|it| waiting.entry.is_same_as(it.root()))
            .then_some(seq))
    }

    fn forget(&self, written: &Waiting, seq: u64) -> Result<(), StoreError> {
        if let Some(entry) = written.about_job() {
            self.store.job(entry.job).note_late_entry(entry.action, seq);
        }
        fs::remove_file(&written.path).at(&written.path)
    }
}

fn is_draft(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == DRAFT)
}

/// `None` if the file is damaged.
fn read(path: PathBuf) -> Result<Option<Waiting>, StoreError> {
    let text = fs::read(&path).at(&path)?;
    let entry = String::from_utf8(text).ok().and_then(|text| Document::parse(text).ok());
    let entry = entry.filter(|entry| entry.root().field("action").as_str().is_some());
    Ok(entry.map(|entry| Waiting { path, entry: OwnedEntry(entry) }))
}
