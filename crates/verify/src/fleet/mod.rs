//! Checks everything that gateways have archived, with nothing but the archive to go by.
//!
//! [`Verifier::check_fleet`] reads from any [`Objects`], such as a bucket or memory. A pack is one
//! period of one gateway in the same layout. It, and any folder, is read as a [`Collection`].

mod bundles;
mod checkpoints;
mod due;
mod gateway;
mod join;
pub mod layout;
mod listing;
mod log;
mod pack;
mod pack_log;
mod report;
mod words;

use std::collections::BTreeMap;

use evidence_tlog::SignedCheckpoint;

use self::layout::{Name, is_bundle, pack_of};
pub use self::listing::{Listing, Object, Objects};
pub use self::report::{
    CheckedBundle, Fault, FleetReport, GatewayReport, Join, PackReport, Problem, Unchecked,
};
pub use crate::container::Collection;
use crate::{Source, Verdict, Verifier};

struct FleetCheck<'a, O, S> {
    objects: &'a O,
    verifier: &'a Verifier,
    verify: &'a (dyn Fn(&Verifier, Source<'_>) -> (Verdict, S) + Sync),
    each: &'a mut dyn FnMut(CheckedBundle<S>, usize),
    /// The caller's checkpoints that no gateway's log has been found to extend yet.
    held: Vec<SignedCheckpoint>,
    /// Whether a part of some log, or one of its checkpoints, could not be checked.
    any_log_unchecked: bool,
    report: FleetReport,
}

impl Verifier {
    /// Verifies every bundle under `prefix`. For each gateway there, it also checks the audit log and
    /// the checkpoints, and that the bundles are just those that this log calls for. With nothing to
    /// check, it gives `None`.
    ///
    /// `verify` reads one bundle, and gives its verdict with whatever else it learnt. `each` is
    /// given those in turn, with the number of all bundles.
    ///
    /// The trusted keys apply to each bundle and to each gateway's newest checkpoint. Each held
    /// checkpoint must be part of one gateway's log. Gateways may go on archiving meanwhile.
    pub fn check_fleet<O: Objects, S: Send + Default>(
        &self,
        objects: &O,
        prefix: &str,
        verify: impl Fn(&Verifier, Source<'_>) -> (Verdict, S) + Sync,
        mut each: impl FnMut(CheckedBundle<S>, usize),
    ) -> Result<Option<FleetReport>, O::Error> {
        let (mut gateways, mut loose) = (BTreeMap::<String, Vec<String>>::new(), Vec::new());
        let (listed, mut strays) = (objects.list(prefix)?, Vec::new());
        // A pack stands alone, or what lies beside it would pass as part of it.
        let pack =
            listed.iter().find_map(|it| pack_of(&it.key)).filter(|it| it.starts_with(prefix));
        let pack = pack.map(str::to_owned);
        for Object { key, .. } in listed {
            // A prefix that leads into a gateway's folder covers only a part of it.
            let gateway =
                Name::of(&key).map(|(gateway, _)| gateway).filter(|it| it.starts_with(prefix));
            if pack.is_some() && gateway != pack.as_deref() {
                strays.push(key);
                continue;
            }
            let zips = gateway
                .map_or(&mut loose, |gateway| gateways.entry(gateway.to_owned()).or_default());
            zips.extend(is_bundle(&key).then_some(key));
        }
        let bundles = loose.len() + gateways.values().map(Vec::len).sum::<usize>();
        let (loose_bundles, origin_checked) = (loose.len(), self.trust.is_some());
        let report =
            FleetReport { bundles, loose_bundles, origin_checked, ..FleetReport::default() };
        let mut verifier = self.clone();
        let held = std::mem::take(&mut verifier.anchors.checkpoints);
        let mut check = FleetCheck {
            objects,
            verifier: &verifier,
            verify: &verify,
            each: &mut each,
            held,
            any_log_unchecked: false,
            report,
        };
        gateways.iter().try_for_each(|(gateway, zips)| check.gateway(gateway, zips))?;
        strays
            .iter()
            .for_each(|key| _ = check.problem(Fault::Added, key, "it is no part of the pack"));
        check.bundles(&loose, |_| None)?;
        let FleetReport { bundles, problems, not_checked, .. } = &check.report;
        let has_log =
            check.report.gateways.iter().any(|it| it.pack.is_some() || !it.named.is_empty());
        if *bundles == 0 && problems.is_empty() && not_checked.is_empty() && !has_log {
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

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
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
