use evidence_hash_chain::{Digest, EventHasher};

use crate::Event;

/// A way in which a line does not continue the log before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's fields are what was expected and found")]
pub enum ChainBreak {
    /// `seq` does not rise by one.
    #[error("expected seq {expected}, found {found}")]
    Seq { expected: u64, found: u64 },
    /// `prev` is not the hash of the line before.
    #[error("expected prev {expected}, found {found}")]
    Prev { expected: Digest, found: Digest },
    /// `hash` is not what the line's contents give.
    #[error("expected hash {expected}, found {found}")]
    Hash { expected: Digest, found: Digest },
}

/// Follows a log's chain, line by line.
#[derive(Debug, Clone)]
pub struct LogChain {
    hasher: EventHasher,
    seq: u64,
    root: Digest,
}

impl Default for LogChain {
    fn default() -> Self {
        Self { hasher: EventHasher::default(), seq: 0, root: Digest::GENESIS }
    }
}

impl LogChain {
    /// Checks the next line. The chain then goes on from that line, so one fault is told once.
    pub fn follow(&mut self, event: &Event<'_>) -> Result<(), ChainBreak> {
        let (seq, prev) = (self.seq + 1, self.root);
        let hash = event.computed_hash(&mut self.hasher);
        (self.seq, self.root) = (event.seq, event.hash);
        if event.seq != seq {
            Err(ChainBreak::Seq { expected: seq, found: event.seq })
        } else if event.prev != prev {
            Err(ChainBreak::Prev { expected: prev, found: event.prev })
        } else if event.hash != hash {
            Err(ChainBreak::Hash { expected: hash, found: event.hash })
        } else {
            Ok(())
        }
    }

    /// The hash of the last line followed.
    pub fn root(&self) -> Digest {
        self.root
    }
}
