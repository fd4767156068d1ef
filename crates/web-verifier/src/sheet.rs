//! The result of a check, as one sheet that can be printed and filed.

use evidence_policy::Compliance;
use evidence_replay::words::number;
use evidence_verify::{Timestamp, printable};
use maud::{Markup, html};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::Batch;
use crate::batch::{File, Line};
use crate::inputs::Given;

/// How many items of each list are printed, so that the sheet stays one page.
const PRINTED: usize = 4;

#[wasm_bindgen]
impl Batch {
    /// The HTML of the verdict, with what it is about and what it was held against. `now` is in
    /// milliseconds since 1970.
    pub fn sheet(&self, now: i64) -> String {
        let (inputs, record, confirmation) = (&self.inputs, self.record(), self.confirmation());
        let compliance =
            inputs.policy.as_ref().map(|(given, policy)| (given, self.survey.compliance(policy)));
        let overall =
            overall(&record, compliance.as_ref().map(|(_, it)| it), confirmation.as_ref());
        let trusted = inputs.verifier.trust.iter().flat_map(|trust| trust.key_ids());
        let checkpoints = inputs.verifier.anchors.checkpoints.iter();
        let notes = self.of_each_file(|file| &file.notes);
        let notes = notes.chain(compliance.iter().flat_map(|(_, it)| it.notes()));
        let is_whole = inputs.verifier.trust.is_some() && self.rows.iter().all(|row| row.is_whole);
        let sheet = html! {
            p #overall .notice .(tone(&overall, is_whole)) { b { (overall.word) } ": " (printable(&overall.reason)) }
            dl {
                dt { "Checked at" } dd { (Timestamp::from_millis(now)) ", by this computer’s clock" }
                (self.files_checked())
                @if inputs.verifier.trust.is_none() {
                    dt { "Trusted keys" } dd.doubt { "None were given, so anyone could have signed." }
                }
                (list("Trusted keys", "", trusted.map(|key| html! { code { (key) } })))
                (list("Signed by", "signers", self.signers.iter().map(|key| html! { code { (key) } })))
                (list("Your checkpoint", "", checkpoints.map(|it| html! {
                    (printable(&it.origin)) " at size " (it.size) ", root " code { (it.root) }
                })))
                @if compliance.is_some() || confirmation.is_some() {
                    dt { "The record" } dd #record { (record.word) ": " (printable(&record.reason)) }
                }
                (list("Problems", "findings", self.of_each_file(|file| &file.problems).map(text)))
                @if let Some((given, compliance)) = &compliance {
                    dt { "Policy" } dd { (named(given)) }
                    (list("Its findings", "breaches", compliance.findings().map(|it| html! { b { (it.severity.word()) } " " (it) })))
                }
                @if let Some(((given, _), line)) = inputs.exhibit.as_ref().zip(confirmation) {
                    dt { "Text to confirm" } dd { (named(given)) }
                    @if !line.passed() {
                        dt { "No match" } dd { "Even a changed space is no match. If the text was retyped or pasted, choose a byte-for-byte copy as a file." }
                    }
                    (list("It matches", "matches", self.matches.iter().map(|(job, found)| html! { "job " (job) ", " (found) })))
                }
                (list("Notes", "notes", notes.map(text)))
                @if let Some(checkpoint) = self.checkpoint_to_keep() {
                    dt { "For next time" }
                    dd {
                        a #keep download="checkpoint.txt" { "Save this checkpoint, and give it with the next pack." }
                        pre { (evidence_verify::printable_lines(checkpoint.trim_end())) }
                    }
                }
            }
            p.aside {
                "A PASS shows that the record has not changed since it was signed. It does not show that "
                "everything was recorded, and whoever holds the key can sign another log. This sheet is "
                "not signed, so keep the files with it."
            }
        };
        sheet.into_string()
    }

    /// The HTML of each bundle's verdict, failures first. A button's value is its row.
    pub fn overview(&self) -> String {
        let mut rows = Vec::from_iter(self.rows.iter().enumerate());
        rows.sort_by_key(|(_, row)| row.line.passed());
        let overview = html! {
            @if !rows.is_empty() {
                h2 { "Bundles " small { "Choose one to read its job." } }
                .card.table { table {
                    @for (place, row) in rows {
                        tr {
                            td { span .tag .(tone(&row.line, row.is_whole)) { (row.line.word) } }
                            td { button value=(place) { (printable(row.name.rsplit('/').next().unwrap_or_default())) } }
                            td { (printable(&row.line.reason)) }
                        }
                    }
                } }
            }
        };
        overview.into_string()
    }
}

impl Batch {
    /// The lines of all files, each with its bundle's name if there are several.
    fn of_each_file(&self, lines: fn(&File) -> &Vec<String>) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(move |file| {
            let is_named = self.files.len() > 1 && !file.is_pack;
            let name = if is_named { format!("{}: ", file.given.name) } else { String::new() };
            lines(file).iter().map(move |line| format!("{name}{line}"))
        })
    }

    /// Where not all files can be printed, one digest stands for them all.
    fn files_checked(&self) -> Markup {
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_key(|file| file.line.passed());
        let items = files.iter().map(|file| {
            html! {
                @if files.len() > 1 { b { (file.line.word) } " " }
                (named(&file.given))
                @if files.len() > 1 && file.is_pack { ": " (printable(&file.line.reason)) }
            }
        });
        let mut digests = Vec::from_iter(
            files.iter().filter_map(|file| Some(format!("{}\n", file.given.digest?))),
        );
        digests.sort();
        html! {
            (list(if files.len() == 1 { "File" } else { "Files" }, "files", items))
            @if files.len() > PRINTED {
                dt { "All files" }
                dd #digests { code { (evidence_verify::Digest::of(digests.concat().as_bytes())) } " is the SHA-256 of their digests, sorted, one a line" }
            }
        }
    }
}

/// The sheet's verdict: the policy's if there is one, or else the record's. A text to confirm can
/// turn a PASS into a FAIL, but never the reverse.
fn overall(
    record: &Line,
    compliance: Option<&Compliance<'_>>,
    confirmation: Option<&Line>,
) -> Line {
    let line = compliance.map_or(record.clone(), |it| Line::new(it.passed(), it.reason()));
    match confirmation {
        Some(text) if line.passed() => {
            Line::new(text.passed(), format!("{}; {}", text.reason, line.reason))
        }
        _ => line,
    }
}

/// As on the job page, a PASS with limits is not green.
fn tone(line: &Line, is_whole: bool) -> &'static str {
    match line.word {
        "PASS" if is_whole => "good",
        "FAIL" => "error",
        _ => "caution",
    }
}

fn text(line: String) -> Markup {
    html! { (printable(&line)) }
}

fn named(Given { name, digest }: &Given) -> Markup {
    html! { bdi.name { (printable(name)) } @if let Some(digest) = digest { ", SHA-256 " code { (digest) } } }
}

/// A labelled list, unless it is empty. On paper it says how many items are left out.
fn list(label: &str, class: &str, items: impl Iterator<Item = Markup>) -> Markup {
    let items = Vec::from_iter(items);
    html! {
        @if !items.is_empty() {
            dt { (label) @if items.len() > PRINTED { " (" (number(items.len() as u64)) ")" } }
            dd {
                ul class=(class) tabindex=[(items.len() > PRINTED).then_some(0)] {
                    @for (index, item) in items.iter().enumerate() { li.unprinted[index >= PRINTED] { (item) } }
                }
                @if items.len() > PRINTED { p.printed { "and " (number((items.len() - PRINTED) as u64)) " more" } }
            }
        }
    }
}
