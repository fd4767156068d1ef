//! Verifying bundles, and that each is the one that its name stands for.

use std::collections::BTreeMap;

use evidence_bundle_format::{JobId, Manifest};

use super::layout::{Name, day_of};
use super::{CheckedBundle, Fault, FleetCheck, Objects};
use crate::{Verified, in_parallel_on};

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    /// `against_log` says what, if anything, speaks against a bundle that is sound in itself.
    pub(super) fn bundles(
        &mut self,
        zips: &[String],
        mut against_log: impl FnMut(&Manifest) -> Option<(Fault, String)>,
    ) -> Result<(), O::Error> {
        let (objects, verifier, mut days) = (self.objects, self.verifier, BTreeMap::new());
        let verify = self.verify;
        let verify = |key: &String| {
            let read = objects.bundle(key, &verifier.limits, |source| verify(verifier, source))?;
            Ok(read.unwrap_or_else(|why| (verifier.unreadable(why), S::default())))
        };
        in_parallel_on(objects.readers(), zips, verify, |key, checked| {
            let Some((mut verdict, summary)) = self.if_read(key, checked)? else { return Ok(()) };
            let place = bundle_at(key);
            let fault = match (verdict.verified().map(Verified::manifest), &place) {
                (None, _) => Some((Fault::Failed, verdict.reason())),
                (Some(manifest), Some((gateway, day, job))) => {
                    let twin = days.insert((gateway.to_string(), job.clone()), day.clone());
                    let twin = twin.map(|day| format!("this job has another bundle, under {day}"));
                    let fault =
                        misplaced(manifest, day, job).or(twin).map(|why| (Fault::Replaced, why));
                    fault
                        .or_else(|| against_log(manifest))
                        .inspect(|(_, why)| verdict.raise_alarm(why))
                }
                (Some(_), None) => None,
            };
            if let Some((fault, reason)) = fault {
                self.problem(fault, key, reason).job_id = place.map(|(.., job)| job);
            }
            let checked = CheckedBundle { url: objects.url_of(key), verdict, summary };
            (self.each)(checked, self.report.bundles);
            Ok(())
        })
    }
}

/// The gateway, the day and the job that a key stands for, if it is a bundle's.
pub(super) fn bundle_at(key: &str) -> Option<(&str, String, JobId)> {
    let (gateway, Name::Bundle(day, job)) = Name::of(key)? else { return None };
    Some((gateway, day, job))
}

fn misplaced(manifest: &Manifest, day: &str, job: &JobId) -> Option<String> {
    if manifest.job_id != *job {
        Some(format!("it holds job {}", manifest.job_id))
    } else if day_of(manifest) != day {
        Some(format!("it holds a job that ended on another day, at {}", manifest.ended_at))
    } else if manifest.recorded.is_none() {
        Some("it is not an export, so it lacks the job's snapshots and audit entries".to_owned())
    } else {
        None
    }
}
