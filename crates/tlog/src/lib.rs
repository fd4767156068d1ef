//! A transparency log's proofs, as Sigstore and Go's checksum database use them. There is no I/O.
//!
//! Entries are the leaves of an RFC 6962 Merkle [`Tree`]. A [`SignedCheckpoint`] commits to all of
//! them. An [`InclusionProof`] shows that one entry is under a checkpoint, and a
//! [`ConsistencyProof`] that one checkpoint only adds entries to another.
//!
//! ```
//! use evidence_signing::{PrivateKey, Signer};
//! use evidence_tlog::{Checkpoint, InclusionProof, Tree, leaf_hash};
//!
//! let tree = ["started", "ended", "exported"].map(leaf_hash);
//! let key = PrivateKey::from_seed(&[7; 32]);
//! let checkpoint = Checkpoint { origin: "example".into(), size: 3, root: tree.root(3)? };
//! let (path, checkpoint) = (tree.inclusion_path(1, 3)?, checkpoint.sign(&key)?);
//! let text = InclusionProof { extra: None, index: 1, path, checkpoint }.to_string();
//!
//! let proof: InclusionProof = text.parse()?;
//! assert!(proof.checkpoint.is_signed_by(&key.public_key()));
//! assert!(proof.includes(b"ended"));
//! assert!(!proof.includes(b"started"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checkpoint;
mod consistency;
mod inclusion;
mod text;
mod tree;

pub use checkpoint::{Checkpoint, SignedCheckpoint};
pub use consistency::{ConsistencyProof, Inconsistency};
pub use inclusion::InclusionProof;
pub use text::SyntaxError;
pub use tree::{Frontier, Tree, leaf_hash};
