//! Telling the age of jobs when the clock may be wrong. The audit log shows what the clock did.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use evidence_bundle_format::audit::{JobAction, StoreEntry};
use evidence_bundle_format::{JobId, Timestamp};
use evidence_canonical_json::Parser;
use memchr::memmem::Finder;

use crate::audit::peek_time;
use crate::{AuditLog, StoreError};

/// A time is believed once the clock has run on from it for this long.
const BELIEVED_AFTER: i64 = Timestamp::DAY_MILLIS;
/// After a longer silence the clock may have jumped again, so no time is believed.
const LONGEST_SILENCE: i64 = 90 * Timestamp::DAY_MILLIS;

impl AuditLog {
    /// The time of the last entry that is a day old at `now`. If the clock jumps, this follows only
    /// after a day, and never if the jump is undone sooner.
    pub(super) fn believed_time(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let mut believed = None;
        self.lines_from(0, |line| {
            believed = peek_time(line)
                .filter(|time| *time <= now.plus_millis(-BELIEVED_AFTER))
                .or(believed);
            Continue::<()>(())
        })?;
        Ok(believed.filter(|time| *time >= now.plus_millis(-LONGEST_SILENCE)))
    }

    /// The jobs that ended after the log had passed `cutoff`, whatever their own clock said.
    ///
    /// Entries that are dated well after `now` do not count, or one wrong date would stop retention
    /// for years.
    pub(super) fn ended_after(
        &self,
        cutoff: Timestamp,
        now: Timestamp,
    ) -> Result<BTreeSet<JobId>, StoreError> {
        let mut jobs = BTreeSet::from_iter(self.waiting_ends()?);
        let (end, mut parser) = (Finder::new(JobAction::Ended.name()), Parser::default());
        let (mut is_first, mut has_passed) = (true, false);
        self.lines_from(0, |line| {
            let counts =
                |time| time > cutoff && (is_first || time <= now.plus_millis(BELIEVED_AFTER));
            has_passed = has_passed || peek_time(line).is_some_and(counts);
            is_first = false;
            if has_passed
                && let Some(line) = end.find(line).and_then(|_| parser.parse_bytes(line).ok())
                && let Some(StoreEntry::Job(entry)) = StoreEntry::read(line)
                && entry.action == JobAction::Ended
            {
                jobs.insert(entry.job);
            }
            Continue::<()>(())
        })?;
        Ok(jobs)
    }
}
