use std::fmt;
use std::str::FromStr;

use evidence_hash_chain::{Digest, serde_as_text};

use crate::text::{self, SyntaxError, expect};
use crate::tree::Route;
use crate::{Checkpoint, Frontier};

/// Shows that a log only grew between two sizes, and reveals no entry.
///
/// Its text form is the lines `old N` and `new N`, then one base64 hash a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConsistencyProof {
    /// The earlier size.
    pub old: u64,
    /// The later size.
    pub new: u64,
    /// The hashes of RFC 6962, section 2.1.2.
    pub path: Vec<Digest>,
}

/// Two checkpoints were not shown to be of one history.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Inconsistency {
    /// They have these two origins.
    #[error("the checkpoints are of different logs, {0} and {1}")]
    Origins(String, String),
    /// They have this one size, and two roots.
    #[error("the checkpoints give two different histories of {0} entries")]
    Fork(u64),
    /// No proof is for their sizes.
    #[error(
        "a consistency proof from size {old} to {new} is needed; the operator makes it with `kurahi audit prove {old} {new}`"
    )]
    NoProof {
        /// The smaller size.
        old: u64,
        /// The larger size.
        new: u64,
    },
    /// The proof for their sizes does not hold.
    #[error(
        "the log of {new} entries does not extend the log of {old}: the history was rewritten, or the proof is damaged"
    )]
    NotExtended {
        /// The smaller size.
        old: u64,
        /// The larger size.
        new: u64,
    },
}

impl Checkpoint {
    /// Checks that the larger of two checkpoints extends the smaller. Unless they have one size,
    /// that takes the proof for their sizes, which is picked out of `proofs`.
    pub fn check_consistency(
        &self,
        other: &Self,
        proofs: &[ConsistencyProof],
    ) -> Result<(), Inconsistency> {
        let (earlier, later) = if self.size <= other.size { (self, other) } else { (other, self) };
        let (old, new) = (earlier.size, later.size);
        if self.origin != other.origin {
            return Err(Inconsistency::Origins(self.origin.clone(), other.origin.clone()));
        }
        if old == new {
            return (self.root == other.root).then_some(()).ok_or(Inconsistency::Fork(old));
        }
        let proof = proofs.iter().find(|proof| (proof.old, proof.new) == (old, new));
        let holds =
            proof.ok_or(Inconsistency::NoProof { old, new })?.links(earlier.root, later.root);
        holds.then_some(()).ok_or(Inconsistency::NotExtended { old, new })
    }
}

impl ConsistencyProof {
    fn links(&self, old_root: Digest, new_root: Digest) -> bool {
        if self.old == 0 {
            return self.path.is_empty() && old_root == Frontier::default().root();
        }
        let route = Route::between(self.old, self.new);
        let start = match route.subtree.start {
            0 => Some((&old_root, self.path.as_slice())),
            _ => self.path.split_first(),
        };
        start.and_then(|(start, path)| route.climb(*start, path)) == Some((old_root, new_root))
    }
}

impl FromStr for ConsistencyProof {
    type Err = SyntaxError;

    /// Nothing in the text is signed, so line endings and blank space do not matter.
    fn from_str(proof: &str) -> Result<Self, SyntaxError> {
        let lines = proof.trim_start_matches('\u{feff}').split(['\r', '\n']);
        let mut lines = lines.map(str::trim).filter(|line| !line.is_empty());
        Ok(Self {
            old: expect(text::labelled("old", lines.next()), "the line `old SIZE`")?,
            new: expect(text::labelled("new", lines.next()), "the line `new SIZE`")?,
            path: text::read_path(lines)?,
        })
    }
}

impl fmt::Display for ConsistencyProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}\nnew {}", self.old, self.new)?;
        text::write_path(&self.path, f)
    }
}

serde_as_text!(ConsistencyProof);
