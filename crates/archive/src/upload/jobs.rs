//! Getting each job into the archive, and confirming that it is there.

use evidence_bundle_format::audit::{JobAction, JobEntry, LogId, StoreEntry};
use evidence_bundle_format::layout::{JOB_END_PROOF, TIMESTAMP};
use evidence_bundle_format::{Events, Manifest};
use evidence_export::{ExportError, Exporter};
use evidence_ledger::Ledger;
use evidence_signing::PublicKey;
use evidence_store::{ArchivedCopy, AuditIndex, StoreError, StoredJob};
use evidence_verify::fleet::Object;
use evidence_verify::fleet::layout::{Name, day_of};
use evidence_verify::{Limits, Verified, Verifier, in_parallel_on};
use tempfile::SpooledTempFile;

use super::{ArchivedJob, FailedJob, Run, UploadReport};
use crate::ArchiveError;
use crate::archive::{PART_BYTES, WORKERS};

/// How many jobs share one sync of the audit log.
const BATCH: usize = 256;

/// A job that the archive is known to hold.
struct Confirmed {
    events: Events,
    object: Object,
    /// The export's warnings, if it is this run that made the bundle.
    created: Option<Vec<String>>,
}

impl Run<'_> {
    /// The finished jobs that the archive is not known to hold.
    pub(super) fn plan(&self, report: &mut UploadReport) -> Result<Vec<StoredJob>, StoreError> {
        let mut plan = Vec::new();
        for job in self.store.jobs()? {
            let Some(manifest) = job.manifest().transpose() else {
                report.unfinished += 1;
                continue;
            };
            let marked = job.archived(self.marker);
            let listed = manifest.ok().zip(self.listed(&job)).map(|(manifest, object)| {
                ArchivedCopy { root: manifest.events.root, version: object.version.clone() }
            });
            if marked.is_some() && marked == listed {
                report.present += 1;
                continue;
            }
            // The bundle has gone or changed, so retention must not count on it meanwhile.
            if marked.is_some() {
                job.mark_archived(self.marker, None)?;
            }
            plan.push(job);
        }
        Ok(plan)
    }

    /// The job's bundle is found by its id alone, so that no second one with another date is added.
    fn listed(&self, job: &StoredJob) -> Option<&Object> {
        self.listing.bundles.get(job.id())?.first()
    }

    /// Says whether every job has been tried, and none waits for a timestamp.
    pub(super) fn upload_jobs(
        &self,
        plan: &[StoredJob],
        report: &mut UploadReport,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<bool, ArchiveError> {
        let exporter =
            Exporter::new(self.store)?.despite_secret_in(self.archive.despite_secret.clone());
        let own_keys = Ledger::new(self.store.clone()).own_keys().map_err(ExportError::from)?;
        let (mut batch, mut done, mut none_waits) = (Vec::new(), 0, true);
        let index = self.store.audit().index_for(plan)?;
        let upload = |job: &StoredJob| self.upload_job(job, (&exporter, &index), &own_keys);
        let uploaded = in_parallel_on(WORKERS, plan, upload, |job, outcome| {
            match outcome {
                Ok(confirmed) => batch.push((job.clone(), confirmed)),
                Err(error) if error.ends_the_run() => return Err(error),
                Err(cold @ ArchiveError::NotChecked { .. }) => {
                    report.not_checked.push(job.id().clone());
                    report.warnings.push(format!("job {}: {cold}", job.id()));
                }
                Err(error) => {
                    let waits = matches!(error, ArchiveError::Unstamped(_));
                    none_waits &= !waits;
                    // A job that retention has removed meanwhile is no failure.
                    if waits || job.exists() {
                        report.failed.push(FailedJob {
                            job_id: job.id().clone(),
                            reason: error.to_string(),
                        });
                    }
                }
            }
            done += 1;
            progress(done, plan.len());
            if batch.len() == BATCH {
                self.settle(std::mem::take(&mut batch), report)?;
            }
            Ok(())
        });
        let settled = self.settle(batch, report);
        uploaded.and(settled).map(|()| none_waits)
    }

    fn upload_job(
        &self,
        job: &StoredJob,
        (exporter, index): (&Exporter, &AuditIndex),
        own_keys: &[PublicKey],
    ) -> Result<Confirmed, ArchiveError> {
        let manifest = job.manifest()?.ok_or(StoreError::NoSuchJob(job.id().to_string()))?;
        let events = manifest.events;
        if let Some(object) = self.listed(job) {
            self.confirm(&object.key, &manifest, own_keys)?;
            return Ok(Confirmed { events, object: object.clone(), created: None });
        }
        let mut zip = SpooledTempFile::new(PART_BYTES);
        let contents = exporter.write_zip_among(job, index, &mut zip)?;
        let has = |name: &str| contents.manifest.files.contains_key(name);
        if let Some(why) = &contents.proof_warning
            && has(JOB_END_PROOF)
            && !has(TIMESTAMP)
        {
            return Err(ArchiveError::Unstamped(why.clone()));
        }
        let (day, events) = (day_of(&contents.manifest), contents.manifest.events);
        let key = Name::Bundle(day, job.id().clone()).under(&self.gateway);
        if let Some(object) = self.archive.create(&key, zip)? {
            return Ok(Confirmed { events, object, created: Some(contents.warnings()) });
        }
        // The name is taken, most likely by our own upload whose answer was lost. The version is
        // read before the bytes, so that it is never newer than what was confirmed.
        let object = self.archive.look_up(&key)?;
        self.confirm(&key, &manifest, own_keys)?;
        Ok(Confirmed { events, object, created: None })
    }

    /// Checks that `key` holds an export of this job. Bytes cannot tell, as each export differs.
    fn confirm(
        &self,
        key: &str,
        ours: &Manifest,
        own_keys: &[PublicKey],
    ) -> Result<(), ArchiveError> {
        let limits = Limits { total_bytes: u64::MAX, entries: usize::MAX, ..Limits::default() };
        let download = self.archive.download_bundle(key, &limits)?;
        let verdict = Verifier { limits, ..Verifier::default() }.verify(download.source());
        let problem = match verdict.verified().map(Verified::manifest) {
            None => format!("fails verification: {}", verdict.reason()),
            Some(theirs) if theirs.job_id != ours.job_id => format!("holds job {}", theirs.job_id),
            Some(theirs) if LogId::from(theirs.events) != ours.events.into() => {
                format!("holds a different job of this id, with {}", LogId::from(theirs.events))
            }
            // Whoever signs a bundle anew can leave out its snapshots and its audit entries.
            Some(theirs)
                if theirs.recorded.is_none() || !own_keys.contains(&theirs.signer.public_key) =>
            {
                "is not an export that this gateway signed".to_owned()
            }
            Some(_) => return Ok(()),
        };
        Err(ArchiveError::Taken(self.url_of(key), problem))
    }

    /// Notes archived jobs in the audit log, and then marks them. So the log has every bundle that
    /// retention relies on.
    fn settle(
        &self,
        batch: Vec<(StoredJob, Confirmed)>,
        report: &mut UploadReport,
    ) -> Result<(), ArchiveError> {
        let entries = batch.iter().map(|(job, confirmed)| {
            let entry =
                JobEntry::new(job.id().clone(), JobAction::Exported, Some(confirmed.events.into()));
            StoreEntry::Job(JobEntry { archive: Some(self.folder), ..entry })
        });
        self.store.audit().append_own(None, entries)?;
        for (job, Confirmed { events, object, created }) in batch {
            let copy = ArchivedCopy { root: events.root, version: object.version };
            job.mark_archived(self.marker, Some(copy))?;
            let Some(warnings) = created else {
                report.present += 1;
                continue;
            };
            let (job_id, url) = (job.id().clone(), self.url_of(&object.key));
            report
                .warnings
                .extend(warnings.iter().map(|warning| format!("job {job_id}: {warning}")));
            report.archived.push(ArchivedJob { job_id, url, bytes: object.size });
        }
        Ok(())
    }
}
