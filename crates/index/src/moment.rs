use std::str::FromStr;
use std::time::Duration;

use evidence_bundle_format::Timestamp;

/// A time as an operator gives it: `7d` or `90m` ago, the UTC day `2027-01-02`, or RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// This long before now.
    Ago(Duration),
    /// The whole day that starts at this time.
    Day(Timestamp),
    /// This very time.
    At(Timestamp),
}

/// A text is not a [`Moment`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected an age such as 7d or 12h, a day such as 2027-01-02, or a time such as 2027-01-02T03:04:05Z"
)]
pub struct InvalidMoment;

impl FromStr for Moment {
    type Err = InvalidMoment;

    fn from_str(text: &str) -> Result<Self, InvalidMoment> {
        let day = || format!("{text}T00:00:00Z").parse().map(Self::Day);
        let ago = || humantime::parse_duration(text).map(Self::Ago);
        text.parse().map(Self::At).or_else(|_| day()).or_else(|_| ago()).map_err(|_| InvalidMoment)
    }
}

impl Moment {
    const LAST_MILLI_OF_DAY: i64 = Timestamp::DAY_MILLIS - 1;

    /// Its first instant. An age counts back from `now`.
    pub fn first(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Ago(age) => now.plus_millis(-i64::try_from(age.as_millis()).unwrap_or(i64::MAX)),
            Self::Day(time) | Self::At(time) => time,
        }
    }

    /// Its last millisecond.
    pub fn last(self, now: Timestamp) -> Timestamp {
        self.first(now).plus_millis(if matches!(self, Self::Day(_)) {
            Self::LAST_MILLI_OF_DAY
        } else {
            0
        })
    }
}
