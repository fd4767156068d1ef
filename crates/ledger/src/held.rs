//! Checkpoints and proofs in an auditor's hands. No store is needed here.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use evidence_store::{AtPath, StoreError, decoded};
use evidence_tlog::{ConsistencyProof, Inconsistency, SignedCheckpoint, SyntaxError};
use evidence_verify::Trust;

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

/// Two checkpoints were not shown to be one operator's, and of one history.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ComparisonError {
    /// No trusted key signed the checkpoint of this size.
    #[error(
        "the checkpoint of {0} entries has been changed, or is signed by no trusted key; a trust file must give the key itself, as `kurahi evidence key trust` does"
    )]
    Unsigned(u64),
    /// Only a key that has an end signed the later checkpoint, of this size.
    #[error("the checkpoint of {0} entries is signed by a key that has an end; ask for a new one")]
    EndedKey(u64),
    /// The later one does not extend the earlier.
    #[error(transparent)]
    Inconsistent(#[from] Inconsistency),
}

/// Checks, without seeing any entry, that a log only grew from one checkpoint to the other.
///
/// The earlier one may be signed by a key that has ended since, as the later one vouches for it.
pub fn compare_checkpoints(
    checkpoints: [&SignedCheckpoint; 2],
    proofs: &[ConsistencyProof],
    trust: &Trust,
) -> Result<(), ComparisonError> {
    let [mut earlier, mut later] = checkpoints;
    if earlier.size > later.size {
        (earlier, later) = (later, earlier);
    }
    for checkpoint in checkpoints {
        if !trust.public_keys().any(|key| checkpoint.is_signed_by(&key)) {
            return Err(ComparisonError::Unsigned(checkpoint.size));
        }
    }
    earlier.check_consistency(later, proofs)?;
    let mut current = trust.public_keys().filter(|key| trust.accepts(&key.id(), None));
    current
        .any(|key| later.is_signed_by(&key))
        .then_some(())
        .ok_or(ComparisonError::EndedKey(later.size))
}
