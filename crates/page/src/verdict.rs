//! What the verifier found, which comes before anything that the bundle says.

use evidence_replay::Inspection;
use evidence_verify::{Check, Completeness, Integrity, Origin, Verdict};
use maud::{Markup, html};

pub(crate) fn banner(job: &Inspection) -> Markup {
    let verdict = job.verdict();
    let tone = match job.is_sound() {
        true if verdict.passed() => "good",
        true => "caution",
        false => "error",
    };
    html! {
        section #verdict .(tone) aria-label="Verdict" {
            .summary {
                strong.word { (verdict.word()) }
                p.reason { (verdict.reason()) }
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

fn is_cut_short(verdict: &Verdict) -> bool {
    verdict.integrity() == Integrity::Intact && verdict.completeness() != Completeness::Complete
}

fn checks(verdict: &Verdict) -> Markup {
    html! {
        ul.checks {
            @for &check in Check::ALL {
                @match verdict.check(check) {
                    Some(true) => li.good { b aria-label="passed" { "✓" } (check) },
                    Some(false) => li.error { b aria-label="not passed" { "✕" } (check) },
                    None => {},
                }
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
