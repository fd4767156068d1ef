use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_export::{Exported, Exporter, Format};
use evidence_replay::words::count;
use indicatif::DecimalBytes;

use crate::context::{Context, Outcome};
use crate::output;

/// Write one job as a signed bundle, or all the jobs of a period as a pack
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence export 3f2a --out job.zip
  kurahi evidence export 3f2a
  kurahi evidence export --since 2027-01-01 --until 2027-01-31 --out january.zip
  kurahi evidence export --since 2027-02-01 --checkpoint january.txt --out february.zip")]
pub(crate) struct Args {
    /// A job id, or the start of one
    #[arg(required_unless_present = "since", conflicts_with = "pack")]
    job: Option<String>,
    /// Where to write it: a zip if the name ends in .zip, and otherwise a folder [default: evidence-out/JOB]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Include snapshots that hold a secret, and export a log that holds one
    #[arg(long)]
    include_secrets: bool,
    #[command(flatten)]
    pack: super::pack::Args,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let store = context.store()?;
        let exporter = || anyhow::Ok(Exporter::new(&store)?.include_secrets(self.include_secrets));
        let Some(job) = &self.job else {
            return self.pack.run(context, exporter, self.out.as_deref());
        };
        let job = store.find_job(job)?;
        let format = self.out.as_deref().map_or(Format::Dir, Format::of_path);
        let default = Path::new("evidence-out").join(job.id().as_str());
        let exported = exporter()?.export(&job, self.out.as_deref().unwrap_or(&default), format)?;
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
