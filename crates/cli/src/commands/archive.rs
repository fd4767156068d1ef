use anyhow::Result;
use evidence_archive::UploadReport;
use evidence_recorder::JobId;
use evidence_replay::words::{count, number};
use indicatif::DecimalBytes;

use super::remote;
use crate::context::{Context, Outcome, usage_error};
use crate::output;

/// Copy finished jobs, the audit log and a checkpoint to S3 or a folder
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence archive --to s3://evidence/production
  kurahi evidence archive --to file:///srv/evidence

For S3, set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and for a compatible server AWS_ENDPOINT_URL.")]
pub(crate) struct Args {
    /// The archive, as s3://BUCKET/PREFIX or file:///FOLDER [default: the setting `archive`]
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// Archive this job although its log holds a secret. Revoke the secret first
    #[arg(long, value_name = "JOB")]
    despite_secret: Vec<JobId>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let store = context.existing_store()?;
        let url = match (self.to, store.settings()?.archive) {
            (Some(url), _) => remote::parse(&url)?,
            (None, Some(url)) => anyhow::Context::context(url.parse(), "the setting `archive`")?,
            (None, None) => {
                return Err(usage_error("give --to URL, or set `evidence.archive` in kolo.json"));
            }
        };
        let archive = remote::open(context, url)?.despite_secret_in(self.despite_secret);
        let report = archive.upload(&store, output::show_progress())?;
        report.warnings.iter().for_each(output::warn);
        for job in &report.failed {
            output::error(format_args!("job {} is not archived: {}", job.job_id, job.reason));
        }
        if let Some(problem) = &report.audit_problem {
            output::error(format_args!("the audit log is not archived: {problem}"));
        }
        context.print(&report, || describe(&report))?;
        Ok(Outcome::success_if(report.ok))
    }
}

fn describe(report: &UploadReport) -> String {
    let jobs = count(report.archived.len() as u64, "job");
    let bytes = DecimalBytes(report.archived.iter().map(|job| job.bytes).sum());
    let others = [
        (report.present, "already there"),
        (report.unfinished, "not ended"),
        (report.not_checked.len(), "not checked"),
        (report.failed.len(), "failed"),
    ];
    let others = others.into_iter().filter(|(jobs, _)| *jobs > 0);
    let others: String =
        others.map(|(jobs, why)| format!("; {} {why}", number(jobs as u64))).collect();
    format!("Archived {jobs} ({bytes}) to {}{others}", report.gateway)
}
