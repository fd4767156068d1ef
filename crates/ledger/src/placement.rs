//! Where in the tree the lines that are present belong.
//!
//! The month names and indexes in `checkpoints.jsonl` are not signed, so they only suggest a
//! position. Every line from there on is hashed into the tree. Any older lines must chain into its
//! first leaf.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Break;
use std::path::PathBuf;

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::AuditChain;
use evidence_hash_chain::Digest;
use evidence_store::{LineFile, StoreError, file_name};

use crate::head::{TreeHead, link_of};

#[derive(Default)]
pub(crate) struct Placement {
    /// How many month files precede the tree, having been put back after it began.
    pub(crate) earlier_files: usize,
    /// How many leaves precede the first line of the other files.
    pub(crate) removed: u64,
    /// The time that this first line gives.
    pub(crate) oldest: Option<Timestamp>,
    /// Why the lines cannot be in this place.
    pub(crate) misfit: Option<&'static str>,
}

impl Placement {
    /// `starts` has the index of each month file's first leaf.
    pub(crate) fn of(
        files: &[PathBuf],
        head: &TreeHead,
        starts: &BTreeMap<String, u64>,
    ) -> Result<Self, StoreError> {
        let (size, mut line_before) = (head.checkpoint.size, None);
        for (earlier_files, path) in files.iter().enumerate() {
            let (mut file, name) = (LineFile::open(path)?, file_name(path));
            let Some(start) = starts.get(name).or((*name > *head.last.file).then_some(&size))
            else {
                let (mut whole, unfinished) = file.end(1)?;
                let last = if unfinished.is_empty() { whole.pop() } else { Some(unfinished) };
                line_before = last.map(Digest::of).or(line_before);
                continue;
            };
            let Some(line) = file.lines_from(0, |line| Break(line.bytes.to_vec()))? else {
                continue;
            };
            let (seq, prev) = link_of(&line).unzip();
            let removed = if seq == Some(1) { 0 } else { size.min(*start) };
            let misfit = if line_before.is_some() && (removed > 0 || line_before != prev) {
                Some("the log has older lines that are not under it and do not lead into it")
            } else if removed == size && !(seq > Some(size) && head.last.may_precede(&line)) {
                Some("its entries are gone, and the log does not follow on from them")
            } else {
                None
            };
            let oldest = AuditChain::default().follow(&line).ok().and_then(|it| it.ts.parse().ok());
            return Ok(Self { earlier_files, removed, oldest, misfit });
        }
        // Gateways never remove every month, so an empty log counts as cut, not as removed.
        Ok(Self::default())
    }
}
