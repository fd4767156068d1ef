//! Appending entries to the log, and mending what a crash left at its end.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::AuditChain;
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;

use super::entry::{NewEntry, OwnedEntry};
use super::lock::WriterLock;
use super::month::{month_of, peek_seq};
use super::{AuditHead, AuditLog};
use crate::LineFile;
use crate::error::{AtPath, StoreError};
use crate::locks::OPERATOR_PATIENCE;
use crate::platform::private_file;

/// What identifies an entry that has been written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AuditLink {
    /// Its number.
    pub seq: u64,
    /// Its `hash`.
    pub hash: Digest,
    /// When it was written.
    pub ts: Timestamp,
}

/// New lines, which are valid only if the log has not grown since they were made.
struct Continuation {
    lines: String,
    path: PathBuf,
    /// The length of the file before them.
    offset: u64,
    starts_month: bool,
    old_head: Option<AuditHead>,
    head: AuditHead,
    links: Vec<AuditLink>,
}

impl AuditLog {
    /// Appends an entry. It is durable when this returns. If another writer keeps the lock for 20
    /// seconds, the error is [`StoreError::Busy`].
    pub fn append(&self, entry: &NewEntry<'_>) -> Result<AuditLink, StoreError> {
        self.append_together(vec![OwnedEntry::of(entry)?], OPERATOR_PATIENCE)
    }

    /// Appends an entry in which `source`, a part of this program, says that it has done `action`.
    pub fn append_done(
        &self,
        source: &str,
        action: &str,
        detail: &impl serde::Serialize,
    ) -> Result<(), StoreError> {
        let detail = Document::of(detail)?;
        let (source, detail) = (Some(source), detail.root());
        self.append(&NewEntry { source, detail, ..NewEntry::new(action, "ok") }).map(drop)
    }

    /// Writes entries, after telling `announce` the `seq` that the first will have.
    ///
    /// This process may be suspended for so long that a gateway takes its lock for stale, and
    /// appends. So the lock is checked just before the write, and the position of the lines just
    /// after it.
    pub(super) fn write(
        &self,
        lock: &mut WriterLock<'_>,
        entries: &[&OwnedEntry],
        mut announce: impl FnMut(u64) -> Result<(), StoreError>,
    ) -> Result<Vec<AuditLink>, StoreError> {
        let disk = self.store.disk();
        loop {
            let next = self.continuation(entries)?;
            let (path, length) = (&next.path, next.lines.len() as u64);
            next.links.first().map(|first| announce(first.seq)).transpose()?;
            if !lock.is_held() {
                lock.take(OPERATOR_PATIENCE)?;
                continue;
            }
            let mut file = self.add_to(path, next.lines.as_bytes())?;
            let end = file.stream_position().at(path)?;
            if end != next.offset + length {
                // A gateway appended first, so our lines have a wrong link. Undo them and retry.
                if !lock.is_held() {
                    lock.take(OPERATOR_PATIENCE)?;
                }
                if file.metadata().at(path)?.len() == end {
                    self.cut_to(path, end.saturating_sub(length))?;
                    continue;
                }
            }
            disk.sync(&file, path)?;
            if next.starts_month {
                disk.sync_folder(&self.folder)?;
            }
            if lock.is_held() {
                self.move_head(next.old_head.as_ref(), &next.head)?;
            }
            return Ok(next.links);
        }
    }

    fn continuation(&self, entries: &[&OwnedEntry]) -> Result<Continuation, StoreError> {
        let (ts, head, files) = (self.store.now(), self.head()?, self.month_files()?);
        let (mut seq, mut prev) = self.newest(files.last().map(AsRef::as_ref), head.as_ref())?;

        let (mut lines, mut links) = (String::new(), Vec::new());
        for entry in entries {
            seq = seq.saturating_add(1);
            let (hash, line) = entry.line(ts, seq, prev)?;
            prev = Digest::of(&line);
            lines.extend([&line, "\n"]);
            links.push(AuditLink { seq, hash, ts });
        }

        // The files must stay in the order of the chain, even if the clock has been set back.
        let newest_month = files.last().and_then(|path| month_of(path)).unwrap_or_default();
        let month = ts.month().max(newest_month.to_owned());
        let (path, starts_month) = (self.month_file(&month), month != newest_month);
        let offset = path.metadata().if_present(&path)?.map_or(0, |file| file.len());
        let new = AuditHead { day: ts.day(), month, seq, line_hash: prev, ts: ts.to_string() };
        Ok(Continuation { lines, path, offset, starts_month, old_head: head, head: new, links })
    }

    /// Appends without syncing. After a failure it cuts off any torn line, which a full disk would
    /// have no room to set aside.
    fn add_to(&self, path: &Path, bytes: &[u8]) -> Result<File, StoreError> {
        let disk = self.store.disk();
        let file = disk.open(path, private_file().create(true).append(true))?;
        if let Err(error) = disk.write(&file, path, bytes) {
            let mut month = LineFile::open(path)?;
            let (_, torn) = month.end(0)?;
            if !torn.is_empty() && memchr::memmem::find(bytes, &torn).is_some() {
                self.cut_to(path, month.length.saturating_sub(torn.len() as u64))?;
            }
            return Err(error);
        }
        Ok(file)
    }

    fn cut_to(&self, path: &Path, length: u64) -> Result<(), StoreError> {
        let file = private_file().open(path).at(path)?;
        file.set_len(length).at(path)?;
        self.store.disk().sync(&file, path)
    }

    /// Where bytes are kept that could not become an entry.
    pub(super) fn torn_folder(&self) -> PathBuf {
        self.store.state_path("audit-torn")
    }

    /// Makes the log end in a whole line. The caller has the lock.
    pub(super) fn mend(&self) -> Result<(), StoreError> {
        self.month_files()?.last().map(|path| self.mended_last_line(path)).transpose().map(drop)
    }

    /// The `seq` and the line digest that the next entry follows.
    fn newest(
        &self,
        newest_file: Option<&Path>,
        head: Option<&AuditHead>,
    ) -> Result<(u64, Digest), StoreError> {
        let mut newest = (0, Digest::GENESIS);
        if let Some(path) = newest_file
            && let Some(line) = self.mended_last_line(path)?
        {
            let problem = "its last line is not an entry".to_owned();
            let seq = peek_seq(&line)
                .ok_or(StoreError::DamagedAudit { path: path.to_owned(), problem })?;
            newest = (seq, Digest::of(line));
        }
        // If the last lines were removed or changed, linking to `HEAD` keeps that visible.
        Ok(head
            .filter(|head| head.seq >= newest.0)
            .map_or(newest, |head| (head.seq, head.line_hash)))
    }

    /// Deals with what a crashed writer left after the last newline, and gives the last line.
    fn mended_last_line(&self, path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
        let mut month = LineFile::open(path)?;
        let (mut lines, unfinished) = month.end(1)?;
        if AuditChain::default().follow(&unfinished).is_ok() {
            self.store.disk().sync(&self.add_to(path, b"\n")?, path)?;
            return Ok(Some(unfinished));
        }
        if !unfinished.is_empty() {
            let aside = self.torn_folder().join(Digest::of(&unfinished).to_string());
            self.store.disk().replace(&aside, &unfinished)?;
            self.cut_to(path, month.length.saturating_sub(unfinished.len() as u64))?;
        }
        if lines.is_empty() { Ok(self.tail(1)?.pop()) } else { Ok(lines.pop()) }
    }
}
