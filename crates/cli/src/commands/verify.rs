use std::path::PathBuf;

use anyhow::Result;
use evidence_replay::Summary;
use evidence_replay::words::{count, number};
use evidence_verify::fleet::CheckedBundle;
use evidence_verify::in_parallel;
use indicatif::ProgressBar;

use super::target::Target;
use super::verdicts::{in_brief, in_full, pass_or_fail};
use super::verifier_options::VerifierOptions;
use super::verify_all;
use crate::context::{Context, Outcome};
use crate::output;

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
    options: VerifierOptions,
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
        print_all(context, &self.targets, |name| {
            let (name, (verdict, summary)) = match Target::open(context, &verifier, name) {
                Ok(target) => (target.name.clone(), context.verify(&verifier, target.bundle())),
                Err(error) => (name.clone(), (verifier.unreadable(format!("{error:#}")), None)),
            };
            CheckedBundle { url: name.display().to_string(), verdict, summary }
        })
    }
}

/// Checks bundles in parallel and prints their verdicts in order: one in full, many in brief.
fn print_all(
    context: &Context,
    bundles: &[PathBuf],
    check: impl Fn(&PathBuf) -> CheckedBundle<Option<Summary>> + Sync,
) -> Result<Outcome> {
    let describe = if bundles.len() == 1 { in_full } else { in_brief };
    let (total, mut failed) = (bundles.len() as u64, 0);
    let progress = if total > 1 { output::progress(total) } else { ProgressBar::hidden() };
    in_parallel(bundles, check, |_, checked| {
        failed += u64::from(!checked.verdict.passed());
        progress.inc(1);
        progress.suspend(|| context.print(&checked, || describe(&checked.url, &checked.verdict)))
    })?;
    drop(progress);
    if !context.json && total > 1 {
        let share = if failed == 0 { "all".to_owned() } else { format!("{} of", number(failed)) };
        output::line(pass_or_fail(failed == 0, &format!("{share} {}", count(total, "bundle"))))?;
    }
    Ok(Outcome::success_if(failed == 0))
}
