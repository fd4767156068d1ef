//! The notes of a trace that is still open, on the disk, so that they outlive their process.
//!
//! Each trace has a file of JSON lines: its header, and then its notes. The process that has the
//! trace holds a lock on the file.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use evidence_hash_chain::Digest;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::note::Note;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) sender: Option<String>,
    pub(crate) trace_id: String,
}

impl Header {
    /// Two senders' traces stay apart, even if they have one id.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(format!("{}:{}", self.trace_id, self.sender.as_deref().unwrap_or_default()))
    }
}

pub(crate) struct Spool {
    file: File,
    path: PathBuf,
}

fn folder(store: &Store) -> PathBuf {
    store.state_path("traces")
}

/// The files of the traces that are open in any process, or were when theirs ended.
pub(crate) fn paths(store: &Store) -> Vec<PathBuf> {
    fs::read_dir(folder(store)).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Spool {
    pub(crate) fn create(store: &Store, header: &Header) -> Result<Self, StoreError> {
        // Another process may have spans of the same trace.
        let path = folder(store).join(format!("{:.32}-{}", header.digest(), std::process::id()));
        let spool = Self { file: store.disk().lock(&path)?, path };
        spool.append(store, [header]).map(|()| spool)
    }

    /// Gives `None` if a process has the trace.
    pub(crate) fn take_over(path: &Path) -> Result<Option<(Self, Header, Vec<Note>)>, StoreError> {
        let Some(mut file) = private_file().read(true).open(path).if_present(path)? else {
            return Ok(None);
        };
        if file.try_lock().is_err() || !path.exists() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).at(path)?;
        // A line that a crash has torn was never acknowledged.
        let lines = || bytes.split(|byte| *byte == b'\n');
        let notes = lines().filter_map(|line| serde_json::from_slice(line).ok());
        let notes = notes.filter(|note: &Note| note.id != 0).collect();
        let header = lines().find_map(|line| serde_json::from_slice(line).ok());
        Ok(header.map(|header| (Self { file, path: path.to_owned() }, header, notes)))
    }

    pub(crate) fn append(
        &self,
        store: &Store,
        lines: impl IntoIterator<Item: Serialize>,
    ) -> Result<(), StoreError> {
        let mut bytes = Vec::new();
        for line in lines {
            // The newline comes first, to end whatever a failed write has left.
            bytes.push(b'\n');
            serde_json::to_writer(&mut bytes, &line)?;
        }
        (&self.file).seek(SeekFrom::End(0)).at(&self.path)?;
        store.disk().write(&self.file, &self.path, &bytes)
    }

    pub(crate) fn sync(&self, store: &Store) -> Result<(), StoreError> {
        store.disk().sync(&self.file, &self.path)
    }

    pub(crate) fn remove(self) -> Result<(), StoreError> {
        fs::remove_file(&self.path).at(&self.path)
    }
}
