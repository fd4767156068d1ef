//! Which contents of a snapshot's files are stored.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use evidence_bundle_format::lock;
use evidence_hash_chain::Digest;

use crate::Error;
use crate::reading::Object;

/// What is done with the contents that are read for one snapshot.
pub(crate) struct Keeper(pub(crate) Mutex<Keeping>);

pub(crate) enum Keeping {
    All,
    /// The host has not decided yet. This holds every reading of each path, with `None` for a
    /// reading that has no contents.
    Undecided(HashMap<PathBuf, Vec<Option<Object>>>),
    Only(HashSet<PathBuf>),
}

impl Keeper {
    pub(crate) fn of_all() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Keeping::All)))
    }

    pub(crate) fn undecided() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Keeping::Undecided(HashMap::new()))))
    }

    pub(crate) fn take(
        &self,
        path: &Path,
        contents: Option<Object>,
        keep: impl Fn(&Digest, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match &mut *lock(&self.0) {
            Keeping::Undecided(readings) => {
                readings.entry(path.to_owned()).or_default().push(contents)
            }
            Keeping::Only(paths) if !paths.contains(path) => {}
            _ => contents.iter().try_for_each(|(hash, bytes)| keep(hash, bytes))?,
        }
        Ok(())
    }
}
