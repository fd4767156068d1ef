use std::str::FromStr;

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
