use anyhow::Result;

use crate::context::{Context, Outcome};

/// Continue after restoring a backup that lacks signed audit entries
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi audit recover && kurahi audit checkpoint --out after-restore.txt

Look for a newer copy of audit/ first. Afterwards the log admits the loss to every auditor, and a
checkpoint that covers a lost entry fails for good.")]
pub(crate) struct Args;

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let recovery = context.ledger()?.recover()?;
        context.print(&recovery, || {
            let outcome = match &recovery.loss {
                Some(loss) => format!("The audit log now admits that {loss}"),
                None => "No audit entry was lost".to_owned(),
            };
            let kept = recovery.old_tree.display();
            format!("{outcome}.\nThe old tree is in {kept}. Checkpoints can be signed again.")
        })?;
        Ok(Outcome::Success)
    }
}
