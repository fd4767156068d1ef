use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_bundle_format::{Manifest, printable};
use evidence_replay::Summary;
use evidence_replay::words::{count, number};
use evidence_verify::{Inclusion, Integrity, Limits, Source, Verdict, Verifier, in_parallel};
use serde::Serialize;

use super::trust_options::{AnchorOptions, TrustOptions};
use super::verify_all;
use crate::context::{Context, Outcome, Target};
use crate::output::{self, BAD, CAUTION, GOOD};

/// Check that bundles are unchanged since they were signed
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence verify job.zip
  kurahi evidence verify job.zip --trust-key KEYID
  kurahi evidence verify exports/*.zip --trust-file keys.txt --json
  kurahi evidence verify job.zip --checkpoint january.txt --tsa-cert authority.pem
  kurahi evidence verify s3://evidence/production --trust-file keys.txt
  kurahi evidence verify --all")]
pub(crate) struct Args {
    /// A zip, a folder, a job id, or the URL of a bundle or of a whole archive
    #[arg(required_unless_present = "all", value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// Check the whole store, and that no job in its audit log is missing or replaced
    #[arg(long, conflicts_with_all = ["targets", "consistency_proof"])]
    all: bool,
    #[command(flatten)]
    options: Options,
}

/// The trusted keys and the limits, for every command that verifies.
#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    trust: TrustOptions,
    #[command(flatten)]
    anchors: AnchorOptions,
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
    /// The number of JSON values in one line or file
    #[arg(long, value_name = "N", default_value_t = Limits::default().values)]
    max_values: usize,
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

impl Options {
    pub(crate) fn verifier(self) -> Result<Verifier> {
        let Self { trust, anchors, limits } = self;
        let limits = Limits {
            manifest_bytes: limits.max_manifest_bytes,
            line_bytes: limits.max_line_bytes,
            nesting: limits.max_nesting,
            values: limits.max_values,
            entries: limits.max_entries,
            total_bytes: limits.max_total_bytes,
            findings: limits.max_findings,
        };
        Ok(Verifier {
            trust: trust.read()?,
            anchors: anchors.read()?,
            limits,
            ..Verifier::default()
        })
    }
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let verifier = self.options.verifier()?;
        if self.all {
            return verify_all::run(context, verifier);
        }
        #[cfg(feature = "archive")]
        if let Some(fleet) = super::remote::fleet_among(&self.targets)? {
            return super::remote::verify_fleet(context, &verifier, fleet);
        }
        print_all(context, &self.targets, |target| {
            let check =
                |name: &Path, source: Source<'_>| Checked::new(context, &verifier, name, source);
            with_bundle(context, &verifier, target, check)
                .unwrap_or_else(|error| Checked::unreadable(&verifier, target, &error))
        })
    }
}

/// Calls `read` with the name and the source of a target's bundle. A finished job's own folder is
/// one; any other job fails for want of a manifest.
#[cfg_attr(not(feature = "archive"), expect(unused_variables))]
pub(crate) fn with_bundle<T>(
    context: &Context,
    verifier: &Verifier,
    target: &Path,
    read: impl FnOnce(&Path, Source<'_>) -> T,
) -> Result<T> {
    #[cfg(feature = "archive")]
    if let Some(download) = super::remote::download(context, verifier, target)? {
        return Ok(read(target, download.source()));
    }
    Ok(match context.target(target)? {
        Target::Bundle(path) => read(&path, Source::Path(&path)),
        Target::Job(job) if job.is_finished() => {
            read(&job.folder(), Source::StoredJob(&job.folder()))
        }
        Target::Job(job) => read(&job.folder(), Source::Path(&job.folder())),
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
        let share = if failed == 0 { "all".to_owned() } else { format!("{} of", number(failed)) };
        output::line(pass_or_fail(failed == 0, &format!("{share} {}", count(total, "bundle"))))?;
    }
    Ok(Outcome::success_if(failed == 0))
}

/// One bundle's verdict, as `--json` prints it.
#[derive(Serialize)]
pub(crate) struct Checked {
    pub(super) bundle: String,
    #[serde(flatten)]
    pub(crate) verdict: Verdict,
    pub(super) summary: Option<Summary>,
}

impl Checked {
    /// Verifies `source`, which the user knows as `name`. Only JSON shows the summary.
    pub(crate) fn new(
        context: &Context,
        verifier: &Verifier,
        name: &Path,
        source: Source<'_>,
    ) -> Self {
        let mut summary = None::<Summary>;
        let verdict = verifier.verify_with(source, |event| {
            if context.json {
                summary.get_or_insert_default().observe(event);
            }
        });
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
        rows.extend(verdict.intact_manifest().into_iter().flat_map(facts));
        rows.extend(verdict.inclusion().map(|Inclusion { origin, index, size, .. }| {
            ("Audit proof", format!("leaf {index} of {origin}, at size {size}"))
        }));
        rows.extend([
            ("Integrity", verdict.integrity().to_string()),
            ("Origin", verdict.origin().to_string()),
            ("Completeness", verdict.completeness().to_string()),
        ]);
        rows.extend(verdict.notes().iter().map(|note| ("Note", note.to_string())));
        rows.extend(verdict.findings().iter().map(|finding| ("Problem", finding.to_string())));
        report(&rows, verdict_line(verdict))
    }

    fn in_brief(&self) -> String {
        self.in_brief_as(&self.bundle)
    }

    pub(crate) fn in_brief_as(&self, name: &str) -> String {
        let verdict = &self.verdict;
        let line = format!("{} {}: {}", word(verdict), printable(name), verdict.reason());
        let findings = verdict.findings().iter().map(ToString::to_string);
        let further: Vec<_> = findings.filter(|finding| !line.ends_with(finding)).collect();
        line + &indented(&further) + &indented(verdict.notes())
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
    format!("{}: {}", word(verdict), verdict.reason())
}

/// The last line of a check that has no one verdict behind it.
pub(crate) fn pass_or_fail(passed: bool, reason: &str) -> String {
    let (style, word) = if passed { (GOOD, "PASS") } else { (BAD, "FAIL") };
    format!("{style}{word}{style:#}: {}", printable(reason))
}

fn word(verdict: &Verdict) -> String {
    let style = match verdict.integrity() {
        _ if verdict.passed() => GOOD,
        Integrity::Unsigned => CAUTION,
        _ => BAD,
    };
    format!("{style}{}{style:#}", verdict.word())
}
