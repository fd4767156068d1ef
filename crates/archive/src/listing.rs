use std::collections::BTreeMap;

use evidence_bundle_format::JobId;
use object_store::path::Path as Key;

use crate::archive::Object;
use crate::layout::{CheckpointFile, Name};
use crate::{Archive, ArchiveError};

/// What one gateway's folder holds, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// A job has more than one bundle only if someone has interfered.
    pub(crate) bundles: BTreeMap<JobId, Vec<Object>>,
    /// By month and offset.
    pub(crate) segments: BTreeMap<(String, u64), Object>,
    /// By the `seq` of their last entry.
    pub(crate) checkpoints: BTreeMap<u64, BTreeMap<CheckpointFile, Key>>,
    pub(crate) keys: Vec<Key>,
}

impl Listing {
    /// Adds the objects under `prefix` that belong to `gateway`.
    pub(crate) fn add(
        &mut self,
        archive: &Archive,
        gateway: &Key,
        prefix: &Key,
    ) -> Result<(), ArchiveError> {
        for object in archive.list(prefix)? {
            match Name::of(&object.key).filter(|(folder, _)| folder == gateway) {
                Some((_, Name::Bundle { job, .. })) => {
                    self.bundles.entry(job).or_default().push(object);
                }
                Some((_, Name::Segment { month, offset })) => {
                    self.segments.insert((month, offset), object);
                }
                Some((_, Name::Checkpoint { seq, file })) => {
                    self.checkpoints.entry(seq).or_default().insert(file, object.key);
                }
                Some((_, Name::PublicKey(_))) => self.keys.push(object.key),
                None => {}
            }
        }
        Ok(())
    }

    pub(crate) fn first_month(&self) -> Option<&str> {
        self.segments.keys().next().map(|(month, _)| month.as_str())
    }
}
