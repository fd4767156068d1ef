use std::io::{IsTerminal, stdout};

use anyhow::Result;
use evidence_bundle_format::printable_lines;
use evidence_diff::{Obstacle, Patch};

use super::target::TargetArgs;
use super::verdicts::WithVerdict;
use crate::context::{Context, Outcome};
use crate::output;

/// Verify a job, and print its changes as a diff that `git apply -R` undoes
///
/// Paths are relative to the job's workspace. Each file that cannot be shown is named on standard
/// error, and is a failure if it was asked for.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence diff job.zip
  kurahi evidence diff 3f2a src/ | git apply -R")]
pub(crate) struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Print only these files, or the files in these folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Also print the files that hold a secret
    #[arg(long)]
    include_secrets: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        self.target.with_changes(context, |job, changes| {
            let patch = changes.including_secrets(self.include_secrets).patch(&self.paths)?;
            if context.json {
                output::json(&WithVerdict::new(job, &patch))?;
            } else if stdout().is_terminal() {
                output::exact(&printable_lines(&patch.text))?;
            } else {
                output::exact(&patch.text)?;
            }
            if let Some(first) = &job.replay().account().summary.first_job_id {
                output::warn(format!("this is only a part of the run of job {first}"));
            }
            warn(&patch, job.replay().account().workspace());
            Ok(Outcome::success_if(self.paths.is_empty() || patch.not_shown.is_empty()))
        })
    }
}

fn warn(patch: &Patch, workspace: Option<&str>) {
    if patch.root.as_deref() == Some("/") && workspace != Some("/") && !patch.files.is_empty() {
        output::warn("the paths start from /, and not from a workspace");
    }
    for file in &patch.not_shown {
        let is_secret = file.reason == Obstacle::HoldsSecret.to_string();
        let hint = if is_secret { "; --include-secrets prints it" } else { "" };
        output::warn(format!("cannot show {}: {}{hint}", file.path, file.reason));
    }
    for file in &patch.caveats {
        output::warn(format!("{}: {}", file.path, file.reason));
    }
    if patch.may_have_changed_more {
        output::warn(
            "more may have changed: a call such as a shell's was not observed, or steps are missing",
        );
    }
}
