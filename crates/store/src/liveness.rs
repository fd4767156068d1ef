//! Whether a job's recorder is still there.

use std::fs::File;
use std::io::{BufReader, ErrorKind};

use evidence_bundle_format::{FromJson, Lines, schema};
use evidence_canonical_json::{Document, Text, Value};

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::{StoredJob, locks, platform};

/// This is longer than any `job.start` that a recorder writes.
const MAX_FIRST_LINE: u64 = 16 << 20;

/// How far a job has got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JobState {
    /// It has a manifest, which may or may not verify.
    Finished,
    /// Its recorder is at work.
    Running,
    /// Its recorder is gone, so it can be sealed.
    Dead,
    /// Another program records it, and may still be running.
    InDoubt(Owner),
    /// It had ended, but its manifest is gone, and perhaps the end of its log too.
    LostManifest,
    /// It has no log with a readable first line.
    Unstarted,
}

impl JobState {
    /// Whether the job has no manifest, and certainly no recorder either.
    pub fn is_abandoned(&self) -> bool {
        matches!(self, Self::Dead | Self::LostManifest)
    }

    /// Why the job fails although its folder may look like that of a running job.
    pub fn alarm(&self) -> Option<&'static str> {
        let why =
            "this job had ended, but its manifest is gone, so its log may have been cut short";
        (*self == Self::LostManifest).then_some(why)
    }
}

/// The process that records a job, as `job.start` names it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Owner {
    /// Its process id.
    pub pid: Option<u64>,
    /// Its machine.
    pub host: Option<Text>,
    program: Option<Text>,
}

impl Owner {
    /// The `program` of the jobs that this library records.
    pub const OUR_PROGRAM: &str = "evidence-recorder";

    /// This process.
    pub fn this_process() -> Self {
        let (pid, program) = (std::process::id().into(), Self::OUR_PROGRAM.into());
        Self { pid: Some(pid), host: Some(this_host()), program: Some(program) }
    }

    /// Whether it is this library, which locks its jobs and whose holds we can see.
    pub fn is_ours(&self) -> bool {
        self.program.as_deref() == Some(Self::OUR_PROGRAM)
    }

    fn is_certainly_gone(&self) -> bool {
        self.host == Some(this_host()) && self.pid.is_some_and(platform::process_is_gone)
    }
}

fn this_host() -> Text {
    gethostname::gethostname().to_string_lossy().into_owned().into()
}

impl StoredJob {
    /// What `read` makes of the log's first line, unchecked, or `None` if that is not JSON.
    pub fn first_line<T>(
        &self,
        read: impl FnOnce(Value<'_>) -> T,
    ) -> Result<Option<T>, StoreError> {
        let path = self.log_path();
        let Some(log) = File::open(&path).if_present(&path)? else { return Ok(None) };
        let mut lines = Lines::new(BufReader::new(log), MAX_FIRST_LINE);
        let line = match lines.next_line() {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => None,
            line => line.at(&path)?,
        };
        Ok(line
            .and_then(|line| Document::parse_bytes(line.bytes).ok())
            .map(|line| read(line.root())))
    }

    /// Who records or recorded the job, or `None` if its log has no readable first line.
    pub fn owner(&self) -> Result<Option<Owner>, StoreError> {
        // The line need not be a sound event: sealing must get far enough to say what is wrong.
        self.first_line(|line| {
            let owner = schema::JobStart::from_json(line.field("data")).and_then(|it| it.owner());
            let owner =
                owner.map(|it| Owner { pid: it.pid(), host: it.host(), program: it.program() });
            owner.unwrap_or_default()
        })
    }

    /// How far the job has got.
    pub fn state(&self) -> Result<JobState, StoreError> {
        if self.is_finished() {
            return Ok(JobState::Finished);
        }
        // The owner is read first, because a job is locked before it has a first line.
        let owner = self.owner()?;
        if self.is_locked()? {
            return Ok(JobState::Running);
        }
        if !self.exists() {
            return Ok(JobState::Unstarted);
        }
        // Another program's job has an end entry only if we sealed it, so the log is not searched.
        let is_foreign = owner.as_ref().is_some_and(|owner| !owner.is_ours());
        let has_ended =
            if is_foreign { self.audit_span().ended.is_some() } else { self.has_end_entry()? };
        Ok(match owner {
            _ if self.is_finished() => JobState::Finished,
            // Retention may have taken the whole job meanwhile.
            _ if has_ended && self.exists() => JobState::LostManifest,
            None => JobState::Unstarted,
            Some(owner) if owner.is_ours() || owner.is_certainly_gone() => JobState::Dead,
            Some(owner) => JobState::InDoubt(owner),
        })
    }

    pub(crate) fn is_locked(&self) -> Result<bool, StoreError> {
        let path = self.mark(Mark::Open);
        let Some(mark) = File::open(&path).if_present(&path)? else { return Ok(false) };
        Ok(!locks::is_taken(mark.try_lock_shared(), &path)?)
    }
}
