//! Whether a job's recorder is still there.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read};

use evidence_canonical_json::Document;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, StoreError};
use crate::job::Mark;
use crate::{JobState, StoredJob, platform};

/// Beyond any `job.start` that a recorder writes.
const MAX_FIRST_LINE: u64 = 16 << 20;
const OUR_PROGRAM: &str = "evidence-recorder";

/// The process that records a job, as `job.start` names it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owner {
    /// Its process id.
    pub pid: Option<u64>,
    /// What tells it from a later process with that id.
    pub instance: Option<String>,
    /// Its machine.
    pub host: Option<String>,
    program: Option<String>,
}

impl Owner {
    /// This process.
    pub fn this_process(instance: String) -> Self {
        Self {
            pid: Some(std::process::id().into()),
            instance: Some(instance),
            host: Some(this_host()),
            program: Some(OUR_PROGRAM.to_owned()),
        }
    }

    /// Whether it is this library, which locks its jobs and whose holds we can see.
    pub fn is_ours(&self) -> bool {
        self.program.as_deref() == Some(OUR_PROGRAM)
    }

    fn is_certainly_gone(&self) -> bool {
        self.host == Some(this_host()) && self.pid.is_some_and(platform::process_is_gone)
    }
}

fn this_host() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

impl StoredJob {
    /// Who records or recorded the job, or `None` if its log has no readable first line.
    pub fn owner(&self) -> Result<Option<Owner>, StoreError> {
        let path = self.log_path();
        let Some(log) = File::open(&path).if_present(&path)? else { return Ok(None) };
        let mut line = Vec::new();
        BufReader::new(log.take(MAX_FIRST_LINE)).read_until(b'\n', &mut line).at(&path)?;
        Ok(Document::parse_bytes(&line).ok().map(|start| {
            serde_json::from_str(start.root().field("data").field("owner").source())
                .unwrap_or_default()
        }))
    }

    /// How far the job has got.
    pub fn state(&self) -> Result<JobState, StoreError> {
        if self.is_finished() {
            return Ok(JobState::Finished);
        }
        // The owner is read first: a log that has a first line has been locked already.
        let owner = self.owner()?;
        Ok(match owner {
            _ if self.is_locked()? => JobState::Running,
            _ if self.is_finished() => JobState::Finished,
            None => JobState::Unstarted,
            Some(owner) if owner.is_ours() || owner.is_certainly_gone() => JobState::Dead,
            Some(owner) => JobState::InDoubt(owner),
        })
    }

    pub(crate) fn is_locked(&self) -> Result<bool, StoreError> {
        let path = self.mark(Mark::Open);
        match File::open(&path).if_present(&path)?.map(|mark| mark.try_lock_shared()) {
            None | Some(Ok(())) => Ok(false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(cause))) => Err(StoreError::Io { path, cause }),
        }
    }
}
