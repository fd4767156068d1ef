//! Closing and signing the jobs whose recorder died.

use std::fs::File;
use std::io::{BufRead, BufReader};

use evidence_bundle_format::{Event, EventKind, JobId, LogChain};
use evidence_canonical_json::Parser;
use evidence_store::{AtPath, JobState, OpenJob, Owner, StoreError, StoredJob};
use serde::Serialize;

use crate::data::Data;
use crate::log::{Log, Progress};
use crate::recorder::Shared;
use crate::{Error, Recorder};

/// What sealing did. It serializes as the JSON of the `seal` command.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SealReport {
    /// The jobs that were closed and signed.
    pub sealed: Vec<JobId>,
    /// The unfinished jobs that were left as they are.
    pub skipped: Vec<Skipped>,
}

impl SealReport {
    /// Whether no job was left because of a fault.
    pub fn is_ok(&self) -> bool {
        !self.skipped.iter().any(|job| job.reason.is_fault())
    }
}

/// An unfinished job that was not sealed.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Skipped {
    /// The job.
    pub job_id: JobId,
    /// Why not. It serializes as its message.
    #[serde(serialize_with = "as_message")]
    pub reason: Unsealable,
}

fn as_message<S: serde::Serializer>(reason: &Unsealable, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(reason)
}

/// Why a job was not sealed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unsealable {
    /// Its recorder is at work.
    #[error("it is still running")]
    Running,
    /// Another program records it, and may be alive.
    #[error(
        "its owner, process {} on {}, may still be running",
        .0.pid.map_or_else(|| "unknown".to_owned(), |pid| pid.to_string()),
        .0.host.as_deref().unwrap_or("an unknown host")
    )]
    InDoubt(Owner),
    /// Not one event was written whole, so there is nothing to sign.
    #[error("its log holds no whole event")]
    Empty,
    /// Its log is not what a recorder wrote, so it is never signed.
    #[error("its chain is broken at line {line}: {problem}")]
    Broken {
        /// The line, from 1.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// It has been signed before, so it is not signed again.
    #[error("the audit log says that it ended, but its manifest is gone; restore it from a backup")]
    LostManifest,
    /// Sealing failed, and can be tried again.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl From<StoreError> for Unsealable {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

impl Unsealable {
    /// Whether an operator should look into it.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Broken { .. } | Self::LostManifest | Self::Failed(_))
    }
}

impl Recorder {
    /// Closes as interrupted, and signs, every job whose recorder is known to be gone.
    pub fn seal(&self) -> Result<SealReport, Error> {
        Ok(self.shared.seal(self.store().jobs()?, false))
    }

    /// Seals these jobs. With `assume_dead` the caller vouches that another program's job, which
    /// holds no lock, is no longer being written.
    pub fn seal_jobs(&self, jobs: Vec<StoredJob>, assume_dead: bool) -> SealReport {
        self.shared.seal(jobs, assume_dead)
    }
}

impl Shared {
    pub(crate) fn seal(&self, jobs: Vec<StoredJob>, assume_dead: bool) -> SealReport {
        let mut report = SealReport::default();
        for job in jobs {
            match self.seal_job(&job, assume_dead) {
                Ok(true) => report.sealed.push(job.id().clone()),
                Ok(false) => {}
                Err(reason) => report.skipped.push(Skipped { job_id: job.id().clone(), reason }),
            }
        }
        report
    }

