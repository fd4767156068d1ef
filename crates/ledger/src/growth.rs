//! Adding the audit log's new lines to the tree. Only they are read, and the last one before them.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use evidence_bundle_format::audit::{AuditChain, EndEntry, LineFault, origin_of};
use evidence_hash_chain::Digest;
use evidence_signing::Signer;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, LineFile, file_name};
use evidence_tlog::{Checkpoint, Frontier, Tree, leaf_hash};

use crate::hashes::{self, HashFile};
use crate::head::{EndCopy, LastLine, TreeHead};
use crate::journal::Appender;
use crate::{Ledger, LedgerError};

/// Whether a line that breaks the chain stops a checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Breaks {
    Refuse,
    Accept,
}

/// How the next line must relate to the last checkpoint.
enum Resume {
    /// It is that checkpoint's last line, unchanged.
    AtLastLine,
    /// That line's month has been removed.
    AfterRemoval,
    Done,
}

struct Growth<'a> {
    breaks: Breaks,
    resume: Resume,
    chain: AuditChain,
    frontier: Frontier,
    hashes: Appender<'a>,
    job_ends: Appender<'a>,
    origin: Option<String>,
    last: Option<LastLine>,
    new_files: BTreeMap<String, u64>,
}

impl Ledger {
    /// Signs a checkpoint of the whole log, unless the last one is that. The caller holds the lock.
    pub(crate) fn grow(
        &self,
        signer: &dyn Signer,
        breaks: Breaks,
    ) -> Result<TreeHead, LedgerError> {
        let (disk, audit) = (self.store.disk(), self.store.audit());
        let (old, hashes_path, job_ends) =
            (self.heads().last()?, self.hashes_path(), self.job_ends());
        let frontier = self.frontier_of(old.as_ref())?;
        let last = old.as_ref().map(|old| old.last.clone());
        // Read before the log, which a writer at work can only make longer.
        let noted = audit.head()?.map_or(0, |head| head.seq);
        let files = audit.month_files()?;
        let resume = match &last {
            None => Resume::Done,
            Some(last) if files.iter().all(|path| *file_name(path) > *last.file) => {
                Resume::AfterRemoval
            }
            Some(_) => Resume::AtLastLine,
        };
        let job_ends_bytes = old.as_ref().map_or(0, |old| old.job_ends_bytes);
        let mut growth = Growth {
            breaks,
            resume,
            chain: AuditChain::default(),
            hashes: Appender::open(disk, &hashes_path, hashes::bytes_for(frontier.size()))?,
            job_ends: Appender::open(disk, &job_ends.path, job_ends_bytes)?,
            frontier,
            origin: old.as_ref().map(|old| old.checkpoint.origin.clone()),
            last,
            new_files: BTreeMap::new(),
        };
        files.iter().try_for_each(|path| growth.read(path))?;
        growth.check_end(noted)?;

        let (size, root) = (growth.frontier.size(), growth.frontier.root());
        if let Some(old) = old.filter(|old| old.checkpoint.size == size) {
            return Ok(old);
        }
        let (Some(origin), Some(last), Some(newest)) = (growth.origin, growth.last, files.last())
        else {
            return Err(LedgerError::Empty);
        };
        // A line is visible before its writer has synced it. If a power loss took back a line that
        // we had signed, the log would contradict the checkpoint for ever.
        disk.sync(&private_file().append(true).open(newest).at(newest)?, newest)?;
        growth.hashes.commit()?;
        let job_ends_bytes = growth.job_ends.commit()?;
        let checkpoint = Checkpoint { origin, size, root }.sign(signer)?;
        let head = TreeHead { checkpoint, last, new_files: growth.new_files, job_ends_bytes };
        self.heads().append(disk, &head)?;
        Ok(head)
    }

