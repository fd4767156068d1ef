//! A change as surfaces show it. `evidence-diff` makes these, since they need the files' contents.

use evidence_bundle_format::printable;

use crate::Change;

/// One change of one file, as a diff. Every text here is masked and printable.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShownChange {
    /// The step that saw it.
    pub step: usize,
    /// The file.
    pub path: String,
    /// What happened, and how that is known.
    pub caption: String,
    /// The lines of its hunks, without their signs.
    pub lines: Vec<(LineKind, String)>,
    /// What is masked or not shown, and why.
    pub note: Option<String>,
}

/// What a line of a diff is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    /// The `@@` line above a hunk.
    Position,
    /// A line that stayed.
    Context,
    /// A line that went.
    Removed,
    /// A line that came.
    Added,
}

impl ShownChange {
    /// The diff of a change. `lines` and `note` must be masked and printable.
    pub fn new(
        path: &str,
        change: &Change,
        lines: Vec<(LineKind, String)>,
        note: Option<String>,
    ) -> Self {
        let what = match change.before.differs_from(&change.after) {
            None => "perhaps changed",
            _ if change.before.is_absent() => "created",
            _ if change.after.is_absent() => "deleted",
            _ => "changed",
        };
        let caption = format!("{what}, {}", change.witness.name());
        Self { step: change.step, path: printable(path).into(), caption, lines, note }
    }
}

impl LineKind {
    /// What stands before such a line.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Position => "",
            Self::Context => " ",
            Self::Removed => "-",
            Self::Added => "+",
        }
    }
}
