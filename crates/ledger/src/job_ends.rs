//! The tree's copies of job-end entries. Nothing signs their file, so each is held against its leaf.

use evidence_tlog::{Tree, leaf_hash};

use crate::hashes::HashFile;
use crate::head::{EndCopy, TreeHead, link_of};
use crate::{Ledger, LedgerError};

impl Ledger {
    /// Visits each true copy under `head`, and then fails if any was false or is lacking.
    pub(crate) fn read_job_ends(
        &self,
        head: &TreeHead,
        mut visit: impl FnMut(EndCopy),
    ) -> Result<(), LedgerError> {
        let (hashes, copies) = (HashFile::open(&self.hashes_path())?, self.job_ends());
        let (mut next_index, mut all_true) = (0, true);
        copies.for_each_within(head.job_ends_bytes, |end| {
            let entry = end.entry.as_bytes();
            let is_true = (next_index..head.checkpoint.size).contains(&end.index)
                && hashes.subtree(end.index, 0)? == leaf_hash(entry)
                && link_of(entry).is_some_and(|(seq, _)| seq == end.seq);
            all_true &= is_true;
            if is_true {
                next_index = end.index + 1;
                visit(end);
            }
            Ok(())
        })?;
        all_true.then_some(()).ok_or(LedgerError::DamagedTree(copies.path))
    }
}
