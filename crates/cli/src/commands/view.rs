use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use evidence_bundle_format::printable;
use evidence_store::Disk;
use serde_json::json;

use super::target::{Needs, TargetArgs};
use super::verdicts::{WithVerdict, verdict_line};
use crate::context::{Context, Outcome};

/// Verify a job, and write it as one self-contained web page
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence view job.zip --out job.html --trust-key KEYID")]
pub(crate) struct Args {
    /// Where to write the page. It replaces no file but an earlier page
    #[arg(long, value_name = "PAGE.html")]
    out: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let job = self.target.inspect(context, Needs::ALL)?;
        let (page, path) = (evidence_page::render(&job), self.out.display().to_string());
        write_page(&self.out, &page).with_context(|| format!("cannot write {path}"))?;
        let written = WithVerdict::new(&job, json!({ "path": path, "bytes": page.len() }));
        let text = || format!("Wrote {}\n{}", printable(&path), verdict_line(job.verdict()));
        context.print(&written, text)?;
        Ok(Outcome::success_if(job.is_sound()))
    }
}

/// Writes the page, as private as an export.
pub(super) fn write_page(path: &Path, page: &str) -> Result<()> {
    let path = std::path::absolute(path)?;
    evidence_page::check_destination(&path)?;
    Ok(Disk::default().create(&path, page.as_bytes()).map(drop)?)
}
