use std::path::Path;

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{AuditChain, audit_line};
use evidence_canonical_json::{Document, Value};
use evidence_hash_chain::Digest;
use serde::Serialize;

use super::month::{month_of, peek_seq};
use super::{AuditHead, AuditLog};
use crate::LineFile;
use crate::error::{AtPath, StoreError};
use crate::platform::private_file;

/// An entry to append. It is written as given, so whoever makes it redacts it.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct NewEntry<'a> {
    /// Who acted.
    pub identity: Option<&'a str>,
    /// The device that they used.
    pub device: Option<&'a str>,
    /// The session that it concerns.
    pub scope: Option<&'a str>,
    /// What was done.
    pub action: &'a str,
    /// How it went.
    pub outcome: &'a str,
    /// Which part of the gateway says so.
    pub source: Option<&'a str>,
    /// Anything further.
    pub detail: Value<'a>,
}

impl<'a> NewEntry<'a> {
    /// An entry whose other fields are null.
    pub fn new(action: &'a str, outcome: &'a str) -> Self {
        Self {
            identity: None,
            device: None,
            scope: None,
            action,
            outcome,
            source: None,
            detail: Value::null(),
        }
    }
}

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

#[derive(Serialize)]
struct Unhashed<'a> {
    ts: Timestamp,
    seq: u64,
    prev: Digest,
    #[serde(flatten)]
    entry: &'a NewEntry<'a>,
}

impl AuditLog {
    /// Appends an entry. It is durable when this returns.
    pub fn append(&self, entry: &NewEntry<'_>) -> Result<AuditLink, StoreError> {
        self.append_after(&[], entry)
    }

    pub(crate) fn append_after(
        &self,
        earlier: &[NewEntry<'_>],
        last: &NewEntry<'_>,
    ) -> Result<AuditLink, StoreError> {
        let _lock = self.lock()?;
        let (ts, head, files) = (self.store.now(), self.head()?, self.month_files()?);
        let (mut seq, mut prev) = self.newest(files.last().map(AsRef::as_ref), head.as_ref())?;

        let mut lines = String::new();
        let mut add = |entry| {
            seq = seq.saturating_add(1);
            let (hash, line) = audit_line(Document::of(&Unhashed { ts, seq, prev, entry })?.root());
            prev = Digest::of(&line);
            lines.extend([&line, "\n"]);
            Ok::<_, StoreError>(AuditLink { seq, hash, ts })
        };
        earlier.iter().try_for_each(|entry| add(entry).map(drop))?;
        let link = add(last)?;

        // The files must stay in the order of the chain, even if the clock has been set back.
        let newest_month = files.last().and_then(|path| month_of(path)).unwrap_or_default();
        let month = ts.month().max(newest_month.to_owned());
        self.add_to(&self.month_file(&month), lines.as_bytes())?;
        if month != newest_month {
            self.store.disk().sync_folder(&self.folder)?;
        }
        let new = AuditHead { day: ts.day(), month, seq, line_hash: prev, ts: ts.to_string() };
        self.move_head(head.as_ref(), &new)?;
        Ok(link)
    }

    fn add_to(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        let disk = self.store.disk();
        let file = disk.open(path, private_file().create(true).append(true))?;
        disk.write(&file, path, bytes)?;
        disk.sync(&file, path)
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
        // If lines that `HEAD` has seen are gone or changed, going on from it keeps that visible.
        Ok(head
            .filter(|head| head.seq >= newest.0)
            .map_or(newest, |head| (head.seq, head.line_hash)))
    }

    /// Deals with what a crashed writer left after the last newline, and gives the last line.
    fn mended_last_line(&self, path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
        let mut month = LineFile::open(path)?;
        let (mut lines, unfinished) = month.end(1)?;
        if AuditChain::default().follow(&unfinished).is_ok() {
            self.add_to(path, b"\n")?;
            return Ok(Some(unfinished));
        }
        if !unfinished.is_empty() {
            let aside =
                self.store.state_path("audit-torn").join(Digest::of(&unfinished).to_string());
            self.store.disk().replace(&aside, &unfinished)?;
            let file = private_file().open(path).at(path)?;
            file.set_len(month.length.saturating_sub(unfinished.len() as u64)).at(path)?;
            self.store.disk().sync(&file, path)?;
        }
        if lines.is_empty() { Ok(self.tail(1)?.pop()) } else { Ok(lines.pop()) }
    }
}