    /// Loads the tree's right edge, and checks it against the last signed root, so that new leaves
    /// extend it.
    fn frontier_of(&self, head: Option<&TreeHead>) -> Result<Frontier, LedgerError> {
        let Some(TreeHead { checkpoint, .. }) = head else { return Ok(Frontier::default()) };
        let hashes = HashFile::open(&self.hashes_path())?;
        let frontier = hashes.frontier(checkpoint.size)?;
        if frontier.root() == checkpoint.root { Ok(frontier) } else { Err(hashes.damaged()) }
    }
}

impl Growth<'_> {
    fn read(&mut self, path: &Path) -> Result<(), LedgerError> {
        let file = file_name(path);
        let start = match &self.last {
            Some(last) if *file < *last.file => return Ok(()),
            Some(last) if file == last.file => last.offset,
            _ => 0,
        };
        let fault = LineFile::open(path)?.lines_from(start, |line| {
            self.take(file, line.offset, line.bytes).map_or_else(Break, Continue)
        })?;
        fault.map_or(Ok(()), Err)
    }

    fn take(&mut self, file: &str, offset: u64, line: &[u8]) -> Result<(), LedgerError> {
        match (std::mem::replace(&mut self.resume, Resume::Done), &self.last) {
            (Resume::Done, _) => self.add(file, offset, line),
            (Resume::AfterRemoval, Some(last)) if last.may_precede(line) => {
                self.add(file, offset, line)
            }
            (Resume::AtLastLine, Some(last))
                if last.file == file && last.line_hash == Digest::of(line) =>
            {
                self.chain = AuditChain::after(last.seq, last.line_hash);
                Ok(())
            }
            _ => Err(LedgerError::Contradiction { size: self.frontier.size() }),
        }
    }

    fn add(&mut self, file: &str, offset: u64, line: &[u8]) -> Result<(), LedgerError> {
        let (index, leaf) = (self.frontier.size(), leaf_hash(line));
        let (seq, ends_a_job) = self.follow(line).map_err(|reason| {
            LedgerError::BrokenChain(format!("{file}, at byte {offset}: {reason}"))
        })?;
        if ends_a_job {
            let entry = String::from_utf8_lossy(line).into_owned();
            self.job_ends.add_record(&EndCopy { seq, index, entry })?;
        }
        if offset == 0 {
            self.new_files.insert(file.to_owned(), index);
        }
        self.origin.get_or_insert_with(|| origin_of(&leaf));
        let line_hash = self.chain.last().map_or_else(|| Digest::of(line), |(_, hash)| hash);
        self.last = Some(LastLine { file: file.to_owned(), offset, line_hash, seq });
        self.frontier.push(leaf, |hash| self.hashes.buffer.extend(hash.as_bytes()));
        Ok(self.hashes.spill()?)
    }

    /// Gives the line's `seq`, and whether it is a job's end.
    fn follow(&mut self, line: &[u8]) -> Result<(u64, bool), LineFault> {
        let next = |chain: &mut AuditChain| {
            chain.follow(line).map(|entry| (entry.seq, EndEntry::read(entry.line).is_ok()))
        };
        next(&mut self.chain).or_else(|reason| {
            if self.breaks == Breaks::Refuse {
                return Err(reason);
            }
            self.chain = AuditChain::default();
            let last_seq = self.last.as_ref().map_or(0, |last| last.seq);
            Ok(next(&mut self.chain).unwrap_or((last_seq, false)))
        })
    }

    fn check_end(&self, noted: u64) -> Result<(), LedgerError> {
        let reached = self.last.as_ref().map_or(0, |last| last.seq);
        if !matches!(self.resume, Resume::Done) {
            Err(LedgerError::Contradiction { size: self.frontier.size() })
        } else if reached < noted && self.breaks == Breaks::Refuse {
            let reason = format!("it ends at entry {reached}, but HEAD had reached {noted}");
            Err(LedgerError::BrokenChain(reason))
        } else {
            Ok(())
        }
    }
}
