use evidence_canonical_json::Value;
use serde::Serialize;

use crate::FromJson;

/// Tokens by kind, of one turn or of many. A count that is not known is `None`, and is not written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Tokens sent, without those read from or written to the provider's cache.
    pub input: Option<u64>,
    /// Tokens received.
    pub output: Option<u64>,
    /// Tokens read from the provider's cache.
    pub cache_read: Option<u64>,
    /// Tokens written to it.
    pub cache_write: Option<u64>,
    /// All of them, where it is stated.
    pub total: Option<u64>,
}

impl Usage {
    const NAMES: [&str; 5] = ["input", "output", "cacheRead", "cacheWrite", "total"];

    /// Asks `count` for each count, by its name in a log.
    pub fn from_fn(count: impl FnMut(&'static str) -> Option<u64>) -> Self {
        let [input, output, cache_read, cache_write, total] = Self::NAMES.map(count);
        Self { input, output, cache_read, cache_write, total }
    }

    /// Each count, with its name in a log.
    pub fn counts(self) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        let Self { input, output, cache_read, cache_write, total } = self;
        Self::NAMES.into_iter().zip([input, output, cache_read, cache_write, total])
    }

    /// Whether it tells what was sent and what was received. If not, the turn's cost is not known.
    pub fn is_metered(self) -> bool {
        self.input.is_some() && self.output.is_some()
    }

    /// One turn's usage with its true total: the four kinds together, or its own total if that is
    /// more. Apply it before adding turns up.
    #[must_use]
    pub fn with_total(self) -> Self {
        let kinds = [self.input, self.output, self.cache_read, self.cache_write];
        Self {
            total: kinds.into_iter().flatten().reduce(u64::saturating_add).max(self.total),
            ..self
        }
    }

    /// The sum of each count that either knows.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        let mut pairs = self.counts().zip(other.counts());
        Self::from_fn(|_| {
            let ((_, ours), (_, theirs)) = pairs.next()?;
            ours.into_iter().chain(theirs).reduce(u64::saturating_add)
        })
    }
}

impl FromJson<'_> for Usage {
    const EXPECTED: &'static str = "an object";

    fn from_json(usage: Value<'_>) -> Option<Self> {
        Some(Self::from_fn(|name| usage.field(name).as_u64()))
    }
}

impl Serialize for Usage {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.counts().filter(|(_, count)| count.is_some()))
    }
}
