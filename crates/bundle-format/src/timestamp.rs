use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use time::format_description::well_known::Rfc3339;
use time::{OffsetDateTime, UtcDateTime};

const NANOS_PER_MILLI: i128 = 1_000_000;

/// A moment, to the millisecond, written as `2027-01-02T03:04:05.678Z`.
///
/// It serves to write and compare times. What is hashed or signed stays text, as written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// A text is not a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected a time such as 2027-01-02T03:04:05.678Z")]
pub struct InvalidTimestamp;

impl Timestamp {
    /// The length of a UTC day, in milliseconds.
    pub const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

    /// The last moment of the year 9999, beyond which the format cannot write.
    const MAX_MILLIS: i64 = 253_402_300_799_999;

    /// The moment this many milliseconds after 1970 began, held within the years 1970 to 9999.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Self::MAX_MILLIS))
    }

    /// The system clock's time.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// Milliseconds since 1970 began.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// The moment this many milliseconds later, or earlier if negative.
    pub fn plus_millis(self, millis: i64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// The UTC day, as `2027-01-02`.
    pub fn day(self) -> String {
        format!("{self:.10}")
    }

    /// The UTC month, as `2027-01`.
    pub fn month(self) -> String {
        format!("{self:.7}")
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        Self::from_millis(millis.try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for Timestamp {
    type Err = InvalidTimestamp;

    /// Reads any RFC 3339 time.
    fn from_str(text: &str) -> Result<Self, InvalidTimestamp> {
        let time = OffsetDateTime::parse(text, &Rfc3339).map_err(|_| InvalidTimestamp)?;
        let millis = time.unix_timestamp_nanos() / NANOS_PER_MILLI;
        millis.try_into().map(Self::from_millis).map_err(|_| InvalidTimestamp)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Every event has a time, and a general formatter takes ten times as long.
        let time =
            UtcDateTime::from_unix_timestamp(self.0.div_euclid(1000)).map_err(|_| fmt::Error)?;
        let (year, month, day) = time.to_calendar_date();
        let fields = [
            (0..4, u16::try_from(year).map_err(|_| fmt::Error)?),
            (5..7, u8::from(month).into()),
            (8..10, day.into()),
            (11..13, time.hour().into()),
            (14..16, time.minute().into()),
            (17..19, time.second().into()),
            (20..23, u16::try_from(self.0.rem_euclid(1000)).map_err(|_| fmt::Error)?),
        ];
        let mut text = *b"0000-00-00T00:00:00.000Z";
        for (digits, mut number) in fields {
            for digit in text[digits].iter_mut().rev() {
                *digit += (number % 10) as u8;
                number /= 10;
            }
        }
        f.pad(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

evidence_hash_chain::serde_as_text!(Timestamp);
