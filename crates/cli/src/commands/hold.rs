use anyhow::Result;
use serde_json::json;

use crate::context::{Context, Outcome};

/// `hold` if `HELD`, else `release`.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence hold 3f2a
  kurahi evidence release 3f2a")]
pub(crate) struct Args<const HELD: bool> {
    /// A job id, or the start of one
    job: String,
}

impl<const HELD: bool> Args<HELD> {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let job = context.store()?.find_job(&self.job)?;
        let changed = job.set_held(HELD)?;
        let state = match (HELD, changed) {
            (true, true) => "is now under a legal hold",
            (true, false) => "was under a legal hold already",
            (false, true) => "is released from its hold",
            (false, false) => "was not under a hold",
        };
        let value = json!({ "jobId": job.id(), "held": HELD, "changed": changed });
        context.print(&value, || format!("Job {} {state}.", job.id()))?;
        Ok(Outcome::Success)
    }
}
