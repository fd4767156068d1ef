use anyhow::Result;
use evidence_export::redact::Redactor;
use evidence_replay::words::count;
use evidence_store::{Erase, ErasedJob};
use evidence_verify::printable;
use indicatif::DecimalBytes;
use serde_json::json;

use crate::context::{Context, Outcome};
use crate::output;

const UNKNOWN_COPIES: &str = "Backups, an agent's own transcripts and pages made by `view` are not known here, and stay too.";

/// Remove chosen jobs, and note in the audit log that they were erased
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence erase 3f2a91c0 --reason 'request 2027-014' --dry-run
  kurahi evidence erase 3f2a91c0 nightly-41 --reason 'request 2027-014'")]
pub(crate) struct Args {
    /// A whole job id, or the first 8 characters or more of a random one
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<String>,
    /// Why they are erased. Auditors see this for good, so give a ticket's number and no personal data
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Only say what would be removed, and what would stay
    #[arg(long)]
    dry_run: bool,
    /// Also erase jobs that another program recorded, although its holds cannot be seen from here
    #[arg(long)]
    include_foreign: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let store = context.store()?;
        let redactor = Redactor::with_patterns(&store.settings()?.redact_patterns)?;
        let mut options = Erase::because(redactor.text(&self.reason, usize::MAX).as_str());
        (options.dry_run, options.include_foreign) = (self.dry_run, self.include_foreign);
        let erased = store.erase(&self.jobs, &options)?;
        let ids = Vec::from_iter(erased.iter().map(|job| job.job_id.clone()));
        if !self.dry_run {
            evidence_index::erase(&store, &ids)?;
        }
        let mut children = Vec::new();
        for id in &ids {
            children
                .extend(evidence_index::children(&store.job(id.clone()), output::show_progress())?);
        }
        children.retain(|child| !ids.contains(child));
        let verb = if self.dry_run { "Would erase" } else { "Erased" };
        let report = json!({ "dryRun": self.dry_run, "reason": options.reason, "erased": erased, "children": children });
        context.print(&report, || {
            let jobs = erased.iter().map(|job| format!("{verb} {}\n", describe(job)));
            let children =
                children.iter().map(|id| format!("Left job {id}, which one of these started.\n"));
            jobs.chain(children).collect::<String>() + UNKNOWN_COPIES
        })?;
        Ok(Outcome::Success)
    }
}

fn describe(ErasedJob { job_id, bytes, exports, other_copies, .. }: &ErasedJob) -> String {
    let mut text = match bytes {
        0 => format!("job {job_id}, whose log had gone before"),
        _ => format!("job {job_id} ({})", DecimalBytes(*bytes)),
    };
    if !exports.is_empty() {
        text += &format!(", with {} in the state folder", count(exports.len() as u64, "export"));
    }
    let stays = other_copies
        .iter()
        .map(|copy| format!("\n  Out of reach: {}", printable(&copy.to_string())));
    text + &stays.collect::<String>()
}
