//! Whether a log extends a checkpoint.

use std::collections::BTreeMap;

use evidence_hash_chain::Digest;
use evidence_tlog::{Checkpoint, Frontier, InclusionProof};

/// A log's name, which is made from its first line. So the name outlasts any key, and two histories
/// never share a name, even if their gateways share a key.
pub fn origin_of(first_leaf: &Digest) -> String {
    format!("evidence-audit/{first_leaf:.32}")
}

/// Why a log does not extend a checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Divergence {
    /// The checkpoint is of the log with this name.
    #[error("it is of the log {0}; this is another log, or was rewritten from its first entry")]
    OtherLog(String),
    /// The log has only this many entries.
    #[error("the log now has only {0} entries: some were removed")]
    Shorter(u64),
    /// The log has other entries than the checkpoint signs.
    #[error("the log has been rewritten")]
    Rewritten,
}

/// A log's Merkle tree, rebuilt leaf by leaf to hold it against checkpoints.
#[derive(Debug, Default)]
pub struct LogTree {
    frontier: Frontier,
    origin: Option<String>,
    /// The root at each checkpoint's size, once that has been reached.
    roots: BTreeMap<u64, Option<Digest>>,
}

impl LogTree {
    /// An empty tree, which can later be asked about checkpoints of these sizes.
    pub fn for_sizes(sizes: impl IntoIterator<Item = u64>) -> Self {
        Self { roots: sizes.into_iter().map(|size| (size, None)).collect(), ..Self::default() }
    }

    /// Makes an empty tree stand just before the last leaf of a checkpoint, given that leaf's proof.
    pub fn start_at(&mut self, proof: &InclusionProof) {
        self.frontier = Frontier::before_last_leaf(proof).unwrap_or_default();
        self.origin = Some(proof.checkpoint.origin.clone());
    }

    /// The log's head as it stands.
    pub fn head(&self) -> Checkpoint {
        let origin = self.origin.clone().unwrap_or_default();
        Checkpoint { origin, size: self.size(), root: self.frontier.root() }
    }

    /// The number of leaves.
    pub fn size(&self) -> u64 {
        self.frontier.size()
    }

    /// Adds a leaf, as [`Frontier::push`] does.
    pub fn push(&mut self, leaf: Digest, completed: impl FnMut(&Digest)) {
        self.frontier.push(leaf, completed);
        self.origin.get_or_insert_with(|| origin_of(&leaf));
        if let Some(root) = self.roots.get_mut(&self.frontier.size()) {
            *root = Some(self.frontier.root());
        }
    }

    /// Checks that the log so far extends a checkpoint. Who signed that is for the caller to check.
    pub fn extends(&self, checkpoint: &Checkpoint) -> Result<(), Divergence> {
        if self.origin.as_ref().is_some_and(|origin| *origin != checkpoint.origin) {
            return Err(Divergence::OtherLog(checkpoint.origin.clone()));
        }
        let root = self.roots.get(&checkpoint.size).copied().flatten();
        let root = root.ok_or(Divergence::Shorter(self.size()))?;
        (root == checkpoint.root).then_some(()).ok_or(Divergence::Rewritten)
    }
}
