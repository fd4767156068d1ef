use std::collections::BTreeMap;
use std::fmt;

use evidence_bundle_format::{Gaps, JobFacts, JobId, Manifest, printable};
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::checks::LogCheck;
use crate::defect::Basis;
use crate::finding::Report;
use crate::run::Linked;
use crate::{Check, Defect, Finding, Inclusion, Note};

/// Whether the record has changed since it was signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Integrity {
    /// It has not.
    #[display("unchanged since it was signed")]
    Intact,
    /// A bare log whose chain holds. Nothing signs it yet, so anyone could have written it.
    #[display("the chain holds, but nothing signs it yet")]
    Unsigned,
    /// A check failed, or could not be made.
    #[display("not shown to be unchanged")]
    Broken,
}

/// Who signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Every signer is trusted.
    #[display("every signer is trusted")]
    Trusted,
    /// No trusted key was given, so anyone could have signed.
    #[display("origin not checked, as no trusted key was given")]
    NotChecked,
    /// A signer is not trusted.
    #[display("signed by a key that is not trusted")]
    Untrusted,
    /// The record is not intact, so a signature says nothing about it.
    #[display("unknown")]
    Unknown,
}

/// Whether the log itself admits to a gap. No log can show that the host reported everything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Completeness {
    /// It runs from the job's start to its end.
    #[display("recorded from start to end")]
    Complete,
    /// A cap was reached, and later events were left out.
    #[display("truncated at a cap, so later events are missing")]
    Truncated,
    /// The recorder stopped before the job ended, and the log was closed afterwards.
    #[display("interrupted, so the last events may be missing")]
    Interrupted,
    /// Both of those.
    #[display("truncated at a cap and then interrupted")]
    TruncatedAndInterrupted,
    /// The host missed some steps, or the recorder refused or failed to write some.
    #[display("incomplete, as some steps could not be recorded")]
    StepsLost,
    /// It is a linked job. Its first job tells how complete the run is.
    #[display("only one part of a longer run")]
    Part,
    /// A bare log that has no end yet.
    #[display("the job has not ended")]
    Unfinished,
    /// The record is broken.
    #[display("unknown")]
    Unknown,
}

/// The outcome of verifying. It displays as the verdict line, which is safe for a terminal.
///
/// It serializes as `{ok, chainOk, rootOk, filesOk, keyIdOk, signatureOk, recordedOk, auditSliceOk,
/// snapshotsOk, proofOk, trustedOk, checkpointOk, timestampOk, events, firstBreak, problems,
/// manifest, inclusion, verdict, integrity, origin, completeness, findings, notes}`, where
/// `problems` are the alarms and the findings as text, and `verdict` is the verdict line. A run
/// with linked jobs also has their ids as `linked`.
#[derive(Debug, Clone, derive_more::Display)]
#[must_use]
#[display("{}: {}", self.word(), self.reason())]
pub struct Verdict {
    pub(crate) report: Report,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) inclusion: Option<Inclusion>,
    pub(crate) log: LogCheck,
    pub(crate) linked: Option<Linked>,
    pub(crate) kept: BTreeMap<String, Vec<u8>>,
    pub(crate) alarms: Vec<String>,
}

/// A bundle that has passed. Only [`Verdict::verified`] makes one, so a function that takes this
/// type cannot be handed a mere claim.
#[derive(Debug, Clone, Copy)]
pub struct Verified<'a> {
    verdict: &'a Verdict,
    manifest: &'a Manifest,
}

impl<'a> Verified<'a> {
    /// The manifest. A [`Note`] names any of its fields that nothing signs.
    pub fn manifest(self) -> &'a Manifest {
        self.manifest
    }

    /// The PASS, which also tells the origin, the completeness and the notes.
    pub fn verdict(self) -> &'a Verdict {
        self.verdict
    }
}

impl Verdict {
    /// Whether this is a PASS: signed, intact and, if keys were given, by trusted signers.
    pub fn passed(&self) -> bool {
        self.verified().is_some()
    }

