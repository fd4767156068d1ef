use anyhow::Result;
use evidence_index::{FilePattern, Filter, ListedJob, Listing, Moment};
use evidence_replay::words::count;
use indicatif::DecimalBytes;

use crate::context::{Context, Outcome};
use crate::output;

/// List jobs, newest first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence list --limit 20
  kurahi evidence list --file billing/config.yaml --since 7d --denied
  kurahi evidence list --file '*.sql' --until 2027-01-31 --json")]
pub(crate) struct Args {
    /// Jobs of this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Jobs of this session: a key in any letter case, or a glob
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// Jobs that ended so, or that are running, interrupted or damaged
    #[arg(long)]
    status: Option<String>,
    /// Jobs at work since then: 7d, 12h, a UTC day or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<Moment>,
    /// Jobs that had started by then
    #[arg(long, value_name = "WHEN")]
    until: Option<Moment>,
    /// Jobs that called this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Jobs that name this file: whole trailing parts of a path, or a glob
    #[arg(long, value_name = "PATH")]
    file: Option<FilePattern>,
    /// Jobs whose log shows that they changed this file, given as for --file
    #[arg(long, value_name = "PATH")]
    changed: Option<FilePattern>,
    /// Jobs that this job started
    #[arg(long, value_name = "JOB")]
    parent: Option<String>,
    /// Jobs that ran on this user's behalf
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Jobs in which a permission or an approval was denied
    #[arg(long)]
    denied: bool,
    /// At most this many jobs
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Read and verify every job again, instead of trusting the index
    #[arg(long)]
    reindex: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let Self {
            agent,
            session,
            status,
            since,
            until,
            tool,
            file,
            changed,
            parent,
            user,
            denied,
            limit,
            reindex,
        } = self;
        let filter = Filter {
            agent,
            session,
            status,
            since,
            until,
            tool,
            file,
            changed,
            parent,
            user,
            denied,
            limit,
        };
        let store = context.store_or_warn()?;
        if reindex {
            evidence_index::discard(&store)?;
        }
        let listing = evidence_index::list(&store, &filter, output::show_progress())?;
        context.print(&listing, || describe(&listing))?;
        Ok(Outcome::Success)
    }
}

fn describe(Listing { jobs, may_hide_a_match, .. }: &Listing) -> String {
    let mut text = if jobs.is_empty() { "No jobs.".to_owned() } else { table(jobs) };
    if !may_hide_a_match.is_empty() {
        text +=
            "\n\nThese jobs have incomplete, unclear or damaged logs, so they may hide a match:\n";
        text += &table(may_hide_a_match);
    }
    text
}

fn table(jobs: &[ListedJob]) -> String {
    let row = |job: &ListedJob| {
        let notes = [
            (job.denials > 0).then(|| format!("{} denied", job.denials)),
            (job.unclear_decisions > 0).then(|| format!("{} unclear", job.unclear_decisions)),
            job.first_job_id.as_ref().map(|first| format!("part of {first}")),
            (!job.continued_in.is_empty()).then(|| {
                format!("more events in {}", count(job.continued_in.len() as u64, "linked job"))
            }),
            job.truncated.then(|| "truncated".to_owned()),
            job.incomplete.then(|| "incomplete".to_owned()),
            job.problem.clone(),
        ];
        [
            job.job_id.to_string(),
            job.started_at.clone().unwrap_or_default(),
            job.agent.clone().unwrap_or_default(),
            job.status.clone(),
            job.events.to_string(),
            DecimalBytes(job.bytes).to_string(),
            notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
        ]
    };
    output::table(
        &["JOB", "STARTED", "AGENT", "STATUS", "EVENTS", "SIZE", "NOTES"],
        jobs.iter().map(row),
    )
}
