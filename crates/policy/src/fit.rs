//! Matching a pattern against a log that may not show everything.

use globset::{GlobBuilder, GlobMatcher};

/// Whether a rule is about a call. Where two conditions must both hold, the lesser fit counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// The log cannot tell, for this reason.
    Maybe(&'static str),
    Yes,
}

impl Fit {
    pub(crate) fn of(is_match: bool, doubt: Option<&'static str>) -> Self {
        if is_match { Self::Yes } else { doubt.map_or(Self::No, Self::Maybe) }
    }
}

/// Letter case is ignored, as it is by some agents and some file systems.
pub(crate) fn glob(text: &str, is_path: bool) -> Result<GlobMatcher, String> {
    let mut builder = GlobBuilder::new(text);
    builder.case_insensitive(true).literal_separator(is_path).backslash_escape(true);
    builder.build().map(|glob| glob.compile_matcher()).map_err(|error| error.kind().to_string())
}
