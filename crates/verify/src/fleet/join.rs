//! Whether a pack follows on from the checkpoints that its reader holds.
//!
//! A pack's checkpoint covers the log up to the day on which the pack was made, which may be well
//! after its period. So it is the entry which that checkpoint ends with that says where to go on.

use evidence_bundle_format::audit::{Belonging, Divergence, PackScope};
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
    /// Also says whether one of the checkpoints covers the pack's whole period.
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
        let earlier_pack = |place: &Place| match place {
            Place::At(seq) if *seq < pack.seqs.1 => pack.packs.get(seq),
            _ => None,
        };
        let earlier: Vec<_> = places.iter().filter_map(earlier_pack).collect();
        let covers_agents = |it: &&&PackScope| it.agent.is_none() || it.agent == pack.scope.agent;
        let last_pack = earlier.iter().filter(covers_agents).map(|it| it.through).max();
        let furthest = places.iter().max().copied();
        match (last_pack, earlier.first(), furthest) {
            (Some(through), ..) => self.check_between(folder, pack, through),
            (None, Some(PackScope { agent, .. }), _) => {
                let agent = agent.as_deref().unwrap_or_default();
                let why = format!(
                    "your checkpoint is from a pack of the agent {agent} alone, so the earlier jobs of other agents are in neither pack"
                );
                self.problem(Fault::Hole, folder, why);
            }
            (None, None, Some(Place::At(seq))) => self.check_between(folder, pack, seq),
            (None, None, Some(Place::Before)) => self.check_between(folder, pack, 0),
            (None, None, Some(Place::After) | None) => {}
        }
        let join = match furthest {
            _ if self.report.problems.len() > problems_before => Join::Broken,
            _ if last_pack.is_some() => Join::Joined,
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

    /// Reports the jobs that ended after entry `seen`, and before the pack's period.
    fn check_between(&mut self, folder: &str, pack: &Pack<'_>, seen: u64) {
        if seen.saturating_add(1) < pack.seqs.0 {
            let why = format!(
                "its log starts after your last pack or checkpoint stopped, so there may be a hole; {ASK_AGAIN}"
            );
            self.problem(Fault::Hole, folder, why);
        }
        for (id, job) in &pack.log.due.jobs {
            if let Some(end @ (seq, time)) = job.ended
                && (seen < seq && seq <= pack.scope.after && !pack.scope.has_entry(end))
                && pack.scope.of_agent(job.agent.as_deref()) != Belonging::Outside
            {
                let why = format!(
                    "job {id}, ended {time}, is in the hole between your checkpoint and this pack's period"
                );
                self.problem(Fault::Hole, folder, why).job_id = Some(id.clone());
            }
        }
    }
}
