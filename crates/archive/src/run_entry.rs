//! The audit entries by which a run of the archiver says what its archive must hold.

use evidence_canonical_json::{Document, Value};
use evidence_hash_chain::Digest;
use evidence_store::{ArchiveId, NewEntry, Store, StoreError, Trace};
use serde::Serialize;

const ACTION: &str = "evidence.archive";

/// `archive` stands for the gateway's folder in one archive, since a log may feed several.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum RunEntry {
    /// The archived log starts no later than the month `from`.
    Started { archive: ArchiveId, from: Option<String> },
    /// Every job that had ended by the entry `through` has had its turn.
    Finished { archive: ArchiveId, through: u64 },
}

impl RunEntry {
    pub(crate) fn write(&self, store: &Store) -> Result<(), StoreError> {
        let outcome = if matches!(self, Self::Started { .. }) { "started" } else { "finished" };
        let detail = Document::of(self)?;
        let (source, detail) = (Some(Trace::SOURCE), detail.root());
        store.audit().append(&NewEntry { source, detail, ..NewEntry::new(ACTION, outcome) })?;
        Ok(())
    }

    /// Reads an entry whose source is [`Trace::SOURCE`].
    pub(crate) fn read(entry: Value<'_>) -> Option<Self> {
        let detail = entry.field("action").is_str(ACTION).then(|| entry.field("detail"))?;
        let archive = archive_of(detail)?;
        Some(match detail.field("through").as_u64() {
            Some(through) => Self::Finished { archive, through },
            None => Self::Started { archive, from: detail.field("from").as_str().map(Into::into) },
        })
    }
}

/// The archive that an entry's `detail` names.
pub(crate) fn archive_of(detail: Value<'_>) -> Option<ArchiveId> {
    Digest::read(detail.field("archive")).map(ArchiveId::from)
}
