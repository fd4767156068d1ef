//! Checking one gateway's bundles against its audit log.

use std::collections::BTreeSet;

use evidence_bundle_format::audit::{AuditedJob, Found, Standing};
use evidence_bundle_format::layout::JOB_END_PROOF;
use evidence_bundle_format::{JobId, Manifest};

use super::bundles::bundle_at;
use super::due::Due;
use super::layout::{AUDIT, CHECKPOINTS, JOBS, KEYS, day_of};
use super::log::ArchivedLog;
use super::{Fault, FleetCheck, GatewayReport, Listing, Objects};

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    pub(super) fn gateway(&mut self, gateway: &str, zips: &[String]) -> Result<(), O::Error> {
        // The gateway may be uploading. So each kind of object is listed after those that depend on
        // it, starting with the bundles.
        let (objects, mut listing) = (self.objects, Listing::default());
        let list = |kind| objects.list(&format!("{gateway}/{kind}"));
        for kind in [CHECKPOINTS, KEYS, AUDIT] {
            listing.add(gateway, list(kind)?);
        }
        let unchecked_before = self.report.not_checked.len();
        let checkpoints = self.checkpoints(gateway, &listing)?;
        let log = self.log(gateway, &listing, checkpoints)?;
        let is_whole = self.report.not_checked.len() == unchecked_before;
        self.any_log_unchecked |= !is_whole;
        if log.pack.is_some() {
            return self.pack(gateway, zips, log);
        }
        if is_whole && log.signed_seq.is_none() && !zips.is_empty() {
            let reason = "it has bundles but no signed audit log, so a deleted job would not show";
            self.problem(Fault::Audit, gateway, reason);
        }
        let cut = |manifest: &Manifest| log.cut(manifest).filter(|_| is_whole);
        self.bundles(zips, |manifest| log.contradiction(manifest).or_else(|| cut(manifest)))?;

        // The log may have been added to since the first listing, and call for newer bundles.
        let job_of = |key: &String| bundle_at(key).map(|(.., job)| job);
        let mut found: BTreeSet<_> = zips.iter().filter_map(job_of).collect();
        let is_missing = |&(job, due): &(&JobId, Due)| due == Due::Now && !found.contains(job);
        let missing: Vec<_> = log.due.ended().filter(is_missing).map(|(job, _)| job).collect();
        if !missing.is_empty() {
            listing.add(gateway, list(JOBS)?);
        }
        let late = missing.into_iter().filter_map(|job| listing.bundles.remove(job)).flatten();
        let late: Vec<_> = late.map(|zip| zip.key).collect();
        self.report.bundles += late.len();
        self.bundles(&late, |manifest| log.contradiction(manifest))?;
        found.extend(late.iter().filter_map(job_of));

        self.account(gateway, &found, log);
        Ok(())
    }

    fn account(&mut self, gateway: &str, found: &BTreeSet<JobId>, log: ArchivedLog) {
        let url = self.objects.url_of(gateway);
        let mut report = GatewayReport { url, bundles: found.len(), ..log.report };
        for (job, due) in log.due.ended() {
            let noted = log.due.job(job);
            match (due, found.contains(job)) {
                (_, true) if noted.erasure.is_some() => report.erased_but_here.push(job.clone()),
                (_, true) => {}
                (Due::Now, false) => self.missing(gateway, job, &noted),
                (Due::Later, false) => report.pending.push(job.clone()),
                (Due::Never, false) if noted.erasure.is_some() => {
                    report.named.push(noted.named(job.clone(), Standing::Erased));
                }
                (Due::Never, false) => {
                    report.pruned_unarchived.push(job.clone());
                    report.named.push(noted.named(job.clone(), Standing::Pruned));
                }
            }
        }
        self.report.gateways.push(report);
    }

    pub(super) fn missing(&mut self, gateway: &str, job: &JobId, noted: &AuditedJob) {
        let ended = noted.ended.map(|(_, end)| format!(", ended {end},"));
        let reason = format!("job {job}{} is missing", ended.unwrap_or_default());
        self.problem(Fault::Missing, gateway, reason).job_id = Some(job.clone());
    }
}

impl ArchivedLog {
    pub(super) fn contradiction(&self, manifest: &Manifest) -> Option<(Fault, String)> {
        let noted = self.due.job(&manifest.job_id);
        let problem = noted.problem(noted.judge(Found::Finished(manifest.events.into())))?;
        Some((Fault::Replaced, problem))
    }

    /// A bundle goes up after the log that notes its end, so one that is ahead shows a cut log.
    fn cut(&self, manifest: &Manifest) -> Option<(Fault, String)> {
        // A broken log has been reported, and may have lost any entry.
        let signed = self.signed_seq.filter(|_| self.problems.is_empty())?;
        let should_be_noted = manifest.files.contains_key(JOB_END_PROOF)
            && self.first_month.as_ref().is_some_and(|first| *first <= day_of(manifest));
        let is_noted = self.due.job(&manifest.job_id).ended.is_some_and(|(end, _)| end <= signed);
        let reason = "the signed audit log lacks this job's end: that log has been cut, or the bundle is another gateway's";
        (should_be_noted && !is_noted).then(|| (Fault::Audit, reason.to_owned()))
    }
}
