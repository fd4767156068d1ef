//! How much a receiver takes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use evidence_bundle_format::lock;

/// A sender may spend this many seconds of its rate at once.
const BURST_SECONDS: f64 = 2.0;

/// How much a [`Receiver`](super::Receiver) takes. What is beyond a limit is refused, and not stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of a request's body as it is sent: 32 MiB.
    pub body_bytes: usize,
    /// Its size once inflated: 64 MiB.
    pub inflated_bytes: usize,
    /// The jobs that are open at once, and likewise the traces: 2,000.
    pub open_jobs: usize,
    /// The requests of one credential in a second: 20,000.
    pub requests_a_second: u32,
    /// How long a job or a trace may be silent before it is closed as interrupted: 15 minutes.
    pub idle: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 32 << 20,
            inflated_bytes: 64 << 20,
            open_jobs: 2000,
            requests_a_second: 20_000,
            idle: Duration::from_mins(15),
        }
    }
}

/// For each credential, the time at which its requests so far would end if they came at the
/// permitted rate.
#[derive(Default)]
pub(super) struct Rates(Mutex<HashMap<Option<String>, Instant>>);

impl Rates {
    /// Counts a request, unless it is one too many.
    pub(super) fn admit(&self, sender: Option<String>, requests_a_second: u32) -> bool {
        let (now, mut senders) = (Instant::now(), lock(&self.0));
        let paid_until = senders.entry(sender).or_insert(now);
        let is_within = paid_until.saturating_duration_since(now).as_secs_f64() < BURST_SECONDS;
        if is_within {
            *paid_until = now.max(*paid_until) + Duration::from_secs(1) / requests_a_second.max(1);
        }
        is_within
    }

    pub(super) fn forget_idle_senders(&self) {
        lock(&self.0).retain(|_, paid_until| paid_until.elapsed().is_zero());
    }
}
