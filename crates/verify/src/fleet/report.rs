use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{Loss, NamedJob, PackScope};
use evidence_tlog::SignedCheckpoint;
use serde::Serialize;

use crate::Verdict;

/// One bundle's verdict. It serializes as a line of `verify --json`.
#[derive(Debug, Clone, Serialize)]
pub struct CheckedBundle<S> {
    /// Where it is.
    #[serde(rename = "bundle")]
    pub url: String,
    /// How it verified. A sound bundle that does not belong where it is fails too.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What else was learnt of it.
    pub summary: S,
}

/// The verdict on everything under a prefix. It displays as the verdict line.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FleetReport {
    /// Whether everything was checked, and there is no problem.
    pub ok: bool,
    /// How many bundles were found.
    pub bundles: usize,
    /// How many of them were not held against an audit log, as no whole gateway under the prefix
    /// has them.
    pub loose_bundles: usize,
    /// Each gateway whose whole folder is under the prefix.
    pub gateways: Vec<GatewayReport>,
    /// Everything that is wrong.
    #[serde(rename = "findings")]
    pub problems: Vec<Problem>,
    /// What could not be checked, although nothing is shown to be wrong with it.
    pub not_checked: Vec<Unchecked>,
    /// Whether trusted keys were given.
    pub origin_checked: bool,
}

impl FleetReport {
    /// What each pack among it is of.
    pub fn packs(&self) -> impl Iterator<Item = &PackReport> {
        self.gateways.iter().filter_map(|gateway| gateway.pack.as_ref())
    }

    /// The checkpoint to check the next pack against, if this is one pack and nothing is wrong with it.
    pub fn checkpoint_to_keep(&self) -> Option<&SignedCheckpoint> {
        self.only_pack().filter(|_| self.problems.is_empty()).map(|(_, pack)| &pack.checkpoint)
    }

    pub(super) fn only_pack(&self) -> Option<(&GatewayReport, &PackReport)> {
        let [only] = &self.gateways[..] else { return None };
        Some((only, only.pack.as_ref()?))
    }
}

/// What a pack is of. Unless the check found no problem, this is only a claim.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackReport {
    /// Its period and its agent.
    #[serde(flatten)]
    pub scope: PackScope,
    /// The checkpoint that it ends with.
    pub checkpoint: SignedCheckpoint,
    /// How it follows on from the caller's checkpoints.
    pub join: Join,
    /// Whether no entry of the period can lie before its log: that log starts with entry 1, or it
    /// joins an earlier pack. Otherwise only the date of its first entry says so.
    pub start_proved: bool,
    /// Whether the start is proved, and one of the caller's checkpoints covers the whole period. If
    /// not, the key's holder could have rewritten the period's log before making the pack.
    pub under_held_checkpoint: bool,
}

/// How a pack follows on from the checkpoints that its reader holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Join {
    /// One is from an earlier pack, and no job lies between the two packs.
    #[display("it joins your last pack with no hole")]
    Joined,
    /// They are of the same history, but none is from an earlier pack.
    #[display("it is of the same history as your checkpoint")]
    SameHistory,
    /// None was given.
    #[display("history not checked, as no checkpoint was given")]
    NotChecked,
    /// It does not.
    #[display("it does not follow on from your checkpoint")]
    Broken,
}

/// Something that is shown to be neither sound nor wrong, such as an object in cold storage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[non_exhaustive]
#[display("{url}: {reason}")]
pub struct Unchecked {
    /// Where it is. This is untrusted text.
    pub url: String,
    /// Why it was not checked.
    pub reason: String,
}

/// What one gateway has archived, or has put in a pack.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GatewayReport {
    /// Its folder.
    pub url: String,
    /// How many jobs it has a bundle of.
    pub bundles: usize,
    /// How many sound entries its audit log has.
    pub audit_entries: u64,
    /// How many of those follow the newest checkpoint, as after an interrupted run.
    pub unsigned_entries: u64,
    /// The time that its newest signed entry gives. Anything later may have been deleted unseen.
    pub signed_until: Option<String>,
    /// Jobs that have ended, but that no finished run has come to yet.
    pub pending: Vec<JobId>,
    /// Jobs that retention removed before a run came to them.
    pub pruned_unarchived: Vec<JobId>,
    /// The losses that its audit log admits.
    pub losses: Vec<Loss>,
    /// The jobs that are pruned or erased and have no bundle here. A pack also names those that had
    /// not ended when its period did, and the untraced ones, which do have bundles.
    pub named: Vec<NamedJob>,
    /// Jobs that the gateway has erased, and of which a bundle is still here.
    pub erased_but_here: Vec<JobId>,
    /// What it is of, if it is a pack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<PackReport>,
}

/// The kind of a [`Problem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Fault {
    /// The audit log says that a job should be here, and it is not.
    Missing,
    /// A bundle does not pass.
    Failed,
    /// A bundle passes, but is not the one that belongs in its place.
    Replaced,
    /// The audit log is broken, or lacks a part.
    Audit,
    /// A checkpoint is damaged, untrusted, or contradicted by the log.
    Checkpoint,
    /// A pack holds a job or a file that does not belong to it.
    Added,
    /// A pack does not show that it has its whole period, or leaves out jobs since the last pack.
    Hole,
}

/// One thing that is wrong. Its text may hold names from the archive, which are untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[display("{url}: {reason}")]
pub struct Problem {
    /// Its kind.
    pub fault: Fault,
    /// The object, or for one that is absent the gateway's folder.
    pub url: String,
    /// The job that it concerns.
    pub job_id: Option<JobId>,
    /// What is wrong.
    pub reason: String,
}
