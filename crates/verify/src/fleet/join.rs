//! Whether a pack follows on from the checkpoints that its reader holds.
//!
//! A pack's checkpoint covers the log up to the day on which the pack was made, which may be well
//! after its period. So the next pack must go on from the period named in that checkpoint's last
//! entry.

use evidence_bundle_format::audit::{Belonging, Divergence};
use evidence_tlog::{Inconsistency, SignedCheckpoint};

use super::pack::Pack;
use super::{Fault, FleetCheck, Join, Objects};

const ASK_AGAIN: &str = "ask for a pack that is made with --checkpoint and your checkpoint";

/// Where a held checkpoint ends, in a pack's log.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Before,
    At(u64),
    After,
}

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    /// Checks the pack against each held checkpoint, and says whether one covers its whole period.
    pub(super) fn join(&mut self, folder: &str, pack: &Pack<'_>) -> (Join, bool) {
        let (problems_before, mut places) = (self.report.problems.len(), Vec::new());
        for held in std::mem::take(&mut self.held) {
            match self.place_of(&held, pack) {
                Ok(place) => places.push(place),
                Err((fault, why)) => {
                    self.problem(
                        fault,
                        folder,
                        format!("your checkpoint of size {}: {why}", held.size),
                    );
                }
            }
        }
        // Each must be joined, so that a further checkpoint never weakens the check.
        let (mut seen, mut follows_a_pack) = (None::<u64>, false);
        for place in &places {
            let own = match *place {
                Place::Before => 0,
                Place::At(seq) => seq,
                Place::After => continue,
            };
            let earlier = pack.packs.get(&own).filter(|_| own < pack.seqs.1);
            if let Some(agent) = earlier
                .and_then(|it| it.agent.as_ref())
                .filter(|it| Some(*it) != pack.scope.agent.as_ref())
            {
                let why = format!(
                    "your checkpoint is from a pack of the agent {agent} alone, so the earlier jobs of other agents are in neither pack"
                );
                self.problem(Fault::Hole, folder, why);
            }
            follows_a_pack |= earlier.is_some();
            seen = seen.into_iter().chain([earlier.map_or(own, |it| it.through)]).min();
        }
        seen.into_iter().for_each(|seen| self.check_between(folder, pack, seen));
        let furthest = places.iter().max().copied();
        let join = match furthest {
            _ if self.report.problems.len() > problems_before => Join::Broken,
            _ if follows_a_pack => Join::Joined,
            Some(_) => Join::SameHistory,
            None => Join::NotChecked,
        };
        (join, furthest >= Some(Place::At(pack.scope.through)))
    }

    fn place_of(&self, held: &SignedCheckpoint, pack: &Pack<'_>) -> Result<Place, (Fault, String)> {
        let (first, last) = pack.seqs;
        let place = match pack.checkpoint.size.checked_sub(held.size) {
            None => Place::After,
            Some(later) if later > last - first => Place::Before,
            Some(later) => Place::At(last - later),
        };
        if let Place::At(_) = place {
            let diverges = |why: Divergence| (Fault::Checkpoint, why.to_string());
            return pack.log.tree.extends(held).map(|()| place).map_err(diverges);
        }
        match held.check_consistency(pack.checkpoint, &self.verifier.anchors.consistency_proofs) {
            Ok(()) => Ok(place),
            Err(Inconsistency::NoProof { .. }) if place == Place::Before => Err((
                Fault::Hole,
                format!("the pack's log starts after it, so there may be a hole; {ASK_AGAIN}"),
            )),
            Err(why) => Err((Fault::Checkpoint, why.to_string())),
        }
    }

    /// Reports the jobs that started, ended or were removed after entry `seen`, and before the pack's period.
    fn check_between(&mut self, folder: &str, pack: &Pack<'_>, seen: u64) {
        if seen.saturating_add(1) < pack.seqs.0 {
            let why = format!(
                "its log starts after your last pack or checkpoint stopped, so there may be a hole; {ASK_AGAIN}"
            );
            self.problem(Fault::Hole, folder, why);
        }
        let is_between = |entry @ (seq, _): (u64, _)| {
            seen < seq && seq <= pack.scope.after && !pack.scope.has_entry(entry)
        };
        for (id, job) in &pack.log.due.jobs {
            let is_packed = job.ended.is_some_and(|end| pack.scope.has_entry(end));
            let entries = [
                ("ended", job.ended),
                ("started", job.started),
                ("removed", job.removed),
                ("removed", job.last_removal),
            ];
            let between = entries
                .into_iter()
                .find_map(|(what, entry)| Some((what, entry.filter(|it| is_between(*it))?.1)));
            if let Some((what, time)) = between.filter(|_| !is_packed)
                && pack.scope.of_agent(job.agent.as_deref()) != Belonging::Outside
            {
                let why = format!(
                    "job {id}, {what} {time}, is in the hole between your checkpoint and this pack's period"
                );
                self.problem(Fault::Hole, folder, why).job_id = Some(id.clone());
            }
        }
    }
}
