//! Removing jobs on request. The tombstone comes first, so an erasure that was cut short is no
//! alarm, and running it again finishes it.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{
    AuditedJob, AuditedJobs, Found, JobAction, JobEntry, Standing,
};
use serde::Serialize;

use super::removal::remove;
use super::{GOVERNANCE_PREFIX, OtherCopy};
use crate::job::Mark;
use crate::locks::OPERATOR_PATIENCE;
use crate::{Store, StoreError, StoredJob, disk};

const UUID_LENGTH: usize = 36;

/// How to erase.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erase {
    /// Why. It goes into the audit log as it is, and stays there for good.
    pub reason: String,
    /// Only report what would go.
    pub dry_run: bool,
    /// Also erase jobs that another program recorded, whose holds we cannot see.
    pub include_foreign: bool,
}

impl Erase {
    /// The longest reason, in bytes. It is enough to name a request, but not to quote it.
    pub const MAX_REASON: usize = 256;

    /// An erasure for this reason.
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), dry_run: false, include_foreign: false }
    }
}

/// Why an erasure was refused.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum EraseRefusal {
    /// The reason is empty, or longer than [`Erase::MAX_REASON`].
    #[display("the reason must have 1 to {} bytes, such as a ticket's number", Erase::MAX_REASON)]
    Reason,
    /// A name is only the start of this job's id.
    #[display("an erasure cannot be undone, so give the whole id, which may be {_0}")]
    PartOfId(JobId),
    /// This job is under a legal hold.
    #[display("job {_0} is under a legal hold, which `release` lifts")]
    Held(JobId),
    /// This job's name marks it as a record of governance.
    #[display("job {_0} is always kept, because its id starts with {GOVERNANCE_PREFIX}")]
    Governance(JobId),
    /// This job has not ended.
    #[display("job {_0} has not ended; wait for it, or run `seal` if its recorder has died")]
    Unfinished(JobId),
    /// Another program recorded this job.
    #[display(
        "another program recorded job {_0}, and its holds cannot be seen from here; once you have checked them, add --include-foreign"
    )]
    Foreign(JobId),
}

/// A job that was erased, or in a dry run would be.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ErasedJob {
    /// The job.
    pub job_id: JobId,
    /// The size of its log and manifest, or 0 if they had gone before.
    pub bytes: u64,
    /// The store's own exports of it, which go too.
    pub exports: Vec<PathBuf>,
    /// What stays, because it cannot be reached or changed from here.
    pub other_copies: Vec<OtherCopy>,
}

impl Store {
    /// Removes these jobs with their objects and the store's own exports, and leaves a tombstone in
    /// the audit log. A run's linked jobs go with it. Either all are erased, or none.
    ///
    /// Each name is a job's id, or at least its first eight hex digits. A job that was pruned
    /// before can be erased too. The caller must also remove the jobs from the search index.
    pub fn erase(&self, names: &[String], options: &Erase) -> Result<Vec<ErasedJob>, StoreError> {
        let Erase { reason, dry_run, .. } = options;
        if reason.trim().is_empty() || reason.len() > Erase::MAX_REASON {
            return Err(StoreError::NotErased(EraseRefusal::Reason));
        }
        if !dry_run {
            // A killed export may have left a copy, and a deferred audit entry may hold contents.
            self.clear_up()?;
        }
        let no_new_holds =
            (!dry_run).then(|| self.retention_lock(OPERATOR_PATIENCE)).transpose()?;
        let jobs = self.runs_named(names)?;
        if let Some(refusal) = jobs.values().find_map(|job| job.refusal(options)) {
            return Err(StoreError::NotErased(refusal));
        }
        let mut audited = AuditedJobs::new();
        self.audit().read_jobs(0, &mut audited, |job| jobs.contains_key(job))?;
        let (mut erased, mut tombstones, remains) =
            (Vec::new(), Vec::new(), self.remains_of(&jobs)?);
        let (exports, mut entries) =
            (disk::entries(&self.exports_folder())?, self.entries_with_contents(&remains)?);
        for (id, job) in &jobs {
            let noted = audited.remove(id).unwrap_or_default();
            let exports = Vec::from_iter(exports.iter().filter(|it| job.is_export(it)).cloned());
            let other_copies = job.other_copies(&noted, exports.len(), entries.remove(id))?;
            erased.push(ErasedJob {
                job_id: id.clone(),
                bytes: job.bytes(),
                exports,
                other_copies,
            });
            tombstones.extend(job.tombstone(noted, reason).map(Into::into));
        }
        if !dry_run {
            self.audit().append_own(None, tombstones)?;
            jobs.values().zip(remains.values()).try_for_each(|(job, remains)| job.keep(remains))?;
            // A run's jobs are found from its first, link by link, so the last goes first.
            let mut in_turn = Vec::from_iter(jobs.values());
            in_turn.sort_by_cached_key(|job| job.with_linked_jobs().len());
            in_turn.into_iter().try_for_each(StoredJob::remove_for_good)?;
            drop(no_new_holds);
            self.delete_taken_out(OPERATOR_PATIENCE)?;
            erased.iter().flat_map(|job| &job.exports).try_for_each(|path| remove(path))?;
            let folders = [
                Mark::Erased.folder(self),
                self.jobs_folder(),
                self.all_objects_folder(),
                self.exports_folder(),
            ];
            folders
                .iter()
                .filter(|it| it.exists())
                .try_for_each(|it| self.disk().sync_folder(it))?;
        }
        Ok(erased)
    }

