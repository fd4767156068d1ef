use std::fmt;

use evidence_verify::printable;
use serde::Serialize;

/// How a rule stands where it does not pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The record cannot show that the rule was kept.
    Undecided,
    /// The record shows that it was broken.
    Breach,
}

/// One place at which a rule does not pass. It displays as one line that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// A breach, or only undecided.
    #[serde(rename = "outcome")]
    pub severity: Severity,
    /// The rule's name, `complete` or `keptDays`.
    pub rule: String,
    /// The job, or the name of a bundle that could not be verified.
    pub job_id: String,
    /// The step, as `replay --step` counts. `None` where no step is to blame.
    pub step: Option<usize>,
    /// What happened there. It holds recorded text.
    pub reason: String,
}

impl Severity {
    /// `BREACH` or `UNDECIDED`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Undecided => "UNDECIDED",
            Self::Breach => "BREACH",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, job_id, step, reason, .. } = self;
        let step = step.map(|step| format!(", step {step}")).unwrap_or_default();
        f.write_str(&printable(&format!("rule \"{rule}\", job {job_id}{step}: {reason}")))
    }
}
