use std::str::FromStr;

use evidence_hash_chain::Digest;

const MAX_LENGTH: usize = 128;

/// A job's id, which is also safe as a file name and in a URL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
pub struct JobId(String);

/// A text is not a job id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "a job id is 1 to {MAX_LENGTH} letters, digits, `.`, `_` or `-`, starts with a letter or digit and has no `..`"
)]
pub struct InvalidJobId;

impl JobId {
    /// An id in the form of a UUID that follows from a digest, so that it can be found again.
    pub fn derived(digest: Digest) -> Self {
        let hex = digest.to_string();
        // The fixed digits are those of a UUID of version 8, which is free for such uses.
        Self(format!(
            "{}-{}-8{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..32]
        ))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for JobId {
    type Err = InvalidJobId;

    fn from_str(text: &str) -> Result<Self, InvalidJobId> {
        let valid = text.len() <= MAX_LENGTH
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
            && !text.contains("..");
        valid.then(|| Self(text.to_owned())).ok_or(InvalidJobId)
    }
}

evidence_hash_chain::serde_as_text!(JobId);
