//! Checking that two checkpoints are of one history.

use evidence_tlog::{ConsistencyProof, Inconsistency, SignedCheckpoint};

use crate::Trust;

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
