//! Verifying bundles, and that each is the one that its name stands for.

use std::collections::BTreeMap;

use evidence_bundle_format::{JobId, Manifest};
use evidence_replay::Summary;
use evidence_verify::{Verified, Verifier, in_parallel_on};
use object_store::path::Path as Key;

use super::{Check, CheckedBundle, Fault, spare};
use crate::archive::WORKERS;
use crate::layout::{Name, day_of};
use crate::{Archive, ArchiveError};

impl Check<'_> {
    /// `against_log` says what, if anything, speaks against a bundle that is sound in itself.
    pub(super) fn bundles(
        &mut self,
        zips: &[Key],
        against_log: impl Fn(&Manifest) -> Option<(Fault, String)>,
    ) -> Result<(), ArchiveError> {
        let (archive, verifier, mut days) = (self.archive, self.verifier, BTreeMap::new());
        let verify = |key: &Key| verify(archive, verifier, key);
        in_parallel_on(WORKERS, zips, verify, |key, checked| {
            let mut checked = checked?;
            let place = match Name::of(key) {
                Some((gateway, Name::Bundle { day, job })) => Some((gateway, day, job)),
                _ => None,
            };
            let job = place.as_ref().map(|(_, _, job)| job);
            match (checked.verdict.verified().map(Verified::manifest), &place) {
                (None, _) => self.problem(Fault::Failed, key, job, checked.verdict.reason()),
                (Some(manifest), Some((gateway, day, id))) => {
                    let twin = days.insert((gateway.clone(), id.clone()), day.clone());
                    let twin = twin.map(|day| format!("this job has another bundle, under {day}"));
                    let misplaced = misplaced(manifest, day, id).or(twin);
                    let fault = misplaced.map(|reason| (Fault::Replaced, reason));
                    if let Some((fault, reason)) = fault.or_else(|| against_log(manifest)) {
                        checked.alarm = Some(reason.clone());
                        self.problem(fault, key, job, reason);
                    }
                }
                (Some(_), None) => {}
            }
            (self.each)(checked, self.report.bundles);
            Ok(())
        })
    }
}

fn verify(
    archive: &Archive,
    verifier: &Verifier,
    key: &Key,
) -> Result<CheckedBundle, ArchiveError> {
    let mut summary = None::<Summary>;
    let verdict = match spare(archive.download_bundle(key, &verifier.limits))? {
        Ok(download) => verifier
            .verify_with(download.source(), |event| summary.get_or_insert_default().observe(event)),
        Err(problem) => verifier.unreadable(problem),
    };
    let summary = summary.map(|summary| summary.signed(verdict.manifest().is_some()));
    Ok(CheckedBundle { url: archive.url().with_key(key), verdict, summary, alarm: None })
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
