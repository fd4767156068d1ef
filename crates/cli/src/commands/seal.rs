use anyhow::Result;
use evidence_bundle_format::printable;
use evidence_recorder::SealReport;

use crate::context::{Context, Outcome};
use crate::output;

/// Close and sign the jobs that were left open by a crash
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence seal
  kurahi evidence seal 3f2a --assume-dead")]
pub(crate) struct Args {
    /// The jobs to seal, each as an id or the start of one [default: every unfinished job]
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Seal these jobs although another program recorded them. Make sure that it has stopped
    #[arg(long, requires = "jobs")]
    assume_dead: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let store = context.store_or_warn()?;
        store.clear_up().unwrap_or_else(output::warn);
        let named = self.jobs.iter().map(|job| store.find_job(job));
        let jobs = if self.jobs.is_empty() { store.jobs() } else { named.collect() }?;
        let report = if jobs.is_empty() {
            SealReport::default()
        } else {
            context.recorder()?.seal_jobs(jobs, self.assume_dead)
        };
        context.print(&report, || describe(&report))?;
        Ok(Outcome::success_if(report.is_ok()))
    }
}

fn describe(report: &SealReport) -> String {
    let sealed = report.sealed.iter().map(|job| format!("Sealed {job}"));
    let skipped = report
        .skipped
        .iter()
        .map(|job| format!("Left {}: {}", job.job_id, printable(&job.reason.to_string())));
    let lines: Vec<_> = sealed.chain(skipped).collect();
    if lines.is_empty() { "Nothing to seal.".to_owned() } else { lines.join("\n") }
}
