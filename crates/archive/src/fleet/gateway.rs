//! Holding one gateway's bundles against its audit log.

use std::collections::BTreeSet;

use evidence_bundle_format::layout::JOB_END_PROOF;
use evidence_bundle_format::{JobId, Manifest};
use evidence_ledger::Found;
use object_store::path::Path as Key;

use super::due::Due;
use super::log::Log;
use super::{Check, Fault, GatewayReport};
use crate::ArchiveError;
use crate::layout::{AUDIT, CHECKPOINTS, JOBS, KEYS, Name, day_of};
use crate::listing::Listing;

impl Check<'_> {
    pub(super) fn gateway(&mut self, gateway: &Key, zips: &[Key]) -> Result<(), ArchiveError> {
        // The gateway may be at work. So the bundles were listed first, and each other kind of
        // object is listed after those that rest on it.
        let mut listing = Listing::default();
        for kind in [CHECKPOINTS, KEYS, AUDIT] {
            listing.add(self.archive, gateway, &gateway.clone().join(kind))?;
        }
        let checkpoints = self.checkpoints(gateway, &listing)?;
        let log = self.log(gateway, &listing, &checkpoints)?;
        if log.signed.is_none() && !zips.is_empty() {
            let reason = "it has bundles but no signed audit log, so a deleted job would not show";
            self.problem(Fault::Audit, gateway, None, reason.to_owned());
        }
        self.bundles(zips, |manifest| log.contradiction(manifest).or_else(|| log.cut(manifest)))?;

        // The log may have been added to since the first listing, and call for newer bundles.
        let mut found: BTreeSet<_> = zips.iter().filter_map(job_of).collect();
        let is_missing = |&(job, due): &(&JobId, Due)| due == Due::Now && !found.contains(job);
        let missing: Vec<_> = log.due.jobs().filter(is_missing).map(|(job, _)| job).collect();
        if !missing.is_empty() {
            listing.add(self.archive, gateway, &gateway.clone().join(JOBS))?;
        }
        let late = missing.into_iter().filter_map(|job| listing.bundles.remove(job)).flatten();
        let late: Vec<_> = late.map(|zip| zip.key).collect();
        self.report.bundles += late.len();
        self.bundles(&late, |manifest| log.contradiction(manifest))?;
        found.extend(late.iter().filter_map(job_of));

        self.account(gateway, &found, log);
        Ok(())
    }

    fn account(&mut self, gateway: &Key, found: &BTreeSet<JobId>, log: Log) {
        let (mut pending, mut pruned_unarchived) = (Vec::new(), Vec::new());
        for (job, due) in log.due.jobs().filter(|(job, _)| !found.contains(job)) {
            match due {
                Due::Now => {
                    let ended = log.due.trace_of(job).ended.map(|end| format!(", ended {end},"));
                    let reason = format!("job {job}{} is missing", ended.unwrap_or_default());
                    self.problem(Fault::Missing, gateway, Some(job), reason);
                }
                Due::Later => pending.push(job.clone()),
                Due::Never => pruned_unarchived.push(job.clone()),
            }
        }
        self.report.gateways.push(GatewayReport {
            url: self.archive.url().with_key(gateway),
            bundles: found.len(),
            audit_entries: log.entries,
            unsigned_entries: log.entries - log.signed.as_ref().map_or(0, |signed| signed.entries),
            signed_until: log.signed.map(|signed| signed.time),
            pending,
            pruned_unarchived,
        });
    }
}

fn job_of(key: &Key) -> Option<JobId> {
    match Name::of(key)? {
        (_, Name::Bundle { job, .. }) => Some(job),
        _ => None,
    }
}

impl Log {
    fn contradiction(&self, manifest: &Manifest) -> Option<(Fault, String)> {
        let trace = self.due.trace_of(&manifest.job_id);
        let problem = trace.problem(trace.judge(Found::Finished(manifest.events.into())))?;
        Some((Fault::Replaced, problem))
    }

    /// A bundle goes up after the log that notes its end, so one that is ahead shows a cut log.
    fn cut(&self, manifest: &Manifest) -> Option<(Fault, String)> {
        // A broken log has been reported, and may have lost any entry.
        let signed = self.signed.as_ref().filter(|_| self.is_whole)?;
        let should_be_noted = manifest.files.contains_key(JOB_END_PROOF)
            && self.first_month.as_ref().is_some_and(|first| *first <= day_of(manifest));
        let is_noted = self.due.end_of(&manifest.job_id).is_some_and(|end| end <= signed.seq);
        let reason = "the signed audit log lacks this job's end: that log has been cut, or the bundle is another gateway's";
        (should_be_noted && !is_noted).then(|| (Fault::Audit, reason.to_owned()))
    }
}
