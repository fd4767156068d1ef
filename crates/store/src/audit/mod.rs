//! The gateway's one audit chain, in a file for each month.

mod append;
mod entry;
mod head;
mod index;
mod lock;
mod month;
mod period;
mod queue;
mod read;
mod slice;
mod verify;
mod waiting;

use std::path::PathBuf;

pub use self::append::AuditLink;
pub use self::entry::NewEntry;
pub(crate) use self::entry::OwnedEntry;
pub use self::head::AuditHead;
pub use self::index::AuditIndex;
pub use self::month::month_of;
pub(crate) use self::month::{peek_seq, peek_time};
pub(crate) use self::queue::Queue;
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
