//! Reading the files in which an auditor keeps checkpoints and proofs.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use evidence_store::{AtPath, StoreError, decoded};
use evidence_tlog::{ConsistencyProof, SignedCheckpoint, SyntaxError};

/// Far above a checkpoint with its 100 signatures, or a proof with its 65 hashes.
const MAX_BYTES: u64 = 1 << 20;

/// Reads a checkpoint. Its bytes are signed, so one that an editor converted is refused by name.
pub fn read_checkpoint(path: &Path) -> Result<SignedCheckpoint, StoreError> {
    read(File::open(path).at(path)?, path, "checkpoint")
}

/// Reads a consistency proof, however it was saved.
pub fn read_consistency_proof(path: &Path) -> Result<ConsistencyProof, StoreError> {
    read(decoded(File::open(path).at(path)?), path, "consistency proof")
}

fn read<T: FromStr<Err = SyntaxError>>(
    file: impl Read,
    path: &Path,
    what: &str,
) -> Result<T, StoreError> {
    let mut bytes = Vec::new();
    let parsed = match file.take(MAX_BYTES).read_to_end(&mut bytes).at(path)? as u64 {
        MAX_BYTES => Err(SyntaxError::Expected("less than 1 MiB")),
        _ => str::from_utf8(&bytes).or(Err(SyntaxError::Expected("UTF-8 text, and not UTF-16"))),
    };
    parsed.and_then(str::parse).map_err(|error| StoreError::Invalid {
        path: path.to_owned(),
        problem: format!("not a usable {what}: {error}"),
    })
}
