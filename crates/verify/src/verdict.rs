use std::collections::BTreeMap;
use std::fmt;

use evidence_bundle_format::Manifest;
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::checks::LogSummary;
use crate::finding::Report;
use crate::{Check, Defect, Finding, Inclusion, Note};

/// The name of each check in the JSON form.
const CHECK_FIELDS: [(Check, &str); 12] = [
    (Check::Chain, "chainOk"),
    (Check::Root, "rootOk"),
    (Check::Files, "filesOk"),
    (Check::Signer, "keyIdOk"),
    (Check::Signature, "signatureOk"),
    (Check::Recorded, "recordedOk"),
    (Check::AuditSlice, "auditSliceOk"),
    (Check::Snapshots, "snapshotsOk"),
    (Check::Proof, "proofOk"),
    (Check::Trust, "trustedOk"),
    (Check::Checkpoint, "checkpointOk"),
    (Check::Timestamp, "timestampOk"),
];

/// Whether the record has changed since it was signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Integrity {
    /// It has not.
    Intact,
    /// A bare log whose chain holds. Nothing signs it yet, so anyone could have written it.
    Unsigned,
    /// A check failed, or could not be made.
    Broken,
}

/// Who signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Every signer is trusted.
    Trusted,
    /// No trusted key was given, so anyone could have signed.
    NotChecked,
    /// A signer is not trusted.
    Untrusted,
    /// The record is not intact, so a signature says nothing about it.
    Unknown,
}

/// Whether the log itself admits to a gap. No log can show that the host reported everything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completeness {
    /// It runs from the job's start to its end.
    Complete,
    /// A cap was reached, and later events were left out.
    Truncated,
    /// The recorder stopped before the job ended, and the log was closed afterwards.
    Interrupted,
    /// Both of those.
    TruncatedAndInterrupted,
    /// The recorder refused or failed to write some steps, and `job.end` counts them.
    StepsLost,
    /// A bare log that has no end yet.
    Unfinished,
    /// The record is broken.
    Unknown,
}

/// The outcome of verifying. It displays as the verdict line, which is safe for a terminal.
///
/// It serializes as `{ok, chainOk, rootOk, filesOk, keyIdOk, signatureOk, recordedOk, auditSliceOk,
/// snapshotsOk, proofOk, trustedOk, checkpointOk, timestampOk, events, firstBreak, problems,
/// manifest, inclusion, verdict, integrity, origin, completeness, findings, notes}`, where
/// `problems` are the findings as text and `verdict` is the verdict line.
#[derive(Debug, Clone)]
#[must_use]
pub struct Verdict {
    pub(crate) report: Report,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) inclusion: Option<Inclusion>,
    pub(crate) log: LogSummary,
    pub(crate) kept: BTreeMap<String, Vec<u8>>,
}

impl Verdict {
    /// Whether this is a PASS: signed, intact and, if keys were given, by trusted signers.
    pub fn passed(&self) -> bool {
        self.integrity() == Integrity::Intact && self.findings().is_empty()
    }

    /// Whether the record has changed since it was signed.
    pub fn integrity(&self) -> Integrity {
        let failed =
            |&(check, _): &_| Check::is_of_integrity(check) && self.check(check) == Some(false);
        match self.manifest {
            _ if CHECK_FIELDS.iter().any(failed) => Integrity::Broken,
            Some(_) => Integrity::Intact,
            None => Integrity::Unsigned,
        }
    }

    /// Who signed.
    pub fn origin(&self) -> Origin {
        match (self.integrity(), self.check(Check::Trust)) {
            (Integrity::Intact, Some(true)) => Origin::Trusted,
            (Integrity::Intact, Some(false)) => Origin::Untrusted,
            (Integrity::Intact, None) => Origin::NotChecked,
            _ => Origin::Unknown,
        }
    }

    /// Whether the log admits to a gap.
    pub fn completeness(&self) -> Completeness {
        match (self.log.truncated, self.log.interrupted) {
            _ if self.integrity() == Integrity::Broken => Completeness::Unknown,
            _ if !self.log.ended => Completeness::Unfinished,
            (false, false) if self.log.steps_lost => Completeness::StepsLost,
            (false, false) => Completeness::Complete,
            (true, false) => Completeness::Truncated,
            (false, true) => Completeness::Interrupted,
            (true, true) => Completeness::TruncatedAndInterrupted,
        }
    }

