//! The filters of `list`, for every command that chooses jobs.

use anyhow::Result;
use evidence_bundle_format::printable;
use evidence_index::{Filter, FilterError, IndexError};

use crate::context::usage_error;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filters {
    /// Only jobs of this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only jobs of this session. Give its key in any letter case, or a glob
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// Only jobs with this status, such as succeeded, failed, running or damaged. A job whose
    /// recorder died is `interrupted` until it is sealed, and `failed` from then on
    #[arg(long)]
    status: Option<String>,
    /// Only jobs that were active at or after this time. Give an age such as 7d or 12h, a day in
    /// UTC, or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only jobs that had started by this time
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Only jobs that called this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only jobs that name this file. Give the last parts of its path, or a glob
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only jobs whose log shows that they changed this file, given as for --file
    #[arg(long, value_name = "PATH")]
    changed: Option<String>,
    /// Only jobs that this job started
    #[arg(long, value_name = "JOB")]
    parent: Option<String>,
    /// Only jobs that ran on this user's behalf
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only jobs in which a permission or an approval was denied
    #[arg(long)]
    denied: bool,
    /// Only jobs whose recorded text contains this, in any letter case
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Only the newest N jobs
    #[arg(long, value_name = "N")]
    limit: Option<String>,
}

impl Filters {
    pub(crate) fn parse(&self) -> Result<Filter> {
        Filter::parse(self.given()).map_err(bad_filter)
    }

    /// The filters as they were typed, if there are any.
    pub(crate) fn in_words(&self) -> Option<String> {
        let flags = self.given().into_iter().map(|(name, value)| format!("--{name} {value}"));
        flags.map(|flag| flag.trim_end().to_owned()).reduce(|all, next| format!("{all} {next}"))
    }

    fn given(&self) -> Vec<(&'static str, String)> {
        let pairs = [
            ("agent", &self.agent),
            ("session", &self.session),
            ("status", &self.status),
            ("since", &self.since),
            ("until", &self.until),
            ("tool", &self.tool),
            ("file", &self.file),
            ("changed", &self.changed),
            ("parent", &self.parent),
            ("user", &self.user),
            ("denied", &self.denied.then(String::new)),
            ("text", &self.text),
            ("limit", &self.limit),
        ];
        pairs.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect()
    }
}

fn bad_filter(error: FilterError) -> anyhow::Error {
    usage_error(&printable(&format!("--{error}")))
}

/// A filter that can match nothing is a usage error.
pub(crate) fn listing_error(error: IndexError) -> anyhow::Error {
    match error {
        IndexError::Filter(error) => bad_filter(error),
        other => other.into(),
    }
}
