//! One run of the archiver.
//!
//! A run can stop anywhere, thanks to the order of its steps. A bundle is uploaded only after the
//! log that notes its job's end. The entry that makes bundles due comes after each has been tried.

mod catalogue;
mod gateway_name;
mod jobs;
mod log;

use std::io::Cursor;
use std::sync::Arc;

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{ArchiveId, StoreEntry};
use evidence_signing::Signer;
use evidence_store::{Store, StoreError, StoredJob};
use evidence_tlog::SignedCheckpoint;
use evidence_verify::fleet::layout::{Name, key_object};
use evidence_verify::fleet::{Listing, Object};
use serde::Serialize;

use crate::{Archive, ArchiveError, ArchiveUrl};

/// What a run did. It serializes as the JSON of the `archive` command.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UploadReport {
    /// Whether every finished job, and the audit log, is in the archive.
    pub ok: bool,
    /// This gateway's folder in the archive.
    pub gateway: ArchiveUrl,
    /// The jobs that this run put there.
    pub archived: Vec<ArchivedJob>,
    /// How many were there already.
    pub present: usize,
    /// How many have not ended, and wait for a later run.
    pub unfinished: usize,
    /// The finished jobs that are not in the archive.
    pub failed: Vec<FailedJob>,
    /// The jobs whose bundles are in cold storage and unconfirmed. Retention leaves them alone.
    pub not_checked: Vec<JobId>,
    /// Why the audit log was not archived.
    pub audit_problem: Option<String>,
    /// The newest checkpoint that this run put there.
    pub checkpoint: Option<SignedCheckpoint>,
    /// What the bundles and checkpoints had to do without. These hold recorded paths.
    pub warnings: Vec<String>,
}

/// A job that has been put in the archive.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ArchivedJob {
    /// The job.
    pub job_id: JobId,
    /// Its bundle.
    pub url: ArchiveUrl,
    /// The bundle's size.
    pub bytes: u64,
}

/// A job that could not be archived. Retention leaves it alone.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FailedJob {
    /// The job.
    pub job_id: JobId,
    /// Why not.
    pub reason: String,
}

struct Run<'a> {
    archive: &'a Archive,
    store: &'a Store,
    key: Arc<dyn Signer>,
    gateway: String,
    listing: Listing,
    /// The archive's id in the marks that retention reads.
    marker: ArchiveId,
    /// The id of the gateway's folder, as the audit log names it.
    folder: ArchiveId,
    /// Whether that folder may hold another store's history. Nothing there can be deleted, so one
    /// bundle of ours would make it fail for good.
    diverged: bool,
}

impl Archive {
    /// Copies a store's finished jobs, its audit log and a checkpoint, unless they are there.
    /// `progress` is told how many jobs have been tried, of how many.
    ///
    /// A job that cannot be archived is in the report, and stops no other. After an error, or a
    /// crash at any point, the next run carries on.
    pub fn upload(
        &self,
        store: &Store,
        progress: impl FnMut(usize, usize),
    ) -> Result<UploadReport, ArchiveError> {
        if self.url().is_bundle() {
            return Err(ArchiveError::Url("names a bundle, and not a place for bundles"));
        }
        // The setting may spell this URL in another way, and retention goes by its spelling.
        let is_this = |setting: &String| setting.parse().is_ok_and(|url| *self.url() == url);
        let spelling = store.settings()?.archive.filter(is_this);
        let marker = ArchiveId::of(&spelling.unwrap_or_else(|| self.url().to_string()));

        let _only_run = store.disk().lock(&store.state_path("archive.lock"))?;
        let gateway = format!("{}/{}", self.url().key, gateway_name::of(store)?);
        let gateway = gateway.trim_start_matches('/').to_owned();
        let mut listing = Listing::default();
        listing.add(&gateway, self.list_under(&gateway)?);
        let folder = ArchiveId::of(&self.url().with_key(&gateway).to_string());
        let key = store.key()?;
        Run { archive: self, store, key, gateway, listing, marker, folder, diverged: false }
            .perform(progress)
    }
}

impl Run<'_> {
    fn perform(mut self, progress: impl FnMut(usize, usize)) -> Result<UploadReport, ArchiveError> {
        let mut report = UploadReport { gateway: self.url_of(&self.gateway), ..Default::default() };
        // A job has its manifest before its end is noted, so the plan misses none that ended by now.
        let through = self.store.audit().head().ok().flatten().map_or(0, |head| head.seq);
        let plan = self.plan(&mut report)?;
        let continues = self.check_log_continues(&mut report);
        self.go_on_after(continues, &mut report)?;
        self.diverged = report.audit_problem.is_some();
        if !self.diverged && (!plan.is_empty() || !self.log_is_current(through)?) {
            // Bundles in a folder that we make are as private as the state folder.
            if let Some(folder) = self.archive.url().path() {
                self.store.disk().make_folder(&folder)?;
            }
            self.publish_key()?;
            let started = self.publish_start(&mut report);
            self.go_on_after(started, &mut report)?;
            // While a job waits for a timestamp, the run must not make its bundle due.
            let none_waits = !self.diverged && self.upload_jobs(&plan, &mut report, progress)?;
            if none_waits && report.audit_problem.is_none() {
                let finished = StoreEntry::RunFinished { archive: self.folder, through };
                let finished = self.publish_log(finished, &mut report);
                self.go_on_after(finished, &mut report)?;
            }
        }
        if self.diverged {
            let reason = "the audit log is not shown to continue the archived one";
            let failed =
                |job: &StoredJob| FailedJob { job_id: job.id().clone(), reason: reason.into() };
            report.failed.extend(plan.iter().map(failed));
        } else {
            self.extend_catalogue(&mut report);
        }
        report.ok = report.failed.is_empty() && report.audit_problem.is_none();
        Ok(report)
    }

    /// Notes a failure in archiving the audit log. Intact jobs are still uploaded, unless the error
    /// ends the run.
    fn go_on_after(
        &mut self,
        step: Result<(), ArchiveError>,
        report: &mut UploadReport,
    ) -> Result<(), ArchiveError> {
        let Err(error) = step else { return Ok(()) };
        self.diverged |= matches!(error, ArchiveError::Diverged { .. });
        report.audit_problem = Some(error.to_string());
        if error.ends_the_run() { Err(error) } else { Ok(()) }
    }

    /// Creating the public key's object twice also shows, harmlessly, whether the server refuses to
    /// overwrite.
    fn publish_key(&self) -> Result<(), ArchiveError> {
        let (name, text) = key_object(self.key.public_key()).map_err(StoreError::from)?;
        let create = || self.create(&name, &text).map(|created| created.is_some());
        if create()? && create()? {
            return Err(ArchiveError::Overwrites(self.archive.url().clone()));
        }
        Ok(())
    }

    fn create(&self, name: &Name, bytes: &[u8]) -> Result<Option<Object>, ArchiveError> {
        self.archive.create(&name.under(&self.gateway), Cursor::new(bytes))
    }

    fn url_of(&self, key: &str) -> ArchiveUrl {
        self.archive.url().with_key(key)
    }
}