    /// Every job of each named job's run. The jobs of a run hold each other's objects and steps.
    fn runs_named(&self, names: &[String]) -> Result<BTreeMap<JobId, StoredJob>, StoreError> {
        let mut jobs = BTreeMap::new();
        for name in names {
            let job = match self.find_job(name) {
                Err(StoreError::Gone { job, .. }) => self.job(job),
                found => found?,
            };
            // `ticket-1` must not be taken for `ticket-12`.
            let is_random =
                name.get(..8).is_some_and(|start| start.bytes().all(|it| it.is_ascii_hexdigit()));
            if job.id().as_str() != name && !(is_random && job.id().as_str().len() == UUID_LENGTH) {
                return Err(StoreError::NotErased(EraseRefusal::PartOfId(job.id().clone())));
            }
            let first = job.first_job().ok().flatten();
            // A linked job that is missing must not hide the ones after it.
            let run = first.iter().chain([&job]).flat_map(StoredJob::with_linked_jobs);
            jobs.extend(run.map(|job| (job.id().clone(), job)));
        }
        Ok(jobs)
    }
}

impl StoredJob {
    /// The audit entry that notes its erasure, unless the log has one already.
    fn tombstone(&self, noted: AuditedJob, reason: &str) -> Option<JobEntry> {
        (noted.judge(Found::Nothing) != Standing::Erased).then_some(())?;
        let own_log = || Some(self.manifest().ok()??.events.into());
        let entry = self.removal_entry(JobAction::Erased, noted.log.or_else(own_log));
        // A job that was pruned before has no manifest left to tell.
        let ended_at =
            entry.ended_at.or(noted.removed_as_ended).or(noted.ended.map(|(_, time)| time));
        let (agent, reason) = (entry.agent.clone().or(noted.agent), Some(reason.to_owned()));
        Some(JobEntry { ended_at, agent, reason, ..entry })
    }

    fn refusal(&self, options: &Erase) -> Option<EraseRefusal> {
        let (id, exists) = (self.id().clone(), self.exists());
        if self.is_kept() {
            Some(if self.is_held() { EraseRefusal::Held(id) } else { EraseRefusal::Governance(id) })
        } else if exists && (self.is_open() || !self.is_finished()) {
            Some(EraseRefusal::Unfinished(id))
        } else {
            (exists && !options.include_foreign && !self.is_ours())
                .then_some(EraseRefusal::Foreign(id))
        }
    }

    /// Whether this is `JOB` or `JOB-TIME`, with or without `.zip`, however a gateway spells the time.
    fn is_export(&self, path: &Path) -> bool {
        let name = disk::file_name(path).trim_end_matches(".zip");
        let time = name.strip_prefix(self.id().as_str()).and_then(|rest| rest.strip_prefix('-'));
        let is_time = |time: &str| {
            time.bytes().take_while(u8::is_ascii_digit).count() >= "2027".len()
                && time.chars().all(|it| it.is_ascii_digit() || "-_:.TZ".contains(it))
        };
        // Another job's id may start with this one's.
        let longer_ids =
            name.match_indices('-').skip_while(|(at, _)| *at <= self.id().as_str().len());
        let mut longer_ids = longer_ids
            .filter(|(at, _)| is_time(&name[at + 1..]))
            .filter_map(|(at, _)| name[..at].parse().ok());
        name == self.id().as_str()
            || time.is_some_and(is_time)
                && !longer_ids.any(|id| self.store().job(id).was_ever_used())
    }

    fn remove_for_good(&self) -> Result<(), StoreError> {
        if self.folder().exists() { self.take_out() } else { remove(&self.objects_folder()) }
    }
}
