//! How old jobs are, when the clock cannot be trusted. The audit log is the clock's own history.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use evidence_bundle_format::audit::{JobAction, StoreEntry};
use evidence_bundle_format::{JobId, Timestamp};
use evidence_canonical_json::Parser;
use memchr::memmem::Finder;

use crate::audit::peek_time;
use crate::{AuditLog, StoreError};

/// A time counts once the clock has gone on from it for this long.
const HELD_AFTER: i64 = Timestamp::DAY_MILLIS;
/// A longer silence is taken for a second jump, which does not bear out the first.
const LONGEST_SILENCE: i64 = 90 * Timestamp::DAY_MILLIS;

impl AuditLog {
    /// The time of the last entry that is a day old by `now`. A jump of the clock reaches it only
    /// after holding for a day, and a jump that was undone never does.
    pub(super) fn held_time(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let mut held = None;
        self.lines_from(0, |line| {
            held = peek_time(line).filter(|time| *time <= now.plus_millis(-HELD_AFTER)).or(held);
            Continue::<()>(())
        })?;
        Ok(held.filter(|time| *time >= now.plus_millis(-LONGEST_SILENCE)))
    }

    /// The jobs that ended after the log had passed `cutoff`, whatever their own clock said.
    ///
    /// Where the log ran ahead of `now` and came back, those entries do not count, or one wrong
    /// date would stop retention for years.
    pub(super) fn ended_after(
        &self,
        cutoff: Timestamp,
        now: Timestamp,
    ) -> Result<BTreeSet<JobId>, StoreError> {
        let mut jobs = BTreeSet::from_iter(self.waiting_ends()?);
        let (end, mut parser) = (Finder::new(JobAction::Ended.name()), Parser::default());
        let (mut is_first, mut has_passed) = (true, false);
        self.lines_from(0, |line| {
            let counts = |time| time > cutoff && (is_first || time <= now.plus_millis(HELD_AFTER));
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
