//! Where a period of time lies in the log.

use std::ops::ControlFlow::Continue;
use std::ops::RangeInclusive;
use std::time::Duration;

use evidence_bundle_format::Timestamp;

use super::AuditLog;
use super::month::{peek_seq, peek_time};
use crate::StoreError;
use crate::locks::OPERATOR_PATIENCE;

impl AuditLog {
    /// The present time, once every entry up to it has been written. The next will be dated later.
    pub fn settled_time(&self) -> Result<Timestamp, StoreError> {
        let mut lock = self.lock(OPERATOR_PATIENCE)?;
        self.drain(&mut lock)?;
        let now = self.store.now();
        std::thread::sleep(Duration::from_millis(1));
        Ok(now)
    }

    /// The `seq` of the last entry before a period (0 if there is none), and that of the period's
    /// last entry. If the clock was wrong, entries between the two may be dated outside the period.
    pub fn span_of(&self, period: RangeInclusive<Timestamp>) -> Result<(u64, u64), StoreError> {
        let (mut after, mut through, mut latest) = (0, None, None);
        self.lines_from(0, |line| {
            match peek_seq(line).zip(peek_time(line)) {
                Some((seq, time)) if period.contains(&time) => through = Some(seq),
                // An entry from a clock that was set back is not the last of the period before.
                Some((seq, time))
                    if time < *period.start() && through.is_none() && Some(time) >= latest =>
                {
                    (after, latest) = (seq, Some(time))
                }
                _ => {}
            }
            Continue::<()>(())
        })?;
        Ok((after, through.unwrap_or(after)))
    }
}
