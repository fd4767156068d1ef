use std::str::FromStr;

use evidence_replay::{Inspection, Move, MoveError};

/// Whatever keeps a host from listing or opening jobs.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Where the jobs are.
pub trait Jobs {
    /// The jobs to choose from, newest first.
    fn list(&self) -> Result<Vec<JobRow>, HostError>;

    /// Reads and verifies the job that a user named. `evidence-diff` can add its diffs.
    fn open(&self, name: &str) -> Result<Inspection, HostError>;
}

/// One line of the job list. Nothing in it has been verified.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JobRow {
    /// The name to [open](Jobs::open) it by.
    pub id: String,
    /// When it started.
    pub started_at: String,
    /// Who ran.
    pub agent: String,
    /// How it ended, or that it has not.
    pub status: String,
    /// The number of its events.
    pub events: u64,
}

/// An `/evidence` command. It parses from the line that a user types.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// `/evidence`: close the job and list them all.
    List,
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
    rows: Vec<JobRow>,
    open: Option<(String, Inspection)>,
    step: usize,
}

impl<J: Jobs> Session<J> {
    /// A session that has listed and opened nothing yet.
    pub fn new(jobs: J) -> Self {
        Self { jobs, rows: Vec::new(), open: None, step: 0 }
    }

    /// Carries out a command.
    pub fn run(&mut self, command: Command) -> Result<(), CommandError> {
        match (command, &mut self.open) {
            (Command::List, _) | (Command::Reload, None) => {
                self.rows = self.jobs.list().map_err(CommandError::Host)?;
                (self.open, self.step) = (None, 0);
            }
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

    /// The jobs, as they were last listed.
    pub fn rows(&self) -> &[JobRow] {
        &self.rows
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
