//! The gaps that a host admits.

use evidence_bundle_format::schema::{EventData, build};

use crate::redacted::Label;

/// The largest count that the format's numbers hold exactly.
const MAX_COUNT: u64 = (1 << 53) - 1;

/// Steps that a host missed.
#[derive(Clone)]
pub(crate) struct Missed {
    pub(crate) count: Option<u64>,
    reason: Option<Label>,
}

impl Missed {
    pub(crate) fn new(count: Option<u64>, reason: Option<Label>) -> Self {
        Self { count: count.filter(|count| (1..=MAX_COUNT).contains(count)), reason }
    }

    pub(crate) fn event(&self) -> EventData {
        build::Gap::default().count(self.count).reason(self.reason.clone()).into()
    }
}
