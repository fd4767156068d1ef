use std::str::FromStr;
use std::time::Duration;

use evidence_bundle_format::Timestamp;

use crate::FilePattern;

/// Which jobs to list. A job must pass every part that is given.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The agent's exact name.
    pub agent: Option<String>,
    /// The session key in any letter case, or a glob over it.
    pub session: Option<String>,
    /// The [status](crate::ListedJob::status).
    pub status: Option<String>,
    /// Jobs that were at work at or after this.
    pub since: Option<Moment>,
    /// Jobs that started at or before this.
    pub until: Option<Moment>,
    /// Jobs that called, or asked to call, this tool.
    pub tool: Option<String>,
    /// Jobs that name this file in a snapshot, an output, a permission or a tool's arguments.
    pub file: Option<FilePattern>,
    /// Jobs whose log shows that they changed this file.
    pub changed: Option<FilePattern>,
    /// Jobs that the job of this id started. Its own linked jobs are not among them.
    pub parent: Option<String>,
    /// Jobs that ran on behalf of the user of this exact name.
    pub user: Option<String>,
    /// Jobs in which a permission or an approval was denied.
    pub denied: bool,
    /// At most this many jobs.
    pub limit: Option<u32>,
}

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
    const LAST_MILLI_OF_DAY: i64 = 24 * 60 * 60 * 1000 - 1;

    pub(crate) fn first(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Ago(age) => now.plus_millis(-i64::try_from(age.as_millis()).unwrap_or(i64::MAX)),
            Self::Day(time) | Self::At(time) => time,
        }
    }

    pub(crate) fn last(self, now: Timestamp) -> Timestamp {
        self.first(now).plus_millis(if matches!(self, Self::Day(_)) {
            Self::LAST_MILLI_OF_DAY
        } else {
            0
        })
    }
}
