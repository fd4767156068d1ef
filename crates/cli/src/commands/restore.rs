use std::path::PathBuf;

use anyhow::Result;
use evidence_bundle_format::printable;
use evidence_replay::words::count;
use serde_json::json;

use super::target::TargetArgs;
use super::verdicts::WithVerdict;
use crate::context::{Context, Outcome};
use crate::output;

/// Verify a job, and write one of its files as it was before the job
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence restore job.zip src/main.rs --out main.rs.before")]
pub(crate) struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// The file to restore, as an absolute path or one relative to the job's workspace
    path: String,
    /// Where to write it. No file may exist there yet
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        self.target.with_changes(context, |job, changes| {
            let bytes = changes.restore(&self.path, &std::path::absolute(&self.out)?)?;
            let caveat = changes.doubt_about(&self.path);
            caveat.inspect(|caveat| output::warn(format!("{}: {caveat}", self.path)));
            let path = self.out.display().to_string();
            let written =
                WithVerdict::new(job, json!({ "path": path, "bytes": bytes, "caveat": caveat }));
            let text = || format!("Wrote {} ({})", printable(&path), count(bytes as u64, "byte"));
            context.print(&written, text)?;
            Ok(Outcome::Success)
        })
    }
}
