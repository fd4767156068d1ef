//! The tree against a literal reading of RFC 6962, and the text forms.
#![cfg(test)]

mod proofs;
mod texts;

use evidence_hash_chain::Digest;
use evidence_signing::PrivateKey;
use evidence_tlog::{Checkpoint, InclusionProof, SignedCheckpoint, Tree, leaf_hash};

fn key(seed: u8) -> PrivateKey {
    PrivateKey::from_seed(&[seed; 32])
}

/// The leaves of the entries `0`, `1`, and so on.
fn leaves(size: u64) -> Vec<Digest> {
    (0..size).map(|index| leaf_hash(index.to_string())).collect()
}

fn head(size: u64) -> Checkpoint {
    Checkpoint { origin: "log".into(), size, root: leaves(size).root(size).unwrap() }
}

fn signed(size: u64) -> SignedCheckpoint {
    head(size).sign(&key(1)).unwrap()
}

fn inclusion(index: u64, size: u64) -> InclusionProof {
    let path = leaves(size).inclusion_path(index, size).unwrap();
    InclusionProof { extra: Some(b"note".into()), index, path, checkpoint: signed(size) }
}
