//! Closing and signing the jobs whose recorder died.

use std::collections::HashSet;

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{Gaps, JobId};
use evidence_store::{JobState, OpenJob, StoredJob};
use serde::Serialize;

use crate::linked;
use crate::log::LogWriter;
use crate::read_log::{ReadLog, read_log};
use crate::shared::Shared;
use crate::tally::Tally;
use crate::{Error, Unsealable};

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

impl Shared {
    pub(crate) fn seal(&self, jobs: Vec<StoredJob>, assume_dead: bool) -> SealReport {
        let (mut report, mut seen) = (SealReport::default(), HashSet::new());
        // A run's first job comes last, because its end signs the others.
        let runs = jobs.into_iter().flat_map(|job| {
            let linked = if job.is_finished() { Vec::new() } else { linked_to(&job) };
            linked.into_iter().chain([job])
        });
        for job in runs.filter(|job| seen.insert(job.id().clone())) {
            match self.seal_job(&job, assume_dead) {
                Ok(true) => report.sealed.push(job.id().clone()),
                Ok(false) => {}
                // Retention has taken it since it was listed.
                Err(_) if !job.exists() && !job.is_open() => {}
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
            JobState::LostManifest => return Err(Unsealable::LostManifest),
            JobState::Unstarted => {
                return Err(read_log(job, |_| {}).err().unwrap_or(Unsealable::Running));
            }
            JobState::Finished if !job.is_open() => return Ok(false),
            JobState::Finished => {}
            // A job that has ended is never signed again. Otherwise, someone could cut its log,
            // delete its manifest and have the shorter log signed.
            _ if job.has_end_entry()? && !job.is_finished() => {
                return Err(Unsealable::LostManifest);
            }
            _ => {}
        }
        if !job.is_finished() && linked_to(job).iter().any(|it| it.is_open() && !it.is_finished()) {
            return Err(Unsealable::AwaitsLinkedJob);
        }
        let Some(file) = job.take_over()? else { return Ok(false) };
        if let Some(manifest) = job.manifest()? {
            // Its recorder died between the manifest and the audit entry of its end.
            file.note_end(&manifest)?;
            return Ok(false);
        }
        match read_log(job, |_| {}) {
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
        let gaps = read.progress.facts.gaps;
        let mut log = LogWriter::new(file, read.progress);
        if !read.has_ended {
            let torn = torn.map(|torn| build::Torn::default().size(torn.size).sha256(torn.sha256));
            let end = end_of_run(log.file.job(), gaps).torn(IfSome(torn));
            log.interrupt("interrupted: the recorder stopped before the job ended", end)?;
        }
        log.sign(self).map(drop)
    }
}

/// The linked jobs of the run that this job began.
fn linked_to(first: &StoredJob) -> Vec<StoredJob> {
    match first.first_job() {
        Ok(None) => first.with_linked_jobs().split_off(1),
        _ => Vec::new(),
    }
}

/// The `job.end` for a dead job with these gaps. Like a normal end, it lists the linked jobs and
/// counts their gaps too.
fn end_of_run(job: &StoredJob, gaps: Gaps) -> build::JobEnd {
    let (mut tally, mut list) = (Tally::default(), Vec::new());
    tally.gaps = gaps;
    for job in linked_to(job) {
        // A log that is broken or gone is the verifier's to report.
        let _ = read_log(&job, |event| tally.gaps.observe(event));
        let root = job.manifest().ok().flatten().map(|it| it.events.root);
        list.push(linked::entry(job.id().clone(), root));
    }
    tally.admit_gaps(build::JobEnd::default()).linked(IfSome((!list.is_empty()).then_some(list)))
}
