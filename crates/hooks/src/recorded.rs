//! The steps of transcripts that have been recorded, so that `import` records none again.
//!
//! The file has a line for each: a digest of its identity, and its job. It outlives the jobs, so a
//! job that was pruned does not come back.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use evidence_agents::{Step, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, Store, StoreError};

use crate::activity;

/// What stands for a step in the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Mark(u128);

impl Mark {
    fn of_text(text: &str) -> Self {
        Self(u128::from_be_bytes(
            Digest::of(text).as_bytes().first_chunk().copied().unwrap_or_default(),
        ))
    }

    pub(crate) fn of(step: &Step) -> Self {
        match &step.what {
            What::SubAgent(id) => Self::of_sub_agent(id),
            _ => Self::of_text(&step.identity),
        }
    }

    /// The mark of the step that started this sub-agent.
    pub(crate) fn of_sub_agent(id: &str) -> Self {
        Self::of_text(&format!("sub-agent {id}"))
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

fn path(store: &Store) -> PathBuf {
    activity::folder(store).join("recorded")
}

pub(crate) fn add(store: &Store, job: &JobId, marks: &[Mark]) -> Result<(), StoreError> {
    // The newline comes first, to end whatever a failed write has left.
    let (path, lines) =
        (path(store), String::from_iter(marks.iter().map(|mark| format!("\n{mark} {job}"))));
    let file = store.disk().open(&path, private_file().create(true).append(true))?;
    store.disk().write(&file, &path, lines.as_bytes())
}

/// The job of each recorded step. Holding this keeps other imports waiting.
pub(crate) struct Recorded {
    pub(crate) jobs: HashMap<Mark, JobId>,
    _lock: File,
}

impl Recorded {
    pub(crate) fn read(store: &Store) -> Result<Self, StoreError> {
        let path = path(store);
        let _lock = store.disk().lock(&path.with_extension("lock"))?;
        let text = std::fs::read_to_string(&path).if_present(&path)?.unwrap_or_default();
        let read = |line: &str| {
            let (mark, job) = line.split_once(' ')?;
            Some((Mark(u128::from_str_radix(mark, 16).ok()?), job.parse().ok()?))
        };
        Ok(Self { jobs: text.lines().filter_map(read).collect(), _lock })
    }
}
