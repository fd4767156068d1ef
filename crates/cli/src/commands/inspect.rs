//! What `show`, `replay`, `view` and `tui` share: opening a TARGET, and saying how it verified.

use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_replay::Inspection;
use evidence_verify::{Source, Verifier};
use serde::Serialize;

use super::verify::{Options, indented, verdict_line};
use crate::context::{Context, Target};
use crate::output::BAD;

/// One job, and how to verify it.
#[derive(Debug, clap::Args)]
pub(crate) struct Subject {
    /// A zip, its URL, a folder, a job id or the start of one
    target: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Subject {
    pub(crate) fn open(self, context: &Context) -> Result<Inspection> {
        open(context, &self.options.verifier()?, &self.target)
    }
}

/// Reads a target once, for both its verdict and its events.
pub(crate) fn open(context: &Context, verifier: &Verifier, target: &Path) -> Result<Inspection> {
    #[cfg(feature = "archive")]
    if let Some(download) = super::remote::download(context, verifier, target)? {
        return Ok(Inspection::of(verifier, download.source()));
    }
    Ok(match context.target(target)? {
        Target::Bundle(path) => Inspection::of(verifier, Source::Path(&path)),
        Target::Job(job) => Inspection::of(verifier, Source::StoredJob(&job.folder())),
    })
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