    /// Whether one check passed, or `None` if it does not apply. One that could not be made has
    /// not passed.
    pub fn check(&self, check: Check) -> Option<bool> {
        self.report.outcome(check)
    }

    /// Everything that is wrong, likely causes first.
    pub fn findings(&self) -> &[Finding] {
        &self.report.findings
    }

    /// What else an auditor should know.
    pub fn notes(&self) -> &[Note] {
        &self.report.notes
    }

    /// The manifest, if it could be read. Unless the record is intact, it is only a claim.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Where the job's end stands in the audit log, if the record is intact and has the proof.
    pub fn inclusion(&self) -> Option<&Inclusion> {
        self.inclusion.as_ref().filter(|_| self.integrity() == Integrity::Intact)
    }

    /// The number of log lines that were read.
    pub fn events(&self) -> u64 {
        self.log.lines
    }

    /// The first line at which the chain breaks, counted from 0.
    pub fn first_break(&self) -> Option<u64> {
        self.log.first_break
    }

    /// The names and bytes of the files that [`Verifier::keep`](crate::Verifier::keep) chose and
    /// that match the manifest.
    pub fn kept_files(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.kept
    }

    /// The verdict line's first word: `PASS`, `FAIL`, or `UNSIGNED` for a sound bare log.
    pub fn word(&self) -> &'static str {
        match self.integrity() {
            _ if self.passed() => "PASS",
            Integrity::Unsigned => "UNSIGNED",
            _ => "FAIL",
        }
    }

    /// The rest of the verdict line: what the verdict covers, or the first thing that is wrong.
    pub fn reason(&self) -> String {
        let (integrity, origin, completeness) =
            (self.integrity(), self.origin(), self.completeness());
        let cause = self.findings().iter().find(|finding| finding.defect != Defect::UntrustedKey);
        match (cause, self.findings().len()) {
            (Some(cause), 1) => cause.headline(),
            (Some(cause), count) => format!("{}, and {} more", cause.headline(), count - 1),
            _ if integrity == Integrity::Unsigned => format!("{integrity}; {completeness}"),
            _ => {
                let anchored = self.inclusion().map(Inclusion::clauses).unwrap_or_default();
                format!("{integrity}; {origin}; {completeness}{anchored}")
            }
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.word(), self.reason())
    }
}

impl fmt::Display for Integrity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Intact => "unchanged since it was signed",
            Self::Unsigned => "the chain holds, but nothing signs it yet",
            Self::Broken => "not shown to be unchanged",
        })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trusted => "every signer is trusted",
            Self::NotChecked => "origin not checked, as no trusted key was given",
            Self::Untrusted => "signed by a key that is not trusted",
            Self::Unknown => "unknown",
        })
    }
}

impl fmt::Display for Completeness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Complete => "recorded from start to end",
            Self::Truncated => "truncated at a cap, so later events are missing",
            Self::Interrupted => "interrupted, so the last events may be missing",
            Self::TruncatedAndInterrupted => "truncated at a cap and then interrupted",
            Self::StepsLost => "incomplete, as some steps could not be recorded",
            Self::Unfinished => "the job has not ended",
            Self::Unknown => "unknown",
        })
    }
}

impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let problems: Vec<_> = self.findings().iter().map(Finding::to_string).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.passed())?;
        for (check, name) in CHECK_FIELDS {
            map.serialize_entry(name, &self.check(check))?;
        }
        map.serialize_entry("events", &self.events())?;
        map.serialize_entry("firstBreak", &self.first_break())?;
        map.serialize_entry("problems", &problems)?;
        map.serialize_entry("manifest", &self.manifest)?;
        map.serialize_entry("inclusion", &self.inclusion())?;
        map.serialize_entry("verdict", &self.to_string())?;
        map.serialize_entry("integrity", &self.integrity())?;
        map.serialize_entry("origin", &self.origin())?;
        map.serialize_entry("completeness", &self.completeness())?;
        map.serialize_entry("findings", self.findings())?;
        map.serialize_entry("notes", self.notes())?;
        map.end()
    }
}
