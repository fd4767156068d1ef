use std::path::PathBuf;

use anyhow::Result;
use evidence_ledger::Ledger;
use evidence_replay::words::{count, number};

use crate::context::{Context, Outcome};
use crate::output;

/// Copy the state folder safely, even while jobs are being recorded
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence backup --to /backups/kolo-2027-01-02

The copy holds the signing key and unredacted snapshots. To restore it, put it in the state folder's place.")]
pub(crate) struct Args {
    /// A folder that is new or empty
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let ledger = Ledger::new(context.existing_store()?);
        let backup = ledger.back_up(&self.to, output::show_progress())?;
        context.print(&backup, || {
            let (jobs, path) = (count(backup.jobs as u64, "job"), backup.path.display());
            match backup.unfinished as u64 {
                0 => format!("Backed up {jobs} to {path}"),
                open => format!("Backed up {jobs} to {path}; {} not ended", number(open)),
            }
        })?;
        Ok(Outcome::Success)
    }
}
