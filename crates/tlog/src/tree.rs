//! The Merkle tree of RFC 6962, section 2.1.

use std::convert::Infallible;
use std::ops::Range;

use evidence_hash_chain::{Digest, Hasher};

use crate::InclusionProof;

/// The hash of an entry as a leaf.
pub fn leaf_hash(entry: impl AsRef<[u8]>) -> Digest {
    prefixed_hash(0, &[entry.as_ref()])
}

pub(crate) fn node_hash(left: &Digest, right: &Digest) -> Digest {
    prefixed_hash(1, &[left.as_bytes(), right.as_bytes()])
}

/// The prefix keeps a leaf from passing as an inner node.
fn prefixed_hash(prefix: u8, parts: &[&[u8]]) -> Digest {
    let mut hasher = Hasher::default();
    hasher.update(&[prefix]);
    parts.iter().for_each(|part| hasher.update(part));
    hasher.digest()
}

/// Walks down from the root of `size` leaves towards leaf `index`, until a subtree is the `goal`.
/// Gives that subtree, and the siblings that were passed, lowest first.
fn descend(index: u64, size: u64, goal: impl Fn(&Range<u64>) -> bool) -> Route {
    let (mut subtree, mut siblings) = (0..size, Vec::new());
    while subtree.end - subtree.start > 1 && !goal(&subtree) {
        let middle = subtree.start + (1 << (subtree.end - subtree.start - 1).ilog2());
        let (left, right) = (subtree.start..middle, middle..subtree.end);
        let sibling;
        (subtree, sibling) = if index < middle { (left, right) } else { (right, left) };
        siblings.push(sibling);
    }
    siblings.reverse();
    Route { subtree, siblings }
}

/// The subtrees that a proof is made of. Prover and verifier both follow it.
pub(crate) struct Route {
    pub(crate) subtree: Range<u64>,
    pub(crate) siblings: Vec<Range<u64>>,
}

impl Route {
    /// From one leaf to the root.
    pub(crate) fn of_leaf(index: u64, size: u64) -> Self {
        descend(index, size, |_| false)
    }

    /// From the largest subtree that ends where the older tree does, to the newer tree's root.
    pub(crate) fn between(old: u64, new: u64) -> Self {
        descend(old.saturating_sub(1), new, |subtree| subtree.end == old)
    }

    /// Hashes `start` with its siblings' hashes, if there is one for each. Gives the root of
    /// the leaves up to the end of the starting subtree, and the root of all.
    pub(crate) fn climb(&self, start: Digest, path: &[Digest]) -> Option<(Digest, Digest)> {
        let step = |(prefix, whole), (sibling, hash): (&Range<u64>, &Digest)| {
            if sibling.start < self.subtree.start {
                (node_hash(hash, &prefix), node_hash(hash, &whole))
            } else {
                (prefix, node_hash(&whole, hash))
            }
        };
        (path.len() == self.siblings.len())
            .then(|| self.siblings.iter().zip(path).fold((start, start), step))
    }
}

/// Stored hashes from which roots and proofs are made, each in a logarithmic number of reads.
///
/// No size that is asked for may exceed the number of leaves stored.
pub trait Tree {
    /// Why a hash could not be read.
    type Error;

    /// The hash of the full subtree of 2<sup>`height`</sup> leaves that starts at leaf `start`.
    fn subtree(&self, start: u64, height: u32) -> Result<Digest, Self::Error>;

    /// The root that the tree had at this size.
    fn root(&self, size: u64) -> Result<Digest, Self::Error> {
        Ok(self.frontier(size)?.root())
    }

    /// What is needed to go on from this size.
    fn frontier(&self, size: u64) -> Result<Frontier, Self::Error> {
        frontier_of(self, &(0..size))
    }

    /// The hashes that lead from leaf `index` to the root at `size`.
    fn inclusion_path(&self, index: u64, size: u64) -> Result<Vec<Digest>, Self::Error> {
        roots_of(self, Route::of_leaf(index, size).siblings)
    }

    /// The hashes which show that the tree at size `new` extends the one at size `old`.
    fn consistency_path(&self, old: u64, new: u64) -> Result<Vec<Digest>, Self::Error> {
        if old == 0 {
            return Ok(Vec::new());
        }
        let Route { subtree, siblings } = Route::between(old, new);
        // A subtree that starts at 0 is the old root, which the verifier has.
        roots_of(self, (subtree.start > 0).then_some(subtree).into_iter().chain(siblings))
    }
}

fn roots_of<T: Tree + ?Sized>(
    tree: &T,
    subtrees: impl IntoIterator<Item = Range<u64>>,
) -> Result<Vec<Digest>, T::Error> {
    subtrees.into_iter().map(|leaves| Ok(frontier_of(tree, &leaves)?.root())).collect()
}

fn frontier_of<T: Tree + ?Sized>(tree: &T, leaves: &Range<u64>) -> Result<Frontier, T::Error> {
    let mut frontier = Frontier::default();
    while let Some(height) = (leaves.end - leaves.start - frontier.size).checked_ilog2() {
        frontier.peaks.push(tree.subtree(leaves.start + frontier.size, height)?);
        frontier.size += 1 << height;
    }
    Ok(frontier)
}

/// Leaf hashes in memory. Inner nodes are computed each time, so this suits small trees.
impl Tree for [Digest] {
    type Error = Infallible;

    fn subtree(&self, start: u64, height: u32) -> Result<Digest, Infallible> {
        let mut frontier = Frontier::default();
        let leaves = (0..).zip(self).skip_while(|(index, _)| *index < start).take(1 << height);
        leaves.for_each(|(_, leaf)| frontier.push(*leaf, |_| ()));
        Ok(frontier.root())
    }
}

/// The right edge of a growing tree: one hash for each of its full subtrees.
#[derive(Debug, Clone, Default)]
pub struct Frontier {
    size: u64,
    peaks: Vec<Digest>,
}

impl Frontier {
    /// The tree before its last leaf, from that leaf's proof: its siblings are those full subtrees.
    pub fn before_last_leaf(proof: &InclusionProof) -> Option<Self> {
        let (size, peaks) = (proof.index, Vec::from_iter(proof.path.iter().rev().copied()));
        let is_last = size.checked_add(1) == Some(proof.checkpoint.size);
        (is_last && peaks.len() == size.count_ones() as usize).then_some(Self { size, peaks })
    }

    /// Adds a leaf. `completed` is given the leaf, then each subtree that it fills, upward.
    pub fn push(&mut self, leaf: Digest, mut completed: impl FnMut(&Digest)) {
        let mut hash = leaf;
        completed(&hash);
        let kept = self.peaks.len() - self.size.trailing_ones() as usize;
        for left in self.peaks.drain(kept..).rev() {
            hash = node_hash(&left, &hash);
            completed(&hash);
        }
        self.peaks.push(hash);
        self.size += 1;
    }

    /// The number of leaves.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The root of all leaves so far.
    pub fn root(&self) -> Digest {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| node_hash(&left, &right));
        root.unwrap_or_else(|| Digest::of(""))
    }
}
