use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io;

use evidence_bundle_format::printable;
use serde::Serialize;

use crate::{Check, Defect, Note};

/// A quoted text is cut to this many characters, so that findings stay small whatever they quote.
const MAX_QUOTED: usize = 300;

/// One thing that is wrong, and where. It displays as one line that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of fault it is.
    pub defect: Defect,
    /// The file, within the bundle.
    pub file: Option<Box<str>>,
    /// The line of that file, from 1.
    pub line: Option<u64>,
    /// The field concerned, or the particular cause.
    pub detail: Option<Box<str>>,
    /// What should be there.
    pub expected: Option<Box<str>>,
    /// What is there.
    pub found: Option<Box<str>>,
}

pub(crate) fn quote(text: impl Display) -> Box<str> {
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(MAX_QUOTED) {
        text.replace_range(end.., "…");
    }
    text.into()
}

impl Defect {
    pub(crate) fn in_file(self, file: &str) -> Finding {
        Finding::from(self).in_file(file)
    }

    pub(crate) fn because(self, detail: impl Display) -> Finding {
        Finding::from(self).because(detail)
    }
}

impl From<Defect> for Finding {
    fn from(defect: Defect) -> Self {
        Self { defect, file: None, line: None, detail: None, expected: None, found: None }
    }
}

impl From<io::Error> for Finding {
    /// A reader reports a fault in the container as an error that holds the finding.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Defect::Unreadable.because(error))
    }
}

impl Finding {
    pub(crate) fn over_limit(what: &str, limit: impl Display, found: impl Display) -> Self {
        Defect::OverLimit.because(what).comparing(format_args!("at most {limit}"), found)
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: Some(quote(file)), ..self }
    }

    pub(crate) fn at_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn because(self, detail: impl Display) -> Self {
        Self { detail: Some(quote(detail)), ..self }
    }

    pub(crate) fn comparing(self, expected: impl Display, found: impl Display) -> Self {
        Self { expected: Some(quote(expected)), found: Some(quote(found)), ..self }
    }

    /// The place and the fault, without the values or the advice.
    pub(crate) fn headline(&self) -> String {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file} line {line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, _) => String::new(),
        };
        let detail = self.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
        printable(&format!("{place}{}{detail}", self.defect)).into_owned()
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        if let (Some(expected), Some(found)) = (&self.expected, &self.found) {
            write!(f, ": expected {}, found {}", printable(expected), printable(found))?;
        }
        self.defect.advice().map_or(Ok(()), |advice| write!(f, ". {advice}"))
    }
}

impl std::error::Error for Finding {}

/// What the checks have to say, gathered as they run.
#[derive(Debug, Clone)]
pub(crate) struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) notes: Vec<Note>,
    /// `None` where a check does not apply. One that is absent never ran to its end.
    outcomes: BTreeMap<Check, Option<bool>>,
    limit: usize,
    full: bool,
}

impl Report {
    pub(crate) fn new(limit: usize) -> Self {
        let (findings, notes, outcomes) = Default::default();
        Self { findings, notes, outcomes, limit: limit.max(1), full: false }
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        self.fail(finding.defect.check());
        if self.findings.len() < self.limit {
            self.findings.push(finding);
        } else if !self.full {
            self.full = true;
            self.notes.push(Note::MoreFindings);
        }
    }

    /// Adds `finding`, with both values, if they differ.
    pub(crate) fn compare<T: PartialEq + Display>(
        &mut self,
        expected: T,
        found: T,
        finding: impl FnOnce() -> Finding,
    ) {
        if expected != found {
            self.add(finding().comparing(expected, found));
        }
    }

    /// The value, or nothing once the fault is reported.
    pub(crate) fn accept<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        result.map_err(|finding| self.add(finding)).ok()
    }

    /// Whether findings are being dropped, so that reading on would tell nothing more.
    pub(crate) fn is_full(&self) -> bool {
        self.full
    }

    /// Says that a check has seen all that it needs. Without a finding, it has passed.
    pub(crate) fn finish(&mut self, check: Check) {
        self.outcomes.entry(check).or_insert(Some(true));
    }

    /// Says that a check has failed, for a reason that is among the findings.
    pub(crate) fn fail(&mut self, check: Check) {
        self.outcomes.insert(check, Some(false));
    }

    /// Says that a check does not apply to this bundle.
    pub(crate) fn skip(&mut self, check: Check) {
        self.outcomes.entry(check).or_insert(None);
    }

    pub(crate) fn has_outcome(&self, check: Check) -> bool {
        self.outcomes.contains_key(&check)
    }

    pub(crate) fn outcome(&self, check: Check) -> Option<bool> {
        self.outcomes.get(&check).copied().unwrap_or(Some(false))
    }
}
