//! Which jobs are wanted, and how every surface reads that from names and values.

use std::fmt::Display;
use std::str::FromStr;

use evidence_bundle_format::Timestamp;

use crate::{Cursor, FilePattern, Moment, Sessions, TextPattern};

/// Which jobs to list. A job must pass every part that is given.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The agent's exact name.
    pub agent: Option<String>,
    /// The session key in any letter case, or a glob over it.
    pub session: Option<String>,
    /// The [status](crate::ListedJob::status).
    pub status: Option<String>,
    /// Jobs that were at work at or after this.
    pub since: Option<Moment>,
    /// Jobs that started at or before this, by the recorder's clock or by their source's.
    pub until: Option<Moment>,
    /// Jobs that called, or asked to call, this tool.
    pub tool: Option<String>,
    /// Jobs that name this file in a snapshot, an output, a permission or a tool's arguments.
    pub file: Option<FilePattern>,
    /// Jobs whose log shows that they changed this file.
    pub changed: Option<FilePattern>,
    /// Jobs that the job of this id started. Its own linked jobs are not among them.
    pub parent: Option<String>,
    /// Jobs that ran on behalf of the user of this exact name.
    pub user: Option<String>,
    /// Jobs in which a permission or an approval was denied.
    pub denied: bool,
    /// Jobs whose recorded text holds this.
    pub text: Option<TextPattern>,
    /// At most this many jobs.
    pub limit: Option<u32>,
    /// Jobs after this place, which an earlier listing gave as its [`next`](crate::Listing::next).
    pub cursor: Option<Cursor>,
    /// Answers as if there were no jobs but those of these sessions.
    pub within: Option<Sessions>,
}

/// A filter that cannot be read, or that can match nothing. Its message is untrusted text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {problem}")]
#[non_exhaustive]
pub struct FilterError {
    /// The filter's name.
    pub name: String,
    /// What is wrong with it.
    pub problem: String,
}

impl FilterError {
    pub(crate) fn new(name: &str, problem: impl Display) -> Self {
        Self { name: name.to_owned(), problem: problem.to_string() }
    }
}

impl Filter {
    /// The names that [`parse`](Self::parse) knows.
    pub const NAMES: [&str; 14] = [
        "agent", "session", "status", "since", "until", "tool", "file", "changed", "parent",
        "user", "denied", "text", "limit", "cursor",
    ];

    /// Reads names and values, as in a query string. `denied` is `true`, `false` or empty for true.
    /// Any other empty value is an error, so leave out the blank fields of a form.
    pub fn parse(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, FilterError> {
        let mut filter = Self::default();
        for (name, value) in pairs {
            let name = name.as_ref();
            filter.set(name, value.as_ref()).map_err(|problem| FilterError::new(name, problem))?;
        }
        let now = Timestamp::now();
        match filter.since.zip(filter.until) {
            Some((since, until)) if since.first(now) > until.last(now) => {
                Err(FilterError::new("since", "it is later than `until`, so the period is empty"))
            }
            _ => Ok(filter),
        }
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "agent" => fill(&mut self.agent, value),
            "session" => fill(&mut self.session, value),
            "status" => fill(&mut self.status, value),
            "since" => fill(&mut self.since, value),
            "until" => fill(&mut self.until, value),
            "tool" => fill(&mut self.tool, value),
            "file" => fill(&mut self.file, value),
            "changed" => fill(&mut self.changed, value),
            "parent" => fill(&mut self.parent, value),
            "user" => fill(&mut self.user, value),
            "text" => fill(&mut self.text, value),
            "limit" => fill(&mut self.limit, value),
            "cursor" => fill(&mut self.cursor, value),
            "denied" => {
                self.denied = match value {
                    "" | "true" | "1" | "on" => true,
                    "false" | "0" => false,
                    _ => return Err("expected true or false".to_owned()),
                };
                Ok(())
            }
            _ => Err(format!("there is no such filter; there are {}", Self::NAMES.join(", "))),
        }
    }
}

fn fill<T: FromStr<Err: Display>>(part: &mut Option<T>, value: &str) -> Result<(), String> {
    if value.is_empty() {
        return Err("an empty value can match nothing".to_owned());
    }
    let value = value.parse().map_err(|error: T::Err| error.to_string())?;
    part.replace(value).map_or(Ok(()), |_| Err("it is given twice".to_owned()))
}
