//! Finding lines of the log by their `seq`.

use std::ops::ControlFlow;
use std::path::Path;

use evidence_bundle_format::Line;

use super::AuditLog;
use super::month::peek_seq;
use crate::{LineFile, StoreError};

impl AuditLog {
    /// Visits the lines from the entry `seq` on, or from the oldest present, without their
    /// newlines and unchecked. Finding the place takes time logarithmic in the log's length.
    pub fn lines_from<B>(
        &self,
        seq: u64,
        mut visit: impl FnMut(&[u8]) -> ControlFlow<B>,
    ) -> Result<Option<B>, StoreError> {
        self.placed_lines_from(seq, |_, line| visit(line.bytes))
    }

    /// Like [`lines_from`](Self::lines_from), with each line's month file and its offset in that.
    pub fn placed_lines_from<B>(
        &self,
        seq: u64,
        mut visit: impl FnMut(&Path, Line<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, StoreError> {
        let too_early = |line: &[u8]| peek_seq(line).is_some_and(|found| found < seq);
        let paths = self.month_files()?;
        let mut first_month = 0;
        for (index, path) in paths.iter().enumerate().skip(1).rev() {
            let first = LineFile::open(path)?
                .lines_from(0, |line| ControlFlow::Break(peek_seq(line.bytes)))?;
            if first.flatten().is_some_and(|first| first <= seq) {
                first_month = index;
                break;
            }
        }
        let mut reached = false;
        for path in &paths[first_month..] {
            let mut month = LineFile::open(path)?;
            let offset = if reached { 0 } else { month.search(too_early)? };
            let result = month.lines_from(offset, |line| {
                reached = reached || !too_early(line.bytes);

                if reached { visit(path, line) } else { ControlFlow::Continue(()) }
            })?;
            if result.is_some() {
                return Ok(result);
            }
        }
        Ok(None)
    }

    /// The line of the entry `seq`, unchecked, if it is present.
    pub fn line(&self, seq: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let found = self.lines_from(seq, |line| match peek_seq(line) {
            Some(found) => ControlFlow::Break((found == seq).then(|| line.to_vec())),
            None => ControlFlow::Continue(()),
        })?;
        Ok(found.flatten())
    }

    /// The newest `count` lines, oldest first and unchecked.
    pub fn tail(&self, count: usize) -> Result<Vec<Vec<u8>>, StoreError> {
        let mut lines = Vec::new();
        for path in self.month_files()?.iter().rev() {
            if lines.len() < count {
                let (older, _) = LineFile::open(path)?.end(count - lines.len())?;
                lines.splice(..0, older);
            }
        }
        Ok(lines)
    }
}
