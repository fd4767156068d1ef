//! Copying the audit log. A month's file grows, and an object must not, so each run adds segments.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow::Break;
use std::ops::Range;
use std::path::{Path, PathBuf};

use evidence_bundle_format::audit::{AuditChain, StoreEntry};
use evidence_export::ExportError;
use evidence_ledger::{Checkpointed, Ledger};
use evidence_store::{AtPath, StoreError, month_of};
use evidence_tlog::InclusionProof;
use evidence_verify::fleet::Object;
use evidence_verify::fleet::layout::{
    CheckpointFile, MAX_SEGMENT_BYTES, Name, SEGMENT_BYTES, checkpoint_objects,
};

use super::{Run, UploadReport, gateway_name};
use crate::ArchiveError;

/// A month's file in the state folder.
struct Month {
    name: String,
    path: PathBuf,
    length: u64,
}

impl Run<'_> {
    /// The months that have entries, oldest first.
    fn months(&self) -> Result<Vec<Month>, StoreError> {
        let mut months = Vec::new();
        for path in self.store.audit().month_files()? {
            let name = month_of(&path).unwrap_or_default().to_owned();
            let length = path.metadata().at(&path)?.len();
            months.extend((length > 0).then_some(Month { name, path, length }));
        }
        Ok(months)
    }

    /// Notes that the run has started, and from which month the archive must have the log.
    pub(super) fn publish_start(&mut self, report: &mut UploadReport) -> Result<(), ArchiveError> {
        let local = self.months()?.into_iter().next().map(|month| month.name);
        let from = local.into_iter().chain(self.listing.first_month().map(Into::into)).min();
        self.publish_log(StoreEntry::RunStarted { archive: self.folder, from }, report)
    }

    /// The bytes of a month that no segment holds: its new end, and any that have been deleted.
    fn gaps(&self, month: &Month) -> Vec<Range<u64>> {
        let at = |offset| (month.name.clone(), offset);
        let (mut gaps, mut reached) = (Vec::new(), 0);
        for ((_, offset), object) in self.listing.segments.range(at(0)..at(month.length)) {
            gaps.push(reached..*offset);
            reached = reached.max(offset.saturating_add(object.size));
        }
        gaps.push(reached..month.length);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    /// Whether the archive has the whole log, which ends at `last_seq`, and a checkpoint of it.
    pub(super) fn log_is_current(&self, last_seq: u64) -> Result<bool, StoreError> {
        let files = self.listing.checkpoints.get(&last_seq);
        let has = |file| files.is_some_and(|files| files.contains_key(&file));
        let months = self.months()?;
        let signed = months.is_empty() || has(CheckpointFile::Proof) && has(CheckpointFile::Note);
        Ok(signed && months.iter().all(|month| self.gaps(month).is_empty()))
    }

    /// Refuses a log that does not continue the archived one. Each line holds the hash of the one
    /// before, so only the newest segment has to be compared.
    pub(super) fn check_log_continues(
        &self,
        report: &mut UploadReport,
    ) -> Result<(), ArchiveError> {
        let Some(((name, offset), newest)) = self.listing.segments.last_key_value() else {
            return Ok(());
        };
        let range = *offset..offset.saturating_add(newest.size.min(MAX_SEGMENT_BYTES));
        // There is none if the gateway has removed that month since.
        let month = self.months()?.into_iter().find(|month| month.name == *name);
        let ours = month.map(|month| lines_of(&month.path, range, u64::MAX)).transpose()?;
        let precedes_ours = |last: Option<u64>| {
            let oldest = self.store.audit().lines_from(0, |line| Break(seq_of(line)))?;
            Ok::<_, StoreError>(last.zip(oldest.flatten()).is_some_and(|(last, next)| last < next))
        };
        let continues = match (self.archive.read(&newest.key, MAX_SEGMENT_BYTES), ours) {
            (Ok(archived), Some(ours)) => !archived.is_empty() && ours == archived,
            (Ok(archived), None) => {
                precedes_ours(lines_in(&archived).next_back().and_then(seq_of))?
            }
            (Err(cold @ ArchiveError::NotChecked { .. }), ours) => {
                let last_signed = self.listing.checkpoints.keys().next_back().copied();
                match ours {
                    Some(ours) if ours.len() as u64 != newest.size => {
                        return Err(self.differs(newest));
                    }
                    Some(ours) if self.is_from_own_run(&ours) => {}
                    None if precedes_ours(last_signed)? => {}
                    _ => return Err(cold),
                }
                report.warnings.push(cold.to_string());
                true
            }
            (Err(error), _) => return Err(error),
        };
        if continues { Ok(()) } else { Err(self.differs(newest)) }
    }

    /// Whether these are whole lines that note a run to this folder, as a newest segment does. A
    /// state folder from before that run has other lines in this place.
    fn is_from_own_run(&self, lines: &[u8]) -> bool {
        let notes_run = |line| {
            matches!(StoreEntry::of_line(line),
            Some(StoreEntry::RunStarted { archive, .. } | StoreEntry::RunFinished { archive, .. })
                                if archive == self.folder
                        )
        };
        lines.ends_with(b"\n") && lines_in(lines).rev().any(notes_run)
    }

    fn differs(&self, archived: &Object) -> ArchiveError {
        let name_file = gateway_name::path(self.store);
        ArchiveError::Diverged { url: self.url_of(&archived.key), name_file }
    }

    /// Writes `entry`, signs a checkpoint, copies the log up to that checkpoint, and then the checkpoint.
    pub(super) fn publish_log(
        &mut self,
        entry: StoreEntry,
        report: &mut UploadReport,
    ) -> Result<(), ArchiveError> {
        self.store.audit().append_own(None, [entry.clone()])?;
        let Checkpointed { checkpoint, timestamp, last_line: (file, offset), last_path, .. } =
            Ledger::new(self.store.clone()).checkpoint(&self.key).map_err(ExportError::from)?;
        let mut line = lines_of(&file, offset..u64::MAX, 0)?;
        let end = offset + line.len() as u64;
        line.pop();
        // If a pack was made meanwhile, the checkpoint ends with its entry, and the archive would
        // look like a pack.
        if let Some(StoreEntry::Pack(_)) = StoreEntry::of_line(&line) {
            return self.publish_log(entry, report);
        }
        let seq = seq_of(&line).ok_or_else(|| ArchiveError::Changed(file.clone()))?;
        let (extra, index) = (Some(line), checkpoint.size - 1);
        let proof =
            InclusionProof { extra, index, path: last_path, checkpoint: checkpoint.clone() };
        for mut month in self.months()?.into_iter().filter(|month| month.path <= file) {
            if month.path == file {
                month.length = end;
            }
            self.gaps(&month).into_iter().try_for_each(|gap| self.fill(&month, gap))?;
        }
        let timestamp = timestamp.unwrap_or_else(|lack| {
            report.warnings.push(lack.to_string());
            None
        });
        for (name, bytes) in checkpoint_objects(seq, &proof, timestamp) {
            self.ensure(&name, &bytes)?;
        }
        report.checkpoint = Some(checkpoint);
        Ok(())
    }

    fn fill(&mut self, month: &Month, mut gap: Range<u64>) -> Result<(), ArchiveError> {
        while !gap.is_empty() {
            let lines = lines_of(&month.path, gap.clone(), SEGMENT_BYTES)?;
            if lines.is_empty() {
                return Err(ArchiveError::Changed(month.path.clone()));
            }
            let name = Name::Segment(month.name.clone(), gap.start);
            let segment = self.ensure(&name, &lines)?;
            self.listing.segments.insert((month.name.clone(), gap.start), segment);
            gap.start += lines.len() as u64;
        }
        Ok(())
    }

    /// Creates an object, unless it is there with these very bytes.
    fn ensure(&self, name: &Name, bytes: &[u8]) -> Result<Object, ArchiveError> {
        if let Some(created) = self.create(name, bytes)? {
            return Ok(created);
        }
        let there = self.archive.look_up(&name.under(&self.gateway))?;
        let same = self.archive.read(&there.key, MAX_SEGMENT_BYTES)? == bytes;
        if same { Ok(there) } else { Err(self.differs(&there)) }
    }
}

/// The bytes of a file within `range`, up to the first line end after `enough` of them.
fn lines_of(path: &Path, range: Range<u64>, enough: u64) -> Result<Vec<u8>, StoreError> {
    let mut file = File::open(path).at(path)?;
    file.seek(SeekFrom::Start(range.start)).at(path)?;
    let (mut reader, mut lines) = (BufReader::new(file.take(range.end - range.start)), Vec::new());
    reader.by_ref().take(enough).read_to_end(&mut lines).at(path)?;
    reader.read_until(b'\n', &mut lines).at(path)?;
    Ok(lines)
}

fn seq_of(line: &[u8]) -> Option<u64> {
    AuditChain::default().follow(line).ok().map(|entry| entry.seq)
}

fn lines_in(segment: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    segment.trim_ascii_end().split(|&byte| byte == b'\n')
}
