//! Checking everything under a prefix, with nothing but the archive to go by.

mod bundles;
mod checkpoints;
mod due;
mod gateway;
mod log;
mod report;

use std::collections::BTreeMap;

use evidence_bundle_format::JobId;
use evidence_tlog::SignedCheckpoint;
use evidence_verify::Verifier;
use object_store::path::Path as Key;

pub use self::report::{CheckedBundle, Fault, FleetReport, GatewayReport, Problem};
use crate::layout::Name;
use crate::{Archive, ArchiveError};

struct Check<'a> {
    archive: &'a Archive,
    verifier: &'a Verifier,
    each: &'a mut dyn FnMut(CheckedBundle, usize),
    /// The caller's checkpoints that no gateway's log has been found to extend yet.
    held: Vec<SignedCheckpoint>,
    report: FleetReport,
}

impl Archive {
    /// Verifies every bundle under the URL. For each gateway there, it also checks the audit log and
    /// the checkpoints, and that the bundles are just those that this log calls for. `each` is given
    /// each bundle's verdict, and the number of all bundles.
    ///
    /// The verifier's trusted keys apply to each bundle and to each gateway's newest checkpoint.
    /// Each of its held checkpoints must be part of one gateway's log. Gateways may go on archiving
    /// meanwhile.
    pub fn check_fleet(
        &self,
        verifier: &Verifier,
        mut each: impl FnMut(CheckedBundle, usize),
    ) -> Result<FleetReport, ArchiveError> {
        let prefix = &self.url().key;
        let (mut gateways, mut loose) = (BTreeMap::<Key, Vec<Key>>::new(), Vec::new());
        for object in self.list(prefix)? {
            let gateway = Name::of(&object.key).map(|(gateway, _)| gateway);
            let zips = match gateway.filter(|gateway| gateway.prefix_matches(prefix)) {
                Some(gateway) => gateways.entry(gateway).or_default(),
                None => &mut loose,
            };
            zips.extend(self.url().with_key(&object.key).is_bundle().then_some(object.key));
        }
        let report = FleetReport {
            ok: false,
            bundles: loose.len() + gateways.values().map(Vec::len).sum::<usize>(),
            loose_bundles: loose.len(),
            gateways: Vec::new(),
            problems: Vec::new(),
        };
        let mut verifier = verifier.clone();
        let held = std::mem::take(&mut verifier.anchors.checkpoints);
        let mut check = Check { archive: self, verifier: &verifier, each: &mut each, held, report };
        for (gateway, zips) in &gateways {
            check.gateway(gateway, zips)?;
        }
        check.bundles(&loose, |_| None)?;
        check.conclude()
    }
}

impl Check<'_> {
    fn problem(&mut self, fault: Fault, key: &Key, job: Option<&JobId>, reason: String) {
        let url = self.archive.url().with_key(key);
        self.report.problems.push(Problem { fault, url, job_id: job.cloned(), reason });
    }

    fn conclude(mut self) -> Result<FleetReport, ArchiveError> {
        let url = self.archive.url();
        if self.report.bundles == 0 && self.report.problems.is_empty() {
            return Err(ArchiveError::Empty(url.clone()));
        }
        for held in std::mem::take(&mut self.held) {
            let (size, origin) = (held.size, &held.origin);
            let reason = format!(
                "no log here is shown to extend your checkpoint of {origin} at size {size}"
            );
            self.problem(Fault::Checkpoint, &url.key, None, reason);
        }
        Ok(FleetReport { ok: self.report.problems.is_empty(), ..self.report })
    }
}

/// One unreadable object is a finding, and the check goes on. Any other error ends it.
fn spare<T>(fetched: Result<T, ArchiveError>) -> Result<Result<T, String>, ArchiveError> {
    match fetched {
        Err(ArchiveError::Unreadable { problem, .. }) => Ok(Err(problem)),
        other => other.map(Ok),
    }
}
