//! Checkpoints that end with a chosen entry, between which a stretch of the log can be handed out.

use evidence_signing::Signer;
use evidence_tlog::{Checkpoint, InclusionProof, SignedCheckpoint, Tree};

use crate::hashes::HashFile;
use crate::head::TreeHead;
use crate::stamps::AfterTimeout;
use crate::{Ledger, LedgerError};

impl Ledger {
    /// Signs the log as it stood after entry `seq`, and proves that entry under it.
    pub fn checkpoint_at(
        &self,
        seq: u64,
        signer: &dyn Signer,
    ) -> Result<InclusionProof, LedgerError> {
        let TreeHead { checkpoint: newest, last, .. } = self.head_covering(seq, signer)?;
        let index = last.seq.checked_sub(seq).and_then(|later| newest.size.checked_sub(later + 1));
        let (Some(index), Some(line)) = (index, self.store.audit().line(seq)?) else {
            return Err(LedgerError::NotInTree(seq));
        };
        let (hashes, size) = (HashFile::open(&self.hashes_path())?, index + 1);
        // Nothing is signed that the last checkpoint does not extend.
        self.prove_consistency([size, newest.size])?;
        let checkpoint = Checkpoint { size, root: hashes.root(size)?, ..(*newest).clone() };
        let (path, checkpoint) = (hashes.inclusion_path(index, size)?, checkpoint.sign(signer)?);
        let proof = InclusionProof { extra: Some(line.clone()), index, path, checkpoint };
        if proof.includes(&line) { Ok(proof) } else { Err(LedgerError::NotInTree(seq)) }
    }

    /// The `seq` of the entry that a checkpoint of this log ends with.
    pub fn last_entry_of(&self, held: &Checkpoint) -> Result<u64, LedgerError> {
        let not_ours = || LedgerError::OtherLog { origin: held.origin.clone(), size: held.size };
        let TreeHead { checkpoint: newest, last, .. } =
            self.heads().last()?.ok_or_else(not_ours)?;
        let later = newest.size.checked_sub(held.size).ok_or_else(not_ours)?;
        let root = HashFile::open(&self.hashes_path())?.root(held.size)?;
        let is_ours = newest.origin == held.origin && root == held.root;
        is_ours.then(|| last.seq.saturating_sub(later)).ok_or_else(not_ours)
    }

    /// The authority's response for a checkpoint, or `None` if no authority is configured.
    pub fn timestamp(&self, checkpoint: &SignedCheckpoint) -> Result<Option<Vec<u8>>, LedgerError> {
        let ask = |url: String| {
            self.ask(&url, checkpoint.to_string().as_bytes(), AfterTimeout::FailAtOnce)
        };
        self.timestamp_authority()?.map(ask).transpose()
    }
}
