//! What a pack's audit log says beyond an archive's: where it starts and ends, and what it is of.

use std::collections::BTreeMap;

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{AuditEntry, LogTree, PackScope, StoreEntry};
use evidence_tlog::{InclusionProof, SignedCheckpoint};

pub(super) struct Line {
    pub(super) seq: u64,
    pub(super) time: Option<Timestamp>,
    /// The checkpoint that ends with this line.
    pub(super) checkpoint: Option<SignedCheckpoint>,
}

#[derive(Default)]
pub(super) struct PackLog {
    pub(super) first: Option<Line>,
    /// The last line so far, if it is the entry of a pack.
    pub(super) last: Option<Line>,
    /// The packs that were made, this one included, by the `seq` of their entries.
    pub(super) packs: BTreeMap<u64, PackScope>,
}

impl PackLog {
    /// Takes in the next entry, before `tree` does. `proof` is that of a checkpoint that ends with it.
    pub(super) fn observe(
        &mut self,
        entry: &AuditEntry<'_>,
        said: Option<StoreEntry>,
        proof: Option<&InclusionProof>,
        tree: &mut LogTree,
    ) {
        let line = || Line {
            seq: entry.seq,
            time: entry.ts.parse().ok(),
            checkpoint: proof.map(|proof| proof.checkpoint.clone()),
        };
        if self.first.is_none() {
            proof.iter().for_each(|proof| tree.start_at(proof));
            self.first = Some(line());
        }
        if let Some(StoreEntry::Pack(scope)) = said {
            self.packs.insert(entry.seq, scope);
            self.last = Some(line());
        } else {
            self.last = None;
        }
    }
}
