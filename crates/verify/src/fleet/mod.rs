//! Checks everything that gateways have archived, with nothing but the archive to go by.
//!
//! [`Verifier::check_fleet`] reads from any [`Objects`], such as a bucket, a folder or memory.

mod bundles;
mod checkpoints;
mod due;
mod gateway;
pub mod layout;
mod listing;
mod log;
mod report;

use std::collections::BTreeMap;

use evidence_tlog::SignedCheckpoint;

use self::layout::{Name, is_bundle};
pub use self::listing::{Listing, Object, Objects};
pub use self::report::{CheckedBundle, Fault, FleetReport, GatewayReport, Problem, Unchecked};
use crate::Verifier;

struct FleetCheck<'a, O: Objects> {
    objects: &'a O,
    verifier: &'a Verifier,
    each: &'a mut dyn FnMut(CheckedBundle<O::Summary>, usize),
    /// The caller's checkpoints that no gateway's log has been found to extend yet.
    held: Vec<SignedCheckpoint>,
    /// Whether a part of some log, or one of its checkpoints, could not be checked.
    any_log_unchecked: bool,
    report: FleetReport,
}

impl Verifier {
    /// Verifies every bundle under `prefix`. For each gateway there, it also checks the audit log and
    /// the checkpoints, and that the bundles are just those that this log calls for. `each` is given
    /// each bundle's verdict, and the number of all bundles. With nothing to check, it gives `None`.
    ///
    /// The trusted keys apply to each bundle and to each gateway's newest checkpoint. Each held
    /// checkpoint must be part of one gateway's log. Gateways may go on archiving meanwhile.
    pub fn check_fleet<O: Objects>(
        &self,
        objects: &O,
        prefix: &str,
        mut each: impl FnMut(CheckedBundle<O::Summary>, usize),
    ) -> Result<Option<FleetReport>, O::Error> {
        let (mut gateways, mut loose) = (BTreeMap::<String, Vec<String>>::new(), Vec::new());
        for Object { key, .. } in objects.list(prefix)? {
            // A prefix that leads into a gateway's folder covers only a part of it.
            let zips = match Name::of(&key).filter(|(gateway, _)| gateway.starts_with(prefix)) {
                Some((gateway, _)) => gateways.entry(gateway.to_owned()).or_default(),
                None => &mut loose,
            };
            zips.extend(is_bundle(&key).then_some(key));
        }
        let bundles = loose.len() + gateways.values().map(Vec::len).sum::<usize>();
        let report = FleetReport { bundles, loose_bundles: loose.len(), ..FleetReport::default() };
        let mut verifier = self.clone();
        let held = std::mem::take(&mut verifier.anchors.checkpoints);
        let mut check = FleetCheck {
            objects,
            verifier: &verifier,
            each: &mut each,
            held,
            any_log_unchecked: false,
            report,
        };
        gateways.iter().try_for_each(|(gateway, zips)| check.gateway(gateway, zips))?;
        check.bundles(&loose, |_| None)?;
        let FleetReport { bundles, problems, not_checked, .. } = &check.report;
        if *bundles == 0 && problems.is_empty() && not_checked.is_empty() {
            return Ok(None);
        }
        for held in std::mem::take(&mut check.held) {
            let (size, origin) = (held.size, &held.origin);
            let reason = format!(
                "no log here is shown to extend your checkpoint of {origin} at size {size}"
            );
            if check.any_log_unchecked {
                check.not_checked(prefix, reason);
            } else {
                check.problem(Fault::Checkpoint, prefix, reason);
            }
        }
        let ok = check.report.problems.is_empty() && check.report.not_checked.is_empty();
        Ok(Some(FleetReport { ok, ..check.report }))
    }
}

impl<O: Objects> FleetCheck<'_, O> {
    fn problem(&mut self, fault: Fault, key: &str, reason: impl Into<String>) -> &mut Problem {
        let url = self.objects.url_of(key);
        self.report.problems.push_mut(Problem { fault, url, job_id: None, reason: reason.into() })
    }

    fn not_checked(&mut self, key: &str, reason: impl Into<String>) {
        let url = self.objects.url_of(key);
        self.report.not_checked.push(Unchecked { url, reason: reason.into() });
    }

    /// What was read of an object, or `None` once it has been noted as not checked.
    fn if_read<T>(&mut self, key: &str, read: Result<T, O::Error>) -> Result<Option<T>, O::Error> {
        read.map(Some).or_else(|error| {
            self.not_checked(key, O::not_checked(&error).ok_or(error)?);
            Ok(None)
        })
    }
}
