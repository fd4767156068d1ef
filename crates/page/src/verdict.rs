//! What the verifier found, which comes before anything that the bundle says.

use std::collections::BTreeMap;

use evidence_replay::Inspection;
use evidence_verify::{Check, Completeness, Defect, Integrity, Origin, Verdict};
use maud::{Markup, html};

use crate::faults::Fault;
use crate::medium::Medium;

/// The banner names this many faulty steps. The others are marked only in the list of steps.
const MOST_FAULTS_NAMED: usize = 5;

pub(crate) fn banner(job: &Inspection, faults: &BTreeMap<usize, Fault>, medium: Medium) -> Markup {
    let (verdict, doubts) = (job.verdict(), doubts(job.verdict()));
    let is_root_wrong = verdict.findings().iter().any(|it| it.defect == Defect::WrongRoot);
    html! {
        section #verdict .(tone(verdict)) aria-label="Verdict" {
            .summary {
                strong.word { (verdict.word()) }
                div {
                    p.plain { (plain_words(verdict)) @if !doubts.is_empty() { ", but " (doubts.join(", and ")) } "." }
                    p.reason { (verdict.reason()) }
                }
            }
            @if !faults.is_empty() {
                ul.faults { @for (step, fault) in faults.iter().take(MOST_FAULTS_NAMED) {
                    li { a href=(medium.step_href(*step)) { "Step " (step) } " " (fault.words()) }
                } }
            } @else if is_root_wrong {
                p.faults { "The log is not the one that was signed. Which of its steps differ cannot be told." }
            }
            @if !verdict.findings().is_empty() {
                ul.findings { @for finding in verdict.findings() { li { (finding) } } }
            }
            dl {
                @for (label, key) in job.signers() { dt { (label) } dd { code { (key) } } }
                @if verdict.origin() == Origin::NotChecked {
                    dt.doubt { "Not checked" }
                    dd { "Anyone can make a key. Compare this one with the id that the operator gave you." }
                }
                @if is_cut_short(verdict) { dt.doubt { "Incomplete" } dd { (verdict.completeness_in_words()) } }
                @for note in verdict.notes() { dt { "Note" } dd { (note) } }
            }
            (checks(verdict))
        }
    }
}

pub(crate) fn tone(verdict: &Verdict) -> &'static str {
    match verdict.is_sound() {
        true if verdict.passed() && doubts(verdict).is_empty() => "good",
        true => "caution",
        false => "error",
    }
}

/// The verdict in a word or few.
pub(crate) fn title(verdict: &Verdict) -> String {
    let limits = if doubts(verdict).is_empty() { "" } else { " with limits" };
    format!("{}{limits}", verdict.word())
}

/// What keeps a PASS from being a full one.
fn doubts(verdict: &Verdict) -> Vec<&'static str> {
    let doubts = [
        (verdict.origin() == Origin::NotChecked, "who signed it was not checked"),
        (is_cut_short(verdict), "it is incomplete"),
    ];
    doubts
        .into_iter()
        .filter(|(holds, _)| *holds && verdict.passed())
        .map(|(_, words)| words)
        .collect()
}

fn plain_words(verdict: &Verdict) -> &'static str {
    let mut defects = verdict.findings().iter().map(|finding| finding.defect);
    match verdict.integrity() {
        Integrity::Broken if defects.any(shows_a_change) => {
            "This record was changed after it was made"
        }
        Integrity::Broken => "This record could not be checked",
        _ if verdict.passed() => "This record is unchanged",
        _ if verdict.is_sound() => "This record is not signed yet",
        _ if verdict.origin() == Origin::Untrusted => {
            "This record was not signed by a key that you trust"
        }
        _ if defects.next().is_some() => {
            "This record is not tied to your checkpoint or timestamp authority"
        }
        _ => "This record does not agree with what else is known of the job",
    }
}

/// A bundle that cannot be read, or that lacks what the auditor asked for, may well be unchanged.
fn shows_a_change(defect: Defect) -> bool {
    use Defect::*;
    let is_unread = matches!(
        defect,
        Unreadable
            | OverLimit
            | NotAZip
            | ZipCutShort
            | ZipUnsupported
            | NoManifest
            | SeveralBundles
            | UnknownAlgorithm
            | UnknownVersion
    );
    !is_unread && !matches!(defect.check(), Check::Trust | Check::Checkpoint | Check::Timestamp)
}

fn is_cut_short(verdict: &Verdict) -> bool {
    verdict.integrity() == Integrity::Intact && verdict.completeness() != Completeness::Complete
}

fn checks(verdict: &Verdict) -> Markup {
    let is_unmade = |check: &Check| {
        verdict.was_prevented(*check)
            || (*check == Check::Trust && verdict.origin() == Origin::NotChecked)
    };
    let (unmade, made): (Vec<_>, Vec<_>) = Check::ALL.iter().copied().partition(is_unmade);
    html! {
        ul.checks {
            @for check in made {
                @match verdict.check(check) {
                    Some(true) => li.good { b role="img" aria-label="passed" { "✓" } (check) },
                    Some(false) => li.error { b role="img" aria-label="failed" { "✕" } (check) },
                    None => {},
                }
            }
            @if !unmade.is_empty() {
                li.unmade { "Not checked: " (Vec::from_iter(unmade.iter().map(Check::to_string)).join(", ")) }
            }
        }
    }
}

pub(crate) fn small_print() -> Markup {
    html! {
        footer {
            "A PASS shows that the record has not changed since it was signed. It does not show "
            "that everything was recorded, and whoever holds the key can sign another log. A saved "
            "or printed copy of this page is not signed: to be sure, run "
            code { "kurahi evidence verify" } " on the bundle yourself."
        }
    }
}
