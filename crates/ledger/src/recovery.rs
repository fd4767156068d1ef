//! Recovering from a restore that brought back less of the log or the tree than had been signed.

use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;

use evidence_bundle_format::Line;
use evidence_bundle_format::audit::{JobEntry, Loss, STORE_SOURCE, StoreEntry};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_store::{LineFile, StoreError, file_name};
use evidence_tlog::{Tree, leaf_hash};
use serde::Serialize;

use crate::backup::Copier;
use crate::hashes::HashFile;
use crate::head::{LastLine, TreeHead};
use crate::{Ledger, LedgerError};

/// What a recovery did. It serializes as `audit recover` prints.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recovery {
    /// What the log now admits. `None` if it had every entry, and only the tree was behind.
    pub loss: Option<Loss>,
    /// Where the tree is kept as it was.
    pub old_tree: PathBuf,
}

impl Ledger {
    /// Takes the tree back to the newest checkpoint that still holds, so that others can follow.
    ///
    /// Lost entries are first admitted in the log, where every later check reports them. Whoever
    /// holds a checkpoint that covers one will always find that the log does not extend it.
    pub fn recover(&self) -> Result<Recovery, LedgerError> {
        let (disk, _lock) = (self.store.disk(), self.lock()?);
        let (mut heads, mut stamps) = (Vec::new(), Vec::new());
        self.heads().for_each(|head| heads.push(head))?;
        self.stamps().for_each(|stamp| stamps.push(stamp))?;
        let (months, mut count) = (self.store.audit().month_files()?, heads.len());
        for head in heads.iter().rev() {
            if self.log_has(&head.last, &months)? && self.tree_has(head) {
                break;
            }
            count -= 1;
        }
        let (sound, abandoned) = heads.split_at(count);
        let newest = abandoned.last().ok_or(LedgerError::NothingLost)?;
        let log_is_whole = self.log_has(&newest.last, &months)?;
        // Without a month and without its hashes, the tree cannot be made the same again.
        let needs = sound.last().map_or(0, |head| head.checkpoint.size);
        let mut starts = heads.iter().flat_map(|head| &head.new_files);
        let oldest = months.first().map_or("", |path| file_name(path));
        if log_is_whole
            && starts.any(|(month, &start)| {
                **month < *oldest && start >= needs || **month == *oldest && start > needs
            })
        {
            let problem = "it lacks the hashes of a month that has been removed; restore the tree or that month";
            return Err(
                StoreError::Invalid { path: self.hashes_path(), problem: problem.into() }.into()
            );
        }

        let checkpoint = &newest.checkpoint;
        let old_tree =
            self.old_trees().join(format!("{}-{:.16}", checkpoint.size, checkpoint.root));
        // A recovery that was cut short has made the copy, and may have changed the tree since.
        Copier::new(disk, &self.path(""), &old_tree)
            .copy("", |path| !old_tree.join(path).exists())?;
        let loss = match log_is_whole {
            true => None,
            false => Some(self.admit(newest, self.entries_kept(sound.last(), &months)?)?),
        };
        let kept = loss.as_ref().map_or(u64::MAX, |loss| loss.kept);
        stamps.retain(|stamp| stamp.checkpoint.size <= kept);
        self.stamps().replace(disk, &stamps)?;
        // The next checkpoint cuts the other files back to the last of these.
        self.heads().replace(disk, sound)?;
        Ok(Recovery { loss, old_tree })
    }

    pub(crate) fn old_trees(&self) -> PathBuf {
        self.store.state_path("trees-before-recovery")
    }

    /// Whether the log still has a checkpoint's last line. The hash chain then vouches for the
    /// earlier ones.
    fn log_has(&self, last: &LastLine, months: &[PathBuf]) -> Result<bool, StoreError> {
        let is_removed = months.iter().all(|path| *file_name(path) > *last.file);
        let line = match is_removed {
            true => self.store.audit().lines_from(0, |line| Break(last.may_precede(line)))?,
            false => {
                lines_from(Some(last), months, |line| Some(Digest::of(line) == last.line_hash))?
            }
        };
        Ok(line == Some(true))
    }

    fn tree_has(&self, head: &TreeHead) -> bool {
        let root = HashFile::open(&self.hashes_path()).and_then(|it| it.root(head.checkpoint.size));
        let job_ends_bytes = self.job_ends().path.metadata().map_or(0, |file| file.len());
        root.is_ok_and(|root| root == head.checkpoint.root) && job_ends_bytes >= head.job_ends_bytes
    }

    /// How many leaves the log is shown to have: those under `sound`, and as many more as agree.
    fn entries_kept(
        &self,
        sound: Option<&TreeHead>,
        months: &[PathBuf],
    ) -> Result<u64, StoreError> {
        let size = sound.map_or(0, |head| head.checkpoint.size);
        let Ok(hashes) = HashFile::open(&self.hashes_path()) else { return Ok(size) };
        let mut next = size.saturating_sub(1);
        lines_from(sound.map(|head| &head.last), months, |line| {
            let agrees = hashes.subtree(next, 0).is_ok_and(|leaf| leaf == leaf_hash(line));
            next += u64::from(agrees);
            (!agrees).then_some(())
        })?;
        Ok(next.max(size))
    }

    /// Notes the loss, and notes again each lost end of a job that the store still has.
    fn admit(&self, newest: &TreeHead, kept: u64) -> Result<Loss, LedgerError> {
        let mut lost_ends = Vec::new();
        let read = self.read_job_ends(newest, |end| {
            let line = (end.index >= kept).then(|| Document::parse(&end.entry).ok()).flatten();
            if let Some(StoreEntry::Job(end)) = line.and_then(|it| StoreEntry::read(it.root())) {
                lost_ends.push(end);
            }
        });
        // The restore may have cut the copies short too. Those that were read are sound.
        if !matches!(read, Err(LedgerError::DamagedTree(_))) {
            read?;
        }
        let (present, absent): (Vec<JobEntry>, _) =
            lost_ends.into_iter().partition(|end| self.store.job(end.job.clone()).is_finished());
        let jobs = absent.into_iter().map(|end| end.job).collect();
        let loss = Loss { signed: newest.checkpoint.size, kept, jobs };
        let audit = self.store.audit();
        audit.append_done(STORE_SOURCE, Loss::ACTION, &loss)?;
        audit.append_own(None, present.into_iter().map(StoreEntry::Job))?;
        Ok(loss)
    }
}

/// Calls `look` on each line from `start` on, or from the oldest, until it returns a value.
fn lines_from<T>(
    start: Option<&LastLine>,
    months: &[PathBuf],
    mut look: impl FnMut(&[u8]) -> Option<T>,
) -> Result<Option<T>, StoreError> {
    let (first, offset) = start.map_or(("", 0), |last| (&*last.file, last.offset));
    for path in months.iter().filter(|path| file_name(path) >= first) {
        let offset = if file_name(path) == first { offset } else { 0 };
        let look = |line: Line<'_>| look(line.bytes).map_or(Continue(()), Break);
        if let Some(answer) = LineFile::open(path)?.lines_from(offset, look)? {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}