    /// The bundle, if this is a PASS: no check has failed or been left undone, and there is no alarm.
    pub fn verified(&self) -> Option<Verified<'_>> {
        let passed = self.alarms.is_empty() && self.failed_checks().next().is_none();
        self.manifest
            .as_ref()
            .filter(|_| passed)
            .map(|manifest| Verified { verdict: self, manifest })
    }

    /// Whether nothing is wrong: a PASS, or a running job whose chain holds.
    pub fn is_sound(&self) -> bool {
        self.passed() || (self.integrity() == Integrity::Unsigned && self.alarms.is_empty())
    }

    /// Makes this a FAIL, for a reason that is known from outside the bundle. A store's audit log
    /// may show, for instance, that another job was recorded under this id. The checks and the
    /// findings stay as they are, because they describe the bundle itself.
    pub fn raise_alarm(&mut self, reason: impl fmt::Display) {
        self.alarms.push(printable(&reason.to_string()).into_owned());
    }

    /// Whether the record has changed since it was signed.
    pub fn integrity(&self) -> Integrity {
        match self.manifest {
            _ if self.failed_checks().any(|check| check.basis() == Basis::Bundle) => {
                Integrity::Broken
            }
            Some(_) => Integrity::Intact,
            None => Integrity::Unsigned,
        }
    }

    fn failed_checks(&self) -> impl Iterator<Item = Check> {
        Check::ALL.iter().copied().filter(|&check| self.check(check) == Some(false))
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
        let gaps = self.gaps();
        match (gaps.is_truncated(), gaps.interrupted) {
            _ if self.integrity() == Integrity::Broken => Completeness::Unknown,
            _ if !self.log.follower.has_ended() => Completeness::Unfinished,
            (_, false) if self.facts().first_job_id.is_some() => Completeness::Part,
            (false, false) if gaps.has_lost_steps() => Completeness::StepsLost,
            (false, false) => Completeness::Complete,
            (true, false) => Completeness::Truncated,
            (false, true) => Completeness::Interrupted,
            (true, true) => Completeness::TruncatedAndInterrupted,
        }
    }

    /// The [completeness](Self::completeness) in words, with every kind of gap that the log admits.
    pub fn completeness_in_words(&self) -> String {
        match self.completeness() {
            plain @ (Completeness::StepsLost | Completeness::Unknown) => plain.to_string(),
            other if self.gaps().has_lost_steps() => {
                format!("{other}, and some steps could not be recorded")
            }
            whole @ Completeness::Complete => match self.linked_jobs().len() {
                0 => whole.to_string(),
                1 => format!("{whole}, with 1 linked job"),
                count => format!("{whole}, with {count} linked jobs"),
            },
            other => other.to_string(),
        }
    }

    /// Whether one check passed, or `None` if it does not apply. One that could not be made has
    /// not passed.
    pub fn check(&self, check: Check) -> Option<bool> {
        self.report.outcome(check)
    }

    /// Whether a check has not passed only because an earlier fault kept it from being made.
    pub fn was_prevented(&self, check: Check) -> bool {
        !self.report.has_outcome(check)
    }

    /// Everything that is wrong with the bundle itself, likely causes first.
    pub fn findings(&self) -> &[Finding] {
        &self.report.findings
    }

    /// The alarms and then the findings, each as a line that is safe for a terminal.
    pub fn problems(&self) -> Vec<String> {
        self.alarms.iter().cloned().chain(self.findings().iter().map(Finding::to_string)).collect()
    }

    /// What else an auditor should know.
    pub fn notes(&self) -> &[Note] {
        &self.report.notes
    }

    /// The manifest, if it could be read. Unless the record is intact, it is only a claim.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// The manifest, if the record is intact. Its signer may be untrusted, so this is for showing
    /// whose bundle it is. To act on a bundle, use [`verified`](Self::verified).
    pub fn intact_manifest(&self) -> Option<&Manifest> {
        self.manifest().filter(|_| self.integrity() == Integrity::Intact)
    }

    /// Where the job's end stands in the audit log, if the record is intact and has the proof.
    pub fn inclusion(&self) -> Option<&Inclusion> {
        self.inclusion.as_ref().filter(|_| self.integrity() == Integrity::Intact)
    }

    /// What the log says of its job as a whole. Unless the record is intact, it is only a claim.
    pub fn facts(&self) -> &JobFacts {
        self.log.follower.facts()
    }

    /// The linked jobs that were read with it, in order.
    pub fn linked_jobs(&self) -> &[JobId] {
        self.linked.as_ref().map_or(&[], |linked| &linked.jobs)
    }

    /// What the log and those of its [linked jobs](Self::linked_jobs) admit that they lack.
    pub fn gaps(&self) -> Gaps {
        self.linked.as_ref().map_or(self.facts().gaps, |linked| linked.gaps)
    }

    /// The number of lines that were read of the job's own log.
    pub fn events(&self) -> u64 {
        self.facts().count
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
        match self.is_sound() {
            true if self.passed() => "PASS",
            true => "UNSIGNED",
            false => "FAIL",
        }
    }

    /// The rest of the verdict line: what the verdict covers, or the first thing that is wrong.
    pub fn reason(&self) -> String {
        if let Some(alarm) = self.alarms.first() {
            return alarm.clone();
        }
        let (integrity, origin, completeness) =
            (self.integrity(), self.origin(), self.completeness_in_words());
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

impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.passed())?;
        for &check in Check::ALL {
            map.serialize_entry(check.field(), &self.check(check))?;
        }
        map.serialize_entry("events", &self.events())?;
        if !self.linked_jobs().is_empty() {
            map.serialize_entry("linked", self.linked_jobs())?;
        }
        map.serialize_entry("firstBreak", &self.first_break())?;
        map.serialize_entry("problems", &self.problems())?;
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
