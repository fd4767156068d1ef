//! A finding of any rule.

use std::ops::Range;

use crate::judge::names::Hint;

/// Where a secret lies in a text.
#[derive(Debug, Clone)]
pub(crate) struct Secret {
    pub(crate) range: Range<usize>,
    /// Set for tokens and keys that a machine drew at random. Anything else may be guessable.
    pub(crate) kind: Option<&'static str>,
    /// Whether an operator's pattern or a host's literal found it.
    pub(crate) is_custom: bool,
    /// Whether only a name that is often something else, such as `token` or `key`, points to it.
    pub(crate) is_doubtful: bool,
}

impl Secret {
    pub(crate) fn guessable(range: Range<usize>) -> Self {
        Self { range, kind: None, is_custom: false, is_doubtful: false }
    }

    /// A value under a name that gave `hint`.
    pub(crate) fn named(range: Range<usize>, hint: Hint) -> Self {
        Self { is_doubtful: hint <= Hint::Likely, ..Self::guessable(range) }
    }

    pub(crate) fn custom(range: Range<usize>) -> Self {
        Self { is_custom: true, ..Self::guessable(range) }
    }

    pub(crate) fn of_kind(range: Range<usize>, kind: &'static str) -> Self {
        Self { kind: Some(kind), ..Self::guessable(range) }
    }

    /// Moves a secret from a part of a text, which starts at `start`, to the whole.
    pub(crate) fn shifted(self, start: usize) -> Self {
        Self { range: start + self.range.start..start + self.range.end, ..self }
    }
}
