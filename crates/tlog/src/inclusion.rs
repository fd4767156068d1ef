use std::fmt;
use std::str::FromStr;

use evidence_hash_chain::Digest;

use crate::text::{self, SyntaxError, expect};
use crate::tree::Route;
use crate::{SignedCheckpoint, leaf_hash};

const HEADER: &str = "c2sp.org/tlog-proof@v1";

/// Shows that an entry is in a log. Its text form is a C2SP `.tlog-proof` file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InclusionProof {
    /// Bytes that travel with the proof. Nothing here vouches for them.
    pub extra: Option<Vec<u8>>,
    /// The entry's place in the log, from 0.
    pub index: u64,
    /// The hashes from the leaf's sibling upward.
    pub path: Vec<Digest>,
    /// The head of the log.
    pub checkpoint: SignedCheckpoint,
}

impl InclusionProof {
    /// Whether `entry` is under the checkpoint. Who signed that is for the caller to check.
    pub fn includes(&self, entry: &[u8]) -> bool {
        let route = Route::of_leaf(self.index, self.checkpoint.size);
        let root = route.climb(leaf_hash(entry), &self.path).map(|(_, root)| root);
        self.index < self.checkpoint.size && root == Some(self.checkpoint.root)
    }
}

impl FromStr for InclusionProof {
    type Err = SyntaxError;

    fn from_str(proof: &str) -> Result<Self, SyntaxError> {
        let parts = text::unconverted(proof)?.split_once("\n\n");
        let (head, checkpoint) = expect(parts, "an empty line before the checkpoint")?;
        let mut lines = head.split('\n').peekable();
        expect(lines.next_if_eq(&HEADER), "the line `c2sp.org/tlog-proof@v1`")?;
        let extra = lines.next_if(|line| line.starts_with("extra "));
        let extra = extra.map(|line| line.strip_prefix("extra ").and_then(text::decode));
        Ok(Self {
            extra: extra.map(|bytes| expect(bytes, "base64 after `extra`")).transpose()?,
            index: expect(text::labelled("index", lines.next()), "the line `index N`")?,
            path: text::read_path(lines)?,
            checkpoint: checkpoint.parse()?,
        })
    }
}

impl fmt::Display for InclusionProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        if let Some(extra) = &self.extra {
            writeln!(f, "extra {}", text::encode(extra))?;
        }
        writeln!(f, "index {}", self.index)?;
        text::write_path(&self.path, f)?;
        write!(f, "\n{}", self.checkpoint)
    }
}
