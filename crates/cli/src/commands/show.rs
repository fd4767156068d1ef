use anyhow::Result;
use evidence_bundle_format::{JobId, Manifest};
use evidence_replay::{Account, Inspection, Summary, ToolTotals};
use serde::Serialize;

use super::target::{Needs, TargetArgs};
use super::verdicts::{WithVerdict, heading, labelled};
use crate::context::{Context, Outcome};
use crate::output::{CAUTION, table};

/// Past this many decisions, those that allowed something are not listed.
const MOST_DECISIONS: usize = 20;

/// Verify a job, and sum up its calls, files, decisions and signer
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence show 3f2a
  kurahi evidence show job.zip --trust-key KEYID --json")]
pub(crate) struct Args {
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Serialize)]
struct Shown<'a> {
    summary: Option<Summary>,
    manifest: Option<&'a Manifest>,
    /// Known for a job of the store alone.
    children: &'a [JobId],
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let job = self.target.inspect(context, Needs { children: true, ..Needs::FIGURES })?;
        let summary = (job.replay().total() > 0).then(|| job.summary());
        let shown = Shown { summary, manifest: job.verdict().manifest(), children: job.children() };
        context.print(&WithVerdict::new(&job, shown), || describe(&job))?;
        Ok(Outcome::success_if(job.is_sound()))
    }
}

fn describe(job: &Inspection) -> String {
    let mut blocks = vec![heading(job)];
    if job.replay().total() > 0 {
        let account = job.replay().account();
        let incomplete = |gap| format!("{CAUTION}Incomplete:{CAUTION:#} {gap}");
        blocks.extend(account.gaps().map(incomplete));
        blocks.push(labelled(&job.overview()));
        blocks.extend([tools(account), files(account), decisions(account)].into_iter().flatten());
    }
    blocks.join("\n\n")
}

fn tools(account: &Account) -> Option<String> {
    let rows = ToolTotals::of(&account.calls).into_iter().map(|tool| {
        let [calls, failed, unknown, time] = tool.figures();
        [tool.name.to_owned(), calls, failed, unknown, time]
    });
    let calls = if account.summary.tally.counts_incomplete { "CALLS IN LOG" } else { "CALLS" };
    (rows.len() > 0).then(|| table(&["TOOL", calls, "FAILED", "UNKNOWN", "TIME"], rows))
}

fn files(account: &Account) -> Option<String> {
    let rows = account.files().iter().map(|(path, file)| {
        let changed = file.status().name().to_owned();
        [
            file.step.to_string(),
            path.to_string(),
            changed,
            file.edits(),
            file.before(),
            file.after(),
        ]
    });
    let header = ["STEP", "FILE", "CHANGED", "EDITS", "BEFORE", "AFTER"];
    let files = (rows.len() > 0).then(|| table(&header, rows));
    let caveat = account.summary.tally.may_have_changed_more.then(|| account.files_caveat().into());
    files.into_iter().chain(caveat).reduce(|files, caveat| format!("{files}\n{caveat}"))
}

fn decisions(account: &Account) -> Option<String> {
    let all = account.decisions.len() <= MOST_DECISIONS;
    let listed: Vec<_> = account.decisions.iter().filter(|it| all || it.is_notable()).collect();
    let rows = listed.iter().map(|it| {
        let decision = format!("{} ({})", it.answer, it.source);
        [it.step.to_string(), decision, it.subject.clone(), it.grounds.clone()]
    });
    let what = if all { "DECISION" } else { "NOT ALLOWED" };
    (rows.len() > 0).then(|| table(&["STEP", what, "ABOUT", "GROUNDS"], rows))
}
