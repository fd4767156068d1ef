use std::fs::File;
use std::path::PathBuf;

use evidence_hash_chain::Digest;
use evidence_signing::Signer;
use evidence_store::{Store, StoreError};
use evidence_tlog::{Checkpoint, ConsistencyProof, SignedCheckpoint, Tree};

use crate::LedgerError;
use crate::growth::Breaks;
use crate::hashes::HashFile;
use crate::head::{EndCopy, TreeHead};
use crate::journal::Journal;
use crate::stamps::AfterTimeout;

/// The Merkle tree over one store's audit log. Any number of threads and processes may share it.
///
/// Its files, in `evidence-state/tree`, are not a cache, because they outlast the months of the log
/// that a gateway removes.
#[derive(Debug, Clone)]
pub struct Ledger {
    pub(crate) store: Store,
}

/// A checkpoint of the whole audit log.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpointed {
    /// The checkpoint.
    pub checkpoint: SignedCheckpoint,
    /// The authority's response for its text: `None` if none is configured, or why there is none.
    pub timestamp: Result<Option<Vec<u8>>, LedgerError>,
    /// The month file of the last line that it covers, and the offset at which that line starts.
    pub last_line: (PathBuf, u64),
    /// The hashes that lead from that line to the root.
    pub last_path: Vec<Digest>,
}

impl Ledger {
    /// The ledger of a store. Making one touches nothing on disk.
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    /// Signs the audit log as it stands, and has that timestamped if an authority is configured.
    /// The time that this takes depends only on the entries since the last checkpoint.
    ///
    /// It refuses a log that contradicts the last checkpoint, or whose chain has broken since.
    pub fn checkpoint(&self, signer: &dyn Signer) -> Result<Checkpointed, LedgerError> {
        self.checkpoint_with(signer, Breaks::Refuse)
    }

    /// Like [`checkpoint`](Self::checkpoint), but takes the new lines as they are, for a log in
    /// which a gateway once forked the chain or fused two lines. It still contradicts nothing.
    pub fn checkpoint_past_breaks(&self, signer: &dyn Signer) -> Result<Checkpointed, LedgerError> {
        self.checkpoint_with(signer, Breaks::Accept)
    }

    fn checkpoint_with(
        &self,
        signer: &dyn Signer,
        breaks: Breaks,
    ) -> Result<Checkpointed, LedgerError> {
        let authority = self.timestamp_authority()?;
        let _lock = self.lock()?;
        let TreeHead { checkpoint, last, .. } = self.grow(signer, breaks)?;
        let (checkpoint, hashes) =
            (checkpoint.cosign(signer)?, HashFile::open(&self.hashes_path())?);
        let last_path =
            hashes.inclusion_path(checkpoint.size.saturating_sub(1), checkpoint.size)?;
        let last_line = (self.store.audit().folder().join(last.file), last.offset);
        let stamp =
            authority.map(|url| self.stamp(&url, &checkpoint, AfterTimeout::AskAgain)).transpose();
        let timestamp = stamp.map(|stamp| Some(stamp?.response));
        Ok(Checkpointed { checkpoint, timestamp, last_line, last_path })
    }

    /// Proves that the tree at the larger of two sizes extends the tree at the smaller.
    pub fn prove_consistency(&self, sizes: [u64; 2]) -> Result<ConsistencyProof, LedgerError> {
        let (old, new) = (sizes[0].min(sizes[1]), sizes[0].max(sizes[1]));
        let head = self.heads().last()?;
        let size = head.as_ref().map_or(0, |head| head.checkpoint.size);
        let Some(TreeHead { checkpoint, .. }) = head.filter(|_| new <= size) else {
            return Err(LedgerError::BeyondTree { asked: new, size });
        };
        // A proof from damaged hashes would accuse the operator, so it is checked before it leaves.
        let hashes = HashFile::open(&self.hashes_path())?;
        let at =
            |size| hashes.root(size).map(|root| Checkpoint { size, root, ..(*checkpoint).clone() });
        let link = |earlier: &Checkpoint, later: &Checkpoint| {
            let (old, new) = (earlier.size, later.size);
            let proofs = [ConsistencyProof { old, new, path: hashes.consistency_path(old, new)? }];
            earlier.check_consistency(later, &proofs).map_err(|_| hashes.damaged())?;
            let [proof] = proofs;
            Ok(proof)
        };
        link(&at(new)?, &checkpoint)?;
        link(&at(old)?, &at(new)?)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.store.state_path("tree").join(name)
    }

    /// Excludes other writers of the tree. Readers need no lock, and recording never waits for it.
    pub(crate) fn lock(&self) -> Result<File, StoreError> {
        self.store.disk().lock(&self.path("lock"))
    }

    pub(crate) fn hashes_path(&self) -> PathBuf {
        self.path("hashes")
    }

    pub(crate) fn heads(&self) -> Journal<TreeHead> {
        Journal::at(self.path("checkpoints.jsonl"))
    }

    pub(crate) fn job_ends(&self) -> Journal<EndCopy> {
        Journal::at(self.path("job-ends.jsonl"))
    }
}
