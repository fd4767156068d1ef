//! The steps at which the verifier found the log to be wrong.

use std::collections::BTreeMap;

use evidence_bundle_format::layout;
use evidence_replay::{Inspection, Topic};
use evidence_verify::{Defect, Finding};

/// What is wrong at a step. If a step has several faults, the one that comes first here is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    Changed,
    Unreadable,
    Unlinked,
    Misplaced,
    CutOff,
}

impl Fault {
    /// A wrong root is no fault of a step: it is reported at the last line, but any step may
    /// differ.
    fn of(defect: Defect) -> Option<Self> {
        match defect {
            Defect::WrongHash => Some(Self::Changed),
            Defect::MalformedEvent => Some(Self::Unreadable),
            Defect::WrongPrev | Defect::WrongSeq => Some(Self::Unlinked),
            Defect::MisplacedEvent | Defect::WrongJobId => Some(Self::Misplaced),
            Defect::NoJobEnd => Some(Self::CutOff),
            _ => None,
        }
    }

    pub(crate) fn label(self) -> &'static str {
        if self == Self::Changed { "changed" } else { "break" }
    }

    /// What follows "Step N".
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Changed => "was changed after it was recorded.",
            Self::Unreadable => "is next to a line that is damaged and cannot be shown.",
            Self::Unlinked => {
                "does not follow from the step before: one was removed, added or rewritten."
            }
            Self::Misplaced => "does not belong here.",
            Self::CutOff => "is the last one left: the end of the log is missing.",
        }
    }
}

/// The fault of each step that has one.
pub(crate) fn by_step(job: &Inspection) -> BTreeMap<usize, Fault> {
    let mut faults = BTreeMap::new();
    for finding in job.verdict().findings() {
        if let Some((fault, step)) = Fault::of(finding.defect).zip(step_of(job, finding)) {
            faults.entry(step).and_modify(|it: &mut Fault| *it = fault.min(*it)).or_insert(fault);
        }
    }
    faults
}

/// The step of the line that a finding names. A malformed line is not a step, and the steps of
/// linked jobs come before the first job's end.
fn step_of(job: &Inspection, finding: &Finding) -> Option<usize> {
    let (verdict, replay) = (job.verdict(), job.replay());
    let (file, line) = (finding.file.as_deref()?, finding.line?);
    let is_skipped = |other: &&Finding| {
        other.defect == Defect::MalformedEvent
            && other.file == finding.file
            && other.line < finding.line
    };
    let place = usize::try_from(line)
        .ok()?
        .checked_sub(verdict.findings().iter().filter(is_skipped).count())?;
    let step = if file == layout::EVENTS {
        let is_end = line == verdict.events() && replay.topic(replay.total()) == Topic::End;
        if is_end { replay.total() } else { place }
    } else {
        let is_its = |id: &&_| {
            file == layout::linked_log(id) || file == format!("../{id}/{}", layout::EVENTS)
        };
        replay.first_step_of(verdict.linked_jobs().iter().find(is_its)?.as_str())?
            + place.checked_sub(1)?
    };
    Some(step.min(replay.total())).filter(|step| *step > 0)
}
