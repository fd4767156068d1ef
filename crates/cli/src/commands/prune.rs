use anyhow::Result;
use evidence_replay::words::count;
use evidence_store::{Prune, PruneReport};
use indicatif::DecimalBytes;

use crate::context::{Context, Outcome};
use crate::output;

/// Remove the jobs that are older than the retention period
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence prune --dry-run
  kurahi evidence prune --days 365")]
pub(crate) struct Args {
    /// Keep jobs for this many days [default: the setting retentionDays, else 30]
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Also remove jobs that another program recorded, although its holds cannot be seen from here
    #[arg(long)]
    include_foreign: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let store = context.store_or_warn()?;
        let mut options = Prune::from(&store.whole_settings()?);
        options.days = self.days.unwrap_or(options.days);
        (options.dry_run, options.include_foreign) = (self.dry_run, self.include_foreign);
        if !self.dry_run {
            store.clear_up().unwrap_or_else(output::warn);
        }
        let report = store.prune(options)?;
        evidence_index::update(&store)?;
        context.print(&report, || describe(&report))?;
        Ok(Outcome::Success)
    }
}

fn describe(report: &PruneReport) -> String {
    let jobs = |number: usize| count(number as u64, "job");
    let verb = if report.dry_run { "Would remove" } else { "Removed" };
    let mut lines: Vec<_> = report
        .removed
        .iter()
        .map(|job| format!("{verb} {}, ended {}", job.job_id, job.ended_at))
        .collect();
    let bytes = DecimalBytes(report.removed.iter().map(|job| job.bytes).sum());
    lines.push(format!(
        "{verb} {} ({bytes}) that ended before {}. Kept {}.",
        jobs(report.removed.len()),
        report.cutoff,
        report.kept
    ));
    let reasons = [
        (report.held, "under a legal hold, or named gov-…"),
        (
            report.foreign,
            "recorded by another program, although its holds cannot be seen from here (--include-foreign removes them)",
        ),
        (report.unarchived, "not in the archive yet (run `archive`)"),
        (
            report.postdated,
            "the audit log has the end later, as after a wrong clock, or not yet (run `seal`)",
        ),
    ];
    let left = reasons.into_iter().filter(|(number, _)| *number > 0);
    lines.extend(
        left.map(|(number, reason)| format!("Left {} past retention: {reason}.", jobs(number))),
    );
    lines.extend(
        report
            .damaged
            .iter()
            .map(|job| format!("Left {job}: its manifest is damaged (run `verify` on it).")),
    );
    lines.join("\n")
}
