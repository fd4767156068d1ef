//! A snapshot whose contents wait for the host's decision.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use evidence_bundle_format::lock;

use crate::keeper::{Keeper, Keeping};
use crate::{Error, JobHandle, Recorded};

/// Files that a snapshot has read and whose digests are in the log, but whose contents are not
/// stored. What they become by the end of their call waits here too. Dropping this forgets both.
#[must_use = "the contents are stored only by `keep`"]
pub struct Captured {
    pub(crate) job: JobHandle,
    pub(crate) recorded: Recorded,
    pub(crate) keeper: Arc<Keeper>,
}

impl Captured {
    /// What became of the `snapshot` event.
    pub fn recorded(&self) -> Recorded {
        self.recorded
    }

    /// How many bytes of contents it holds.
    pub fn size(&self) -> u64 {
        let Keeping::Undecided(readings) = &*lock(&self.keeper.0) else { return 0 };
        readings.values().flatten().flatten().map(|(_, bytes)| bytes.len() as u64).sum()
    }

    /// Stores the contents with the job, which must not have ended.
    pub fn keep(self) -> Result<(), Error> {
        self.keep_if(|_, _| true)
    }

    /// Like [`keep`](Self::keep), for the files that `wanted` picks by path, as it was given, and
    /// by earlier contents. Those are empty for a file that was not there, or was not read.
    pub fn keep_if(self, mut wanted: impl FnMut(&Path, &[u8]) -> bool) -> Result<(), Error> {
        let mut keeping = lock(&self.keeper.0);
        let Keeping::Undecided(readings) = &mut *keeping else { return Ok(()) };
        let mut readings = std::mem::take(readings);
        readings.retain(|path, readings| {
            let earlier = readings.first().and_then(Option::as_ref);
            wanted(path, earlier.map_or(&[], |(_, bytes)| bytes))
        });
        *keeping = Keeping::Only(readings.keys().cloned().collect());
        readings
            .values()
            .flatten()
            .flatten()
            .try_for_each(|(hash, bytes)| self.job.keep(hash, bytes))
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        let mut keeping = lock(&self.keeper.0);
        if matches!(*keeping, Keeping::Undecided(_)) {
            *keeping = Keeping::Only(HashSet::new());
        }
    }
}
