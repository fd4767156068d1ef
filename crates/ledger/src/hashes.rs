//! The tree's hashes on disk: each leaf, followed by the subtrees that it fills. So the file only
//! grows, and any hash is one read away.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use evidence_hash_chain::Digest;
use evidence_store::{AtPath, StoreError};
use evidence_tlog::Tree;

use crate::LedgerError;

const HASH_BYTES: u64 = 32;

/// The length of the file for a tree of this size, and so the place of the next leaf.
pub(crate) fn bytes_for(size: u64) -> u64 {
    size.saturating_mul(2 * HASH_BYTES) - u64::from(size.count_ones()) * HASH_BYTES
}

pub(crate) struct HashFile {
    path: PathBuf,
    file: File,
}

impl HashFile {
    pub(crate) fn open(path: &Path) -> Result<Self, LedgerError> {
        let file = File::open(path).if_present(path)?;
        let path = path.to_owned();
        match file {
            Some(file) => Ok(Self { path, file }),
            None => Err(LedgerError::DamagedTree(path)),
        }
    }

    /// The hashes of the tree of this size, in the order in which it makes them. One that cannot be
    /// read is `None`.
    pub(crate) fn all(&self, size: u64) -> impl Iterator<Item = Option<Digest>> {
        let mut reader = BufReader::new(&self.file);
        (0..bytes_for(size) / HASH_BYTES).map(move |_| self.next(&mut reader).ok())
    }

    fn next(&self, mut reader: impl Read) -> Result<Digest, LedgerError> {
        let mut hash = [0; 32];
        reader.read_exact(&mut hash).map_err(|cause| self.failed(cause))?;
        Ok(hash.into())
    }

    fn failed(&self, cause: io::Error) -> LedgerError {
        match cause.kind() {
            ErrorKind::UnexpectedEof => self.damaged(),
            _ => StoreError::Io { path: self.path.clone(), cause }.into(),
        }
    }

    pub(crate) fn damaged(&self) -> LedgerError {
        LedgerError::DamagedTree(self.path.clone())
    }
}

impl Tree for HashFile {
    type Error = LedgerError;

    fn subtree(&self, start: u64, height: u32) -> Result<Digest, LedgerError> {
        let last_leaf = start + ((1 << height) - 1);
        let place = bytes_for(last_leaf).saturating_add(u64::from(height) * HASH_BYTES);
        (&self.file).seek(SeekFrom::Start(place)).map_err(|cause| self.failed(cause))?;
        self.next(&self.file)
    }
}
