//! The gateway's one audit chain, in a file for each month.

mod append;
mod chain;
mod head;
mod lock;
mod month;
mod read;
mod slice;
mod verify;

use std::path::PathBuf;

use evidence_bundle_format::AuditEntry;
use evidence_canonical_json::Parser;
use evidence_hash_chain::{Digest, audit_line};

pub use self::append::{AuditLink, NewEntry};
pub use self::chain::AuditChain;
pub use self::head::AuditHead;
pub use self::slice::{AuditSlice, SliceQuery};
pub use self::verify::{AuditBreak, AuditReport};
use crate::Store;

/// The audit log of a store. Reading takes no lock, and sees whole lines only.
#[derive(Debug, Clone)]
pub struct AuditLog {
    store: Store,
    folder: PathBuf,
}

impl Store {
    /// The audit log.
    pub fn audit(&self) -> AuditLog {
        AuditLog { store: self.clone(), folder: self.home().join("audit") }
    }
}

/// Reads a line that is, byte for byte, what its own fields and hash demand.
fn sound_entry<'a>(parser: &'a mut Parser, line: &'a [u8]) -> Result<AuditEntry<'a>, String> {
    let parsed = parser.parse_bytes(line).map_err(|error| error.to_string())?;
    let entry = AuditEntry::read(parsed).map_err(|error| error.to_string())?;
    let (hash, text): (Digest, String) = audit_line(parsed);
    if hash != entry.hash {
        Err(format!("expected hash {hash}, found {}", entry.hash))
    } else if line.ends_with(b"\r") {
        Err("its line ends were converted to CRLF".to_owned())
    } else if text.as_bytes() != line {
        Err("it holds bytes that its hash does not cover".to_owned())
    } else {
        Ok(entry)
    }
}
