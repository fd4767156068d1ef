use serde::Serialize;

use crate::{Body, Event};

/// What a log admits that it lacks. No log can show that its host reported everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Gaps {
    /// The line at which a cap was reached, unless the linked job with the later events was read.
    pub truncated_at: Option<u64>,
    /// Whether the job was closed without its host, so that its last steps may be missing.
    pub interrupted: bool,
    /// The bytes of a half-written last line.
    pub torn_bytes: u64,
    /// The events that the recorder could not write.
    pub lost_events: u64,
    /// The lines of its input that the recorder refused.
    pub bad_lines: u64,
    /// The steps that the host says it missed.
    pub missed_steps: u64,
    /// The times that the host missed steps and could not say how many.
    pub uncounted_gaps: u64,
}

impl Gaps {
    /// Whether events are missing because a cap was reached.
    pub fn is_truncated(self) -> bool {
        self.truncated_at.is_some()
    }

    /// Whether the host missed some steps, or the recorder refused or failed to write some.
    pub fn has_lost_steps(self) -> bool {
        [self.lost_events, self.bad_lines, self.missed_steps, self.uncounted_gaps] != [0; 4]
    }

    /// Whether steps may be missing of which not even the type is known.
    pub fn has_unknown_steps(self) -> bool {
        self.interrupted || self.has_lost_steps()
    }

    /// Adds a gap that the host admits. A count of zero says nothing of its size.
    pub fn admit(&mut self, count: Option<u64>) {
        match count {
            None | Some(0) => self.uncounted_gaps = self.uncounted_gaps.saturating_add(1),
            Some(count) => self.missed_steps = self.missed_steps.saturating_add(count),
        }
    }

    /// The gaps of a run that goes on in a linked job with the `later` gaps. A finished run's end has
    /// the totals, so the counts are not added up.
    #[must_use]
    pub fn continued_by(self, later: Self) -> Self {
        Self {
            truncated_at: later.truncated_at,
            interrupted: self.interrupted || later.interrupted,
            torn_bytes: self.torn_bytes.max(later.torn_bytes),
            lost_events: self.lost_events.max(later.lost_events),
            bad_lines: self.bad_lines.max(later.bad_lines),
            missed_steps: self.missed_steps.max(later.missed_steps),
            uncounted_gaps: self.uncounted_gaps.max(later.uncounted_gaps),
        }
    }

    /// Takes in the next event of a log, or of a run that goes on in linked jobs.
    pub fn observe(&mut self, event: &Event<'_>) {
        let lost_before = event.common().lost_before().unwrap_or(0);
        self.lost_events = self.lost_events.saturating_add(lost_before);
        match event.body() {
            Body::JobStart(start) if start.first_job_id().is_some() => self.truncated_at = None,
            Body::Gap(gap) => self.admit(gap.count()),
            Body::Truncated(_) => self.truncated_at = Some(event.seq),
            Body::JobEnd(end) => {
                let raise = |sum: &mut u64, total: Option<u64>| *sum = total.unwrap_or(0).max(*sum);
                self.interrupted = end.interrupted();
                raise(&mut self.torn_bytes, end.torn().and_then(|torn| torn.size()));
                raise(&mut self.lost_events, end.lost_events());
                raise(&mut self.bad_lines, end.bad_lines());
                raise(&mut self.missed_steps, end.missed().and_then(|it| it.steps()));
                raise(&mut self.uncounted_gaps, end.missed().and_then(|it| it.uncounted_gaps()));
            }
            _ => {}
        }
    }
}
