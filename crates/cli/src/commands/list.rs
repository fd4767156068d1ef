use anyhow::Result;
use evidence_bundle_format::printable;
use evidence_index::{Cursor, Filter, ListedJob, Listing, MatchingStep};
use evidence_replay::words::count;
use indicatif::DecimalBytes;

use super::filters::{Filters, listing_error};
use crate::context::{Context, Outcome};
use crate::output::{self, CAUTION};

/// How many of the jobs that may hide a match are shown where there is no limit.
const DOUBTFUL_ROWS: usize = 10;

/// List and search jobs, newest first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence list --limit 20
  kurahi evidence list --changed billing/config.yaml --since 7d
  kurahi evidence list --text 'rm -rf' --agent atlas
  kurahi evidence list --file '*.sql' --until 2027-01-31 --json
  kurahi evidence list s3://evidence/production --denied")]
pub(crate) struct Args {
    /// The archive to search, as s3://BUCKET/PREFIX or a folder [default: the state folder]
    #[cfg(feature = "archive")]
    #[arg(conflicts_with = "reindex")]
    url: Option<String>,
    /// Continue from where an earlier list with --limit stopped
    #[arg(long, value_name = "NEXT")]
    cursor: Option<Cursor>,
    /// Read and verify every job again, instead of trusting the index
    #[arg(long)]
    reindex: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let filter = Filter { cursor: self.cursor.clone(), ..self.filters.parse()? };
        let listing = self.list(context, &filter)?;
        context.print(&listing, || describe(&listing, &filter))?;
        Ok(Outcome::Success)
    }

    fn list(&self, context: &Context, filter: &Filter) -> Result<Listing> {
        #[cfg(feature = "archive")]
        if let Some(url) = &self.url {
            let folder = evidence_archive::ArchiveUrl::of_folder(url.as_ref());
            if folder.is_none() && !url.contains("://") {
                return Err(crate::context::usage_error(&format!(
                    "“{}” is no folder and no URL of an archive; to search for a text, use --text",
                    printable(url)
                )));
            }
            let url = folder.map_or_else(|| super::remote::parse(url), Ok)?;
            let archive = super::remote::open(context, url)?;
            return archive.list_jobs(filter, output::show_progress()).map_err(
                |error| match error {
                    evidence_archive::ArchiveError::Index(error) => listing_error(error),
                    other => other.into(),
                },
            );
        }
        let store = context.store_or_warn()?;
        if self.reindex {
            evidence_index::discard(&store)?;
        }
        evidence_index::list(&store, filter, output::show_progress()).map_err(listing_error)
    }
}

fn describe(listing: &Listing, filter: &Filter) -> String {
    let mut parts = vec![if listing.jobs.is_empty() {
        "No jobs.".to_owned()
    } else {
        table(&listing.nested())
    }];
    let doubtful = &listing.may_hide_a_match;
    if !doubtful.is_empty() {
        let most = if filter.limit.is_some() { doubtful.len() } else { DOUBTFUL_ROWS };
        let rows = Vec::from_iter(doubtful.iter().take(most).map(|job| (0, job)));
        let has_more = listing.more_may_hide_a_match || doubtful.len() > most;
        parts.push(format!(
            "These jobs' logs do not show everything, so they may hide a match:\n{}{}",
            table(&rows),
            if has_more { "\n… and more, which a larger --limit shows." } else { "" }
        ));
    }
    let next = listing.next.iter().map(|next| format!("For older jobs, add --cursor {next}"));
    let notes = listing.notes.iter().cloned().chain(next);
    parts.extend(notes.map(|it| printable(&it).into_owned()).reduce(|all, it| all + "\n" + &it));
    parts.join("\n\n")
}

/// One row for each job, and under it any matching steps.
fn table(jobs: &[(usize, &ListedJob)]) -> String {
    let row = |(depth, job): &(usize, &ListedJob)| {
        [
            job.id_at_depth(*depth),
            job.started_at.clone().unwrap_or_default(),
            job.agent.clone().unwrap_or_default(),
            job.status.clone(),
            job.events.to_string(),
            DecimalBytes(job.bytes).to_string(),
            job.files_in_words.clone(),
            job.cost_in_brief().to_owned(),
            job.notes(*depth > 0).join("; "),
            job.url.clone().unwrap_or_default(),
        ]
    };
    let bundle = if jobs.iter().any(|(_, job)| job.url.is_some()) { "BUNDLE" } else { "" };
    let header =
        ["JOB", "STARTED", "AGENT", "STATUS", "EVENTS", "SIZE", "CHANGED", "COST", "NOTES", bundle];
    let table = output::table(&header, jobs.iter().map(row));
    let mut lines = table.lines().map(String::from);
    let mut shown = Vec::from_iter(lines.next());
    for (line, (_, job)) in lines.zip(jobs) {
        shown.push(line);
        shown.extend(job.matches.iter().map(step));
        let more = job.matching_steps.unwrap_or(0).saturating_sub(job.matches.len() as u64);
        shown.extend((more > 0).then(|| format!("    … and {}", count(more, "more step"))));
    }
    shown.join("\n")
}

fn step(step: &MatchingStep) -> String {
    let [before, matched, after] = step.parts().map(printable);
    let label = step.label();
    format!("    {}: {before}{CAUTION}{matched}{CAUTION:#}{after}", printable(&label))
}
