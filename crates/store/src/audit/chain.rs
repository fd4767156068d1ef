use evidence_bundle_format::AuditEntry;
use evidence_canonical_json::Parser;
use evidence_hash_chain::Digest;

use super::sound_entry;

/// Follows audit lines in order, wherever they come from. The first may be any entry, since older
/// months may have been removed.
#[derive(Debug, Default)]
pub struct AuditChain {
    parser: Parser,
    last: Option<(u64, Digest)>,
}

impl AuditChain {
    /// A chain whose last line had this `seq` and this digest.
    pub fn after(seq: u64, line_hash: Digest) -> Self {
        Self { last: Some((seq, line_hash)), ..Self::default() }
    }

    /// The `seq` and the digest of the last line that was sound.
    pub fn last(&self) -> Option<(u64, Digest)> {
        self.last
    }

    /// Takes the next line, without its newline, or says why it is not the next entry.
    pub fn follow<'a>(&'a mut self, line: &'a [u8]) -> Result<AuditEntry<'a>, String> {
        let entry = sound_entry(&mut self.parser, line)?;
        if let Some((last, prev)) = self.last.or((entry.seq == 1).then_some((0, Digest::GENESIS))) {
            let expected = last.saturating_add(1);
            if entry.seq != expected {
                return Err(format!("expected seq {expected}, found {}", entry.seq));
            } else if entry.prev != prev {
                return Err(format!("expected prev {prev}, found {}", entry.prev));
            }
        }
        self.last = Some((entry.seq, Digest::of(line)));
        Ok(entry)
    }
}
