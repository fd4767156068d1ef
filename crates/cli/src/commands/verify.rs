use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use evidence_bundle_format::{Manifest, printable};
use evidence_replay::Summary;
use evidence_replay::words::{count, number};
use evidence_verify::{Integrity, KeyId, Limits, Source, Trust, Verdict, Verifier, in_parallel};
use serde::Serialize;

use crate::context::{Context, Outcome, Target};
use crate::output::{self, BAD, CAUTION, GOOD};

/// Check that bundles are unchanged since they were signed
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence verify job.zip
  kurahi evidence verify job.zip --trust-key KEYID
  kurahi evidence verify exports/*.zip --trust-file keys.txt --json")]
pub(crate) struct Args {
    /// A zip, a folder or a job id
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// The trusted keys and the limits, for every command that verifies.
#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Fail unless every signer is among the trusted keys; may be repeated
    #[arg(long, value_name = "KEYID", value_parser = key_id)]
    trust_key: Vec<KeyId>,
    /// Trust the key ids in this file: one a line, with `#` before a comment
    #[arg(long, value_name = "FILE")]
    trust_file: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitOptions {
    /// The size of the manifest and of the snapshot index
    #[arg(long, value_name = "N", default_value_t = Limits::default().manifest_bytes)]
    max_manifest_bytes: u64,
    /// The length of a line of the log or the audit slice
    #[arg(long, value_name = "N", default_value_t = Limits::default().line_bytes)]
    max_line_bytes: u64,
    /// How deep JSON may nest
    #[arg(long, value_name = "N", default_value_t = Limits::default().nesting)]
    max_nesting: usize,
    /// The number of files and folders in a bundle
    #[arg(long, value_name = "N", default_value_t = Limits::default().entries)]
    max_entries: usize,
    /// The inflated size of a whole bundle
    #[arg(long, value_name = "N", default_value_t = Limits::default().total_bytes)]
    max_total_bytes: u64,
    /// The number of problems after which a bundle is given up
    #[arg(long, value_name = "N", default_value_t = Limits::default().findings)]
    max_findings: usize,
}

fn key_id(text: &str) -> Result<KeyId, &'static str> {
    KeyId::from_user_input(text).or(Err("expected a whole key id, which is 64 hex digits"))
}

impl Options {
    pub(crate) fn verifier(self) -> Result<Verifier> {
        let Self { trust_key, trust_file, limits } = self;
        let mut trust = (!trust_key.is_empty()).then(|| Trust::from_iter(trust_key));
        for path in trust_file {
            let name = || format!("the trust file {}", path.display());
            trust.get_or_insert_default().merge(Trust::from_file(&path).with_context(name)?);
        }
        let limits = Limits {
            manifest_bytes: limits.max_manifest_bytes,
            line_bytes: limits.max_line_bytes,
            nesting: limits.max_nesting,
            entries: limits.max_entries,
            total_bytes: limits.max_total_bytes,
            findings: limits.max_findings,
        };
        Ok(Verifier { trust, limits, ..Verifier::default() })
    }
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let verifier = self.options.verifier()?;
        let check = |target: &PathBuf| match bundle_path(context, target) {
            Ok(path) => Checked::new(&verifier, &path, Source::Path(&path)),
            Err(error) => Checked::unreadable(&verifier, target, &error),
        };
        print_all(context, &self.targets, check)
    }
}

/// Where a target's bundle is. A finished job's own folder is one.
pub(crate) fn bundle_path(context: &Context, target: &Path) -> Result<PathBuf> {
    Ok(match context.target(target)? {
        Target::Bundle(path) => path,
        Target::Job(job) => job.folder(),
    })
}

/// Checks bundles in parallel and prints their verdicts in order: one in full, many in brief.
pub(crate) fn print_all<T: Sync>(
    context: &Context,
    bundles: &[T],
    check: impl Fn(&T) -> Checked + Sync,
) -> Result<Outcome> {
    if let [bundle] = bundles {
        let checked = check(bundle);
        context.print(&checked, || checked.in_full())?;
        return Ok(Outcome::success_if(checked.verdict.passed()));
    }
    let (total, mut failed) = (bundles.len() as u64, 0);
    let progress = output::progress(total);
    let printed = in_parallel(bundles, check, |_, checked| {
        failed += u64::from(!checked.verdict.passed());
        progress.inc(1);
        progress.suspend(|| context.print(&checked, || checked.in_brief()))
    });
    progress.finish_and_clear();
    printed?;
    if !context.json {
        output::line(match failed {
            0 => format!("{GOOD}PASS{GOOD:#}: all {}", count(total, "bundle")),
            _ => format!("{BAD}FAIL{BAD:#}: {} of {}", number(failed), count(total, "bundle")),
        })?;
    }
    Ok(Outcome::success_if(failed == 0))
}

/// One bundle's verdict, as `--json` prints it.
#[derive(Serialize)]
pub(crate) struct Checked {
    bundle: String,
    #[serde(flatten)]
    pub(crate) verdict: Verdict,
    summary: Option<Summary>,
}

impl Checked {
    /// Verifies `source`, which the user knows as `name`.
    pub(crate) fn new(verifier: &Verifier, name: &Path, source: Source<'_>) -> Self {
        let mut summary = None::<Summary>;
        let verdict =
            verifier.verify_with(source, |event| summary.get_or_insert_default().observe(event));
        let summary = summary.map(|summary| summary.signed(verdict.manifest().is_some()));
        Self { bundle: name.display().to_string(), verdict, summary }
    }

    pub(crate) fn unreadable(verifier: &Verifier, name: &Path, error: &anyhow::Error) -> Self {
        let verdict = verifier.unreadable(format_args!("{error:#}"));
        Self { bundle: name.display().to_string(), verdict, summary: None }
    }

    /// What the bundle is, what is wrong with it, and last the verdict line.
    pub(crate) fn in_full(&self) -> String {
        let verdict = &self.verdict;
        let mut rows = vec![("Bundle", self.bundle.clone())];
        // A manifest that has failed is no source of facts.
        let manifest = verdict.manifest().filter(|_| verdict.integrity() == Integrity::Intact);
        rows.extend(manifest.into_iter().flat_map(facts));
        rows.extend([
            ("Integrity", verdict.integrity().to_string()),
            ("Origin", verdict.origin().to_string()),
            ("Completeness", verdict.completeness().to_string()),
        ]);
        rows.extend(verdict.notes().iter().map(|note| ("Note", note.to_string())));
        rows.extend(verdict.findings().iter().map(|finding| ("Problem", finding.to_string())));
        let rows = rows.iter().map(|(label, text)| format!("{label:14}{}\n", printable(text)));
        rows.chain([verdict_line(verdict)]).collect()
    }

    fn in_brief(&self) -> String {
        let verdict = &self.verdict;
        let line = format!("{} {}: {}", word(verdict), printable(&self.bundle), verdict.reason());
        line + &indented(verdict.findings()) + &indented(verdict.notes())
    }
}

fn facts(manifest: &Manifest) -> Vec<(&'static str, String)> {
    let mut rows = vec![("Job", manifest.job_id.to_string())];
    rows.extend(manifest.agent.iter().map(|agent| ("Agent", agent.to_string())));
    rows.extend(manifest.started_at.iter().map(|time| ("Started", time.to_string())));
    rows.push(("Ended", format!("{}, {}", manifest.ended_at, manifest.status)));
    rows.push(("Events", number(manifest.events.count)));
    let job_end = manifest.recorded.as_ref().map_or(&manifest.signer, |recorded| &recorded.signer);
    rows.push(("Job-end key", job_end.key_id.to_string()));
    if manifest.recorded.is_some() {
        rows.push(("Export key", manifest.signer.key_id.to_string()));
    }
    rows
}

/// Each item on a line of its own, to follow a heading.
pub(crate) fn indented(items: &[impl std::fmt::Display]) -> String {
    items.iter().map(|item| format!("\n  {item}")).collect()
}

/// The verdict line, with its first word in colour.
pub(crate) fn verdict_line(verdict: &Verdict) -> String {
    format!("{}: {}", word(verdict), verdict.reason())
}

fn word(verdict: &Verdict) -> String {
    let style = match verdict.integrity() {
        _ if verdict.passed() => GOOD,
        Integrity::Unsigned => CAUTION,
        _ => BAD,
    };
    format!("{style}{}{style:#}", verdict.word())
}
