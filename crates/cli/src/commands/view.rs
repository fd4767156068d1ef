use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use evidence_bundle_format::{layout, printable};
use evidence_store::Disk;
use serde_json::json;

use super::inspect::{Subject, WithVerdict};
use super::verify::verdict_line;
use crate::context::{Context, Outcome};

const DOCTYPE: &[u8] = b"<!doctype html";

/// Verify a job, and write it as one self-contained web page
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence view job.zip --out job.html --trust-key KEYID")]
pub(crate) struct Args {
    /// Where to write the page. Only an earlier page is written over
    #[arg(long, value_name = "PAGE.html")]
    out: PathBuf,
    #[command(flatten)]
    subject: Subject,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let job = self.subject.open(context)?;
        let (page, path) = (evidence_page::render(&job), self.out.display().to_string());
        write_page(&self.out, &page).with_context(|| format!("cannot write {path}"))?;
        let written = WithVerdict::new(&job, json!({ "path": path, "bytes": page.len() }));
        let text = || format!("Wrote {}\n{}", printable(&path), verdict_line(job.verdict()));
        context.print(&written, text)?;
        Ok(Outcome::success_if(job.is_sound()))
    }
}

/// Writes the page, as private as an export, unless that would harm evidence.
fn write_page(path: &Path, page: &str) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let is_bundle = |folder: &Path| {
        [layout::EVENTS, layout::MANIFEST].iter().all(|name| folder.join(name).exists())
    };
    ensure!(!is_bundle(folder), "it is inside a bundle, which would then fail to verify");
    if path.is_file() {
        let mut start = Vec::new();
        File::open(&path)?.take(DOCTYPE.len() as u64).read_to_end(&mut start)?;
        let replaceable = start.is_empty() || start.eq_ignore_ascii_case(DOCTYPE);
        ensure!(replaceable, "it exists and is not a web page");
    }
    Disk::default().create(&path, page.as_bytes())?;
    Ok(())
}
