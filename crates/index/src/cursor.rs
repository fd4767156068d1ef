use std::fmt;
use std::str::FromStr;

/// A place in the order of jobs. Jobs that are added or removed do not move it, and it tells of no
/// job but the last one shown.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    /// The start in milliseconds, negated so that the newest is first. It is 1 if it is not known.
    pub(crate) age: i64,
    /// The job's name in the index, which breaks ties.
    pub(crate) name: String,
}

/// A text is not a [`Cursor`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected the `next` of an earlier page")]
pub struct InvalidCursor;

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.age.abs_diff(1), self.name)
    }
}

impl FromStr for Cursor {
    type Err = InvalidCursor;

    fn from_str(text: &str) -> Result<Self, InvalidCursor> {
        let (time, name) = text.split_once('_').ok_or(InvalidCursor)?;
        let age = time.parse().ok().and_then(|time| 1_i64.checked_sub_unsigned(time));
        Ok(Self { age: age.ok_or(InvalidCursor)?, name: name.to_owned() })
    }
}

impl serde::Serialize for Cursor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
