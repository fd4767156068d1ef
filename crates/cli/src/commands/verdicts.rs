//! How verdicts are printed, by every command that verifies.

use evidence_replay::Inspection;
use evidence_replay::words::number;
use evidence_verify::{Inclusion, Manifest, Verdict, printable};
use serde::Serialize;

use crate::output::{BAD, CAUTION, GOOD};

/// A verdict line.
pub(crate) struct Conclusion {
    pub(crate) word: &'static str,
    pub(crate) reason: String,
}

impl Conclusion {
    pub(crate) fn new(passed: bool, reason: String) -> Self {
        Self { word: if passed { "PASS" } else { "FAIL" }, reason }
    }

    pub(crate) fn of(verdict: &Verdict) -> Self {
        Self { word: verdict.word(), reason: verdict.reason() }
    }

    /// With its first word in colour.
    pub(crate) fn line(&self) -> String {
        format!("{}: {}", self.coloured_word(), printable(&self.reason))
    }

    /// As one line among those of other things.
    pub(crate) fn about(&self, name: &str) -> String {
        format!("{} {}: {}", self.coloured_word(), printable(name), printable(&self.reason))
    }

    fn coloured_word(&self) -> String {
        let style = match self.word {
            "PASS" => GOOD,
            "FAIL" => BAD,
            _ => CAUTION,
        };
        format!("{style}{}{style:#}", self.word)
    }
}

impl std::fmt::Display for Conclusion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.word, self.reason)
    }
}

/// What the bundle `name` is and what is wrong with it, to stand above the verdict line.
pub(crate) fn in_full(name: &str, verdict: &Verdict) -> String {
    let mut rows = vec![("Bundle", name.to_owned())];
    rows.extend(verdict.intact_manifest().into_iter().flat_map(facts));
    rows.extend(verdict.inclusion().map(|Inclusion { origin, index, size, .. }| {
        ("Audit proof", format!("leaf {index} of {origin}, at size {size}"))
    }));
    rows.extend([
        ("Integrity", verdict.integrity().to_string()),
        ("Origin", verdict.origin().to_string()),
        ("Completeness", verdict.completeness_in_words()),
    ]);
    rows.extend(verdict.notes().iter().map(|note| ("Note", note.to_string())));
    rows.extend(verdict.findings().iter().map(|finding| ("Problem", finding.to_string())));
    report(&rows, String::new()).trim_end_matches('\n').to_owned()
}

/// One line about the bundle `name`, and below it whatever that line leaves out.
pub(crate) fn in_brief(name: &str, verdict: &Verdict) -> String {
    let line = Conclusion::of(verdict).about(name);
    let findings = verdict.findings().iter().map(ToString::to_string);
    let further: Vec<_> = findings.filter(|finding| !line.ends_with(finding)).collect();
    line + &indented(&further) + &indented(verdict.notes())
}

fn facts(manifest: &Manifest) -> Vec<(&'static str, String)> {
    let mut rows = vec![("Job", manifest.job_id.to_string())];
    rows.extend(manifest.agent.iter().map(|agent| ("Agent", agent.to_string())));
    rows.extend(manifest.started_at.iter().map(|time| ("Started", time.to_string())));
    rows.push(("Ended", format!("{}, {}", manifest.ended_at, manifest.status)));
    rows.push(("Events", number(manifest.events.count)));
    let job_end = manifest.recorded.as_ref().map_or(&manifest.signer, |recorded| &recorded.signer);
    rows.push(("Job-end key", job_end.key_id.to_string()));
    rows.push(match manifest.recorded {
        Some(_) => ("Export key", manifest.signer.key_id.to_string()),
        None => ("Contents", "the log alone, without audit entries or snapshots".to_owned()),
    });
    rows
}

/// Labelled rows, and last the verdict.
pub(crate) fn report(rows: &[(&str, String)], verdict: String) -> String {
    let rows = rows.iter().map(|(label, text)| format!("{label:14}{}\n", printable(text)));
    rows.chain([verdict]).collect()
}

/// Each item on a line of its own, to follow a heading.
pub(crate) fn indented(items: &[impl std::fmt::Display]) -> String {
    items.iter().map(|item| format!("\n  {item}")).collect()
}

/// The verdict line, with its first word in colour.
pub(crate) fn verdict_line(verdict: &Verdict) -> String {
    Conclusion::of(verdict).line()
}

/// The last line of a check that has no one verdict behind it.
pub(crate) fn pass_or_fail(passed: bool, reason: &str) -> String {
    Conclusion::new(passed, reason.to_owned()).line()
}

/// The verdict line with what is wrong, to stand above anything that the job says.
pub(crate) fn heading(job: &Inspection) -> String {
    let verdict = job.verdict();
    let notes: Vec<_> = verdict.notes().iter().map(|note| format!("note: {note}")).collect();
    let text = verdict_line(verdict) + &indented(verdict.findings()) + &indented(&notes);
    if job.is_sound() || job.replay().total() == 0 {
        return text;
    }
    format!("{text}\n{BAD}{}{BAD:#}", Inspection::WARNING)
}

/// A command's JSON, with the verdict beside its own fields.
#[derive(Serialize)]
pub(crate) struct WithVerdict<T> {
    #[serde(flatten)]
    fields: T,
    /// True for a PASS alone, so false for a running job.
    verified: bool,
    verdict: String,
}

impl<T> WithVerdict<T> {
    pub(crate) fn new(job: &Inspection, fields: T) -> Self {
        Self { fields, verified: job.verdict().passed(), verdict: job.verdict().to_string() }
    }
}

/// Printable values, lined up after their labels.
pub(crate) fn labelled(rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let lines: Vec<_> =
        rows.iter().map(|(label, text)| format!("{label:width$}  {text}")).collect();
    lines.join("\n")
}
