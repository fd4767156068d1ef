//! `export --since`: the jobs of a period, as a pack.

use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_export::{Exporter, Format, PackRequest, Packed};
use evidence_index::Moment;
use evidence_ledger::read_checkpoint;
use evidence_verify::{JobId, printable};
use indicatif::DecimalBytes;

use super::verdicts::indented;
use crate::context::{Context, Outcome, usage_error};
use crate::output;

const REVEALED: &str = "of other agents it has only the audit entries: their jobs' ids, names and times, and the tools that were denied";

#[derive(Debug, clap::Args)]
#[group(id = "pack")]
#[command(next_help_heading = "Options for a pack")]
pub(super) struct Args {
    /// Write a pack of the jobs that ended at or after this time. Give a day in UTC, an RFC 3339
    /// time, or an age such as 30d
    #[arg(long, value_name = "TIME", requires = "out")]
    since: Option<Moment>,
    /// Leave out the jobs that ended after this time, or after the end of this day [default: now]
    #[arg(long, value_name = "TIME", requires = "since")]
    until: Option<Moment>,
    /// Include only this agent's jobs
    #[arg(long, value_name = "NAME", requires = "since")]
    agent: Option<String>,
    /// Make the pack's audit log reach back to this checkpoint, which the auditor has kept
    #[arg(long, value_name = "FILE", requires = "since")]
    checkpoint: Vec<PathBuf>,
    /// Include this job although its log holds a secret; may be repeated
    #[arg(long, value_name = "JOB", requires = "since")]
    despite_secret: Vec<JobId>,
}

impl Args {
    pub(super) fn run(
        &self,
        context: &Context,
        exporter: impl FnOnce() -> Result<Exporter>,
        out: Option<&Path>,
    ) -> Result<Outcome> {
        let out = out.filter(|out| Format::of_path(out) == Format::Zip);
        let (Some(since), Some(out)) = (self.since, out) else {
            return Err(usage_error("a pack is one zip, so --out must end in .zip"));
        };
        let now = context.existing_store()?.now();
        let mut request = PackRequest::since(since.first(now));
        (request.until, request.agent) = (self.until.map(|it| it.last(now)), self.agent.clone());
        for path in &self.checkpoint {
            request.checkpoints.push(read_checkpoint(path)?);
        }
        let exporter = exporter()?.despite_secret_in(self.despite_secret.clone());
        let packed = exporter.pack(&request, out, output::show_progress())?;
        packed.warnings.iter().for_each(output::warn);
        packed.check.problems.iter().for_each(output::warn);
        packed.check.not_checked.iter().for_each(output::warn);
        context.print(&packed, || describe(&packed))?;
        Ok(Outcome::success_if(packed.ok))
    }
}

fn describe(Packed { path, bytes, check, scope, .. }: &Packed) -> String {
    let mut notes = Vec::from_iter(check.gateways.iter().flat_map(|gateway| gateway.notes()));
    notes.extend(scope.agent.as_ref().map(|_| REVEALED.to_owned()));
    let verdict = (!check.ok).then(|| format!("\nIts check will end in {}.", check.word()));
    format!(
        "Exported {}: {}, {}{}{}",
        printable(&path.to_string_lossy()),
        check.contents(),
        DecimalBytes(*bytes),
        indented(&notes),
        verdict.unwrap_or_default()
    )
}