    /// Says whether the job was signed just now.
    fn seal_job(&self, job: &StoredJob, assume_dead: bool) -> Result<bool, Unsealable> {
        match job.state()? {
            JobState::Running => return Err(Unsealable::Running),
            JobState::InDoubt(owner) if !assume_dead => return Err(Unsealable::InDoubt(owner)),
            JobState::Unstarted => return Err(read_log(job).err().unwrap_or(Unsealable::Running)),
            JobState::Finished if !job.is_open() => return Ok(false),
            JobState::Finished => {}
            // Or cutting a log and deleting its manifest would get the shorter story signed.
            _ if job.has_end_entry()? && !job.is_finished() => {
                return Err(Unsealable::LostManifest);
            }
            _ => {}
        }
        let Some(file) = job.take_over()? else { return Ok(false) };
        if let Some(manifest) = job.manifest()? {
            // Its recorder died between the manifest and the trace.
            file.note_end(&manifest)?;
            return Ok(false);
        }
        match read_log(job) {
            Ok(read) => Ok(self.close_log(file, read).map(|()| true)?),
            Err(reason @ Unsealable::Broken { .. }) => {
                file.close().map_err(Into::into).and(Err(reason))
            }
            Err(reason) => Err(reason),
        }
    }

    fn close_log(&self, mut file: OpenJob, read: ReadLog) -> Result<(), Error> {
        // Without a usable key the log stays as it is.
        self.store.key()?;
        let torn = file.set_aside(&read.torn)?;
        if read.lacks_newline {
            file.append(b"\n")?;
        }
        let mut log = Log::new(file, read.progress);
        if !read.has_ended {
            let torn = torn
                .map(|torn| Data::default().with("size", torn.size).with("sha256", torn.sha256));
            let error = "interrupted: the recorder stopped before the job ended";
            log.interrupt(
                error,
                Data::default()
                    .with_some("torn", torn)
                    .with_some("lostEvents", (read.lost > 0).then_some(read.lost)),
            )?;
        }
        log.sign(self).map(drop)
    }
}

#[derive(Default)]
struct ReadLog {
    /// Counts the newline that the last line may lack.
    progress: Progress,
    has_ended: bool,
    lost: u64,
    lacks_newline: bool,
    torn: Vec<u8>,
}

impl ReadLog {
    fn follow(
        &mut self,
        event: &Event<'_>,
        chain: &mut LogChain,
        job: &JobId,
    ) -> Result<(), String> {
        chain.follow(event).map_err(|fault| fault.to_string())?;
        let progress = &mut self.progress;
        let is_in_place = !self.has_ended
            && (event.kind == EventKind::JobStart) == (progress.count == 0)
            && (event.kind == EventKind::JobEnd || !progress.facts.truncated);
        if !is_in_place || event.job_id != job.as_str() {
            return Err("the event does not belong there".to_owned());
        }
        self.lost = self.lost.saturating_add(event.data.field("lostBefore").as_u64().unwrap_or(0));
        self.has_ended = event.kind == EventKind::JobEnd;
        (progress.count, progress.root, progress.last_time) = (event.seq, event.hash, event.time());
        progress.facts.observe(event);
        Ok(())
    }
}

fn read_log(job: &StoredJob) -> Result<ReadLog, Unsealable> {
    let path = job.log_path();
    let mut reader = BufReader::with_capacity(
        1 << 16,
        File::open(&path).if_present(&path)?.ok_or(Unsealable::Empty)?,
    );
    let (mut read, mut chain, mut parser) =
        (ReadLog::default(), LogChain::default(), Parser::default());
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line).at(&path)? > 0 {
        let (number, is_whole) = (read.progress.count + 1, line.ends_with(b"\n"));
        let broken = |problem| Unsealable::Broken { line: number, problem };
        let value = match parser.parse_bytes(&line) {
            Ok(value) => value,
            // A crash tears only the last line, and nothing is written after the end.
            Err(_) if !is_whole && !read.has_ended => {
                read.torn = line;
                break;
            }
            Err(error) => return Err(broken(error.to_string())),
        };
        if line.ends_with(b"\r\n") {
            return Err(broken("its line ends were converted to CRLF".to_owned()));
        }
        let event = Event::read(value).map_err(|error| broken(error.to_string()))?;
        read.follow(&event, &mut chain, job.id()).map_err(broken)?;
        read.lacks_newline = !is_whole;
        line.extend(read.lacks_newline.then_some(b'\n'));
        read.progress.bytes.update(&line);
        line.clear();
    }
    if read.progress.count == 0 { Err(Unsealable::Empty) } else { Ok(read) }
}
