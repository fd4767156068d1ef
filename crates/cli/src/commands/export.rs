use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_export::{Exported, Exporter, Format};
use evidence_replay::words::count;
use indicatif::DecimalBytes;

use crate::context::{Context, Outcome};
use crate::output;

/// Write a finished job as a signed bundle
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence export 3f2a --out job.zip
  kurahi evidence export 3f2a")]
pub(crate) struct Args {
    /// A job id, or the start of one
    job: String,
    /// A zip if it ends in .zip, else a folder [default: evidence-out/JOB]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Include snapshots that hold a secret, and export a log that holds one
    #[arg(long)]
    include_secrets: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let job = context.store()?.find_job(&self.job)?;
        let format = self.out.as_deref().map_or(Format::Dir, Format::of_path);
        let out = self.out.unwrap_or_else(|| Path::new("evidence-out").join(job.id().as_str()));
        let exporter = Exporter::new(job.store())?.include_secrets(self.include_secrets);
        let exported = exporter.export(&job, &out, format)?;
        warn(&exported);
        context.print(&exported, || describe(&exported))?;
        Ok(Outcome::Success)
    }
}

pub(super) fn warn(exported: &Exported) {
    exported.contents.warnings().into_iter().for_each(output::warn);
    if !exported.contents.withheld.is_empty() {
        output::warn(
            "to include withheld contents on purpose, run `export` with --include-secrets",
        );
    }
}

pub(super) fn describe(Exported { path, bytes, contents, .. }: &Exported) -> String {
    let withheld = match contents.withheld.len() {
        0 => String::new(),
        files => format!("; {files} withheld for holding a secret"),
    };
    let linked = match contents.linked.len() {
        0 => String::new(),
        jobs => format!(", with {}", count(jobs as u64, "linked job")),
    };
    format!(
        "Exported {}: {} files, {}{linked}{withheld}",
        path.display(),
        contents.files,
        DecimalBytes(*bytes)
    )
}
