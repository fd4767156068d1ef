use std::str::FromStr;

use evidence_index::{Filter, FilterError, Listing};
use evidence_replay::{Inspection, Move, MoveError};

use crate::Row;
use crate::search::filter_of;

/// The error with which a host fails to list or open jobs.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Where the jobs are.
pub trait Jobs {
    /// The jobs that pass a filter, as [`evidence_index::list`] gives them.
    fn list(&self, filter: &Filter) -> Result<Listing, HostError>;

    /// Reads and verifies the job that a user named. `evidence-diff` can add its diffs.
    fn open(&self, name: &str) -> Result<Inspection, HostError>;
}

/// An `/evidence` command. It parses from the line that a user types.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// `/evidence`: close the job and list them all.
    List,
    /// `/evidence search <text>`, or with the filters of `list`: `/evidence search --tool exec`.
    Search(String),
    /// `/evidence back`: close the job, and make the last search again.
    Back,
    /// `/evidence <jobId>`, or `/evidence open <jobId>` for a job named like a command.
    Open(String),
    /// `/evidence next`, `prev`, `jump <step>`, `error` or `denial`.
    Move(Move),
    /// `/evidence reload`: read the job or the list again, and stay in place.
    Reload,
}

/// A command could not be read or carried out. The session is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The line does not start with `/evidence`, so it may be one of the host's own.
    #[error("expected /evidence <jobId>, /evidence next, /evidence prev or /evidence jump <step>")]
    NotOurs,
    /// A move needs a job.
    #[error("no job is open: type /evidence <jobId>")]
    NoJob,
    /// A search has an open quote, or a word that belongs to no filter.
    #[error("expected a text, or filters such as --text 'rm -rf' --since 7d")]
    BadSearch,
    /// One of a search's filters is wrong.
    #[error("--{0}")]
    Filter(#[from] FilterError),
    /// The move is wrong.
    #[error(transparent)]
    Move(#[from] MoveError),
    /// The host failed.
    #[error(transparent)]
    Host(HostError),
}

impl FromStr for Command {
    type Err = CommandError;

    fn from_str(line: &str) -> Result<Self, CommandError> {
        let ("/evidence", arguments) = first_word(line) else { return Err(CommandError::NotOurs) };
        Ok(match first_word(arguments) {
            ("" | "list", "") => Self::List,
            ("search", search) => Self::Search(search.to_owned()),
            ("back", "") => Self::Back,
            ("reload", "") => Self::Reload,
            ("next" | "prev" | "jump" | "error" | "denial", _) => Self::Move(arguments.parse()?),
            ("open", name) if !name.is_empty() => Self::Open(name.to_owned()),
            _ => Self::Open(arguments.to_owned()),
        })
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim())
}

/// The job list, the open job and the step that it is at.
#[derive(Debug)]
pub struct Session<J> {
    jobs: J,
    search: String,
    rows: Vec<Row>,
    jobs_found: usize,
    notes: Vec<String>,
    open: Option<(String, Inspection)>,
    step: usize,
}

impl<J: Jobs> Session<J> {
    /// A session that has listed and opened nothing yet.
    pub fn new(jobs: J) -> Self {
        let (search, rows, notes) = Default::default();
        Self { jobs, search, rows, jobs_found: 0, notes, open: None, step: 0 }
    }

    /// Carries out a command.
    pub fn run(&mut self, command: Command) -> Result<(), CommandError> {
        match (command, &mut self.open) {
            (Command::List, _) => self.find(String::new())?,
            (Command::Search(search), _) => self.find(search)?,
            (Command::Back, _) | (Command::Reload, None) => self.find(self.search.clone())?,
            (Command::Open(name), _) => {
                let job = self.jobs.open(&name).map_err(CommandError::Host)?;
                (self.open, self.step) = (Some((name, job)), 0);
            }
            (Command::Reload, Some((name, job))) => {
                *job = self.jobs.open(name).map_err(CommandError::Host)?;
                self.step = self.step.min(job.replay().total());
            }
            (Command::Move(to), Some((_, job))) => {
                self.step = to.from_step(self.step, job.replay())?
            }
            (Command::Move(_), None) => return Err(CommandError::NoJob),
        }
        Ok(())
    }

    fn find(&mut self, search: String) -> Result<(), CommandError> {
        let listing = self.jobs.list(&filter_of(&search)?).map_err(CommandError::Host)?;
        (self.rows, self.jobs_found) = (Row::all_of(&listing), listing.jobs.len());
        let more = [
            (listing.next.is_some(), "More jobs match than the limit allows."),
            (listing.more_may_hide_a_match, "More jobs may hide a match than are shown."),
        ];
        self.notes = listing.notes;
        self.notes.extend(more.iter().filter(|(holds, _)| *holds).map(|(_, it)| it.to_string()));
        (self.search, self.open, self.step) = (search, None, 0);
        Ok(())
    }

    /// The last search, as it was typed. It is empty for all jobs.
    pub fn search(&self) -> &str {
        &self.search
    }

    /// What it found.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// How many jobs match it.
    pub fn jobs_found(&self) -> usize {
        self.jobs_found
    }

    /// What the user should know about it, such as what it could not search. They are untrusted.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The open job.
    pub fn job(&self) -> Option<&Inspection> {
        self.open.as_ref().map(|(_, job)| job)
    }

    /// The step that the open job is at.
    pub fn step(&self) -> usize {
        self.step
    }
}
