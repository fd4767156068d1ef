//! The marker that tells retention which archives are confirmed to hold a job.

use std::collections::BTreeMap;
use std::fs;

use evidence_hash_chain::Digest;
use serde::{Deserialize, Serialize};

use crate::job::Mark;
use crate::{ArchiveId, StoreError, StoredJob};

/// What an archive was confirmed to hold of a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArchivedCopy {
    /// The root of its log.
    pub root: Digest,
    /// A text that is different once the archived object has been changed.
    pub version: String,
}

impl StoredJob {
    /// The copy that this archive was last confirmed to hold.
    pub fn archived(&self, archive: ArchiveId) -> Option<ArchivedCopy> {
        self.archived_copies().remove(&archive)
    }

    /// Notes what this archive is confirmed to hold, or with `None` that it no longer is.
    pub fn mark_archived(
        &self,
        archive: ArchiveId,
        copy: Option<ArchivedCopy>,
    ) -> Result<(), StoreError> {
        let (disk, path) = (self.store().disk(), self.mark(Mark::Archived));
        let mut copies = self.archived_copies();
        let withdrawn = copies.remove(&archive).is_some();
        copies.extend(copy.map(|copy| (archive, copy)));
        let marker = disk.create(&path, &serde_json::to_vec(&copies)?)?;
        // Losing a new marker in a crash is harmless, but getting an old one back could lose a job.
        if withdrawn { disk.sync(&marker, &path) } else { Ok(()) }
    }

    fn archived_copies(&self) -> BTreeMap<ArchiveId, ArchivedCopy> {
        let marker = fs::read(self.mark(Mark::Archived)).unwrap_or_default();
        serde_json::from_slice(&marker).unwrap_or_default()
    }
}
