//! The entry by which a store admits that it has lost the end of its audit log.

use std::fmt;

use serde::Serialize;

use super::{AuditEntry, STORE_SOURCE};
use crate::JobId;

/// Entries that a checkpoint had signed, and that a restore from a backup did not bring back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// How many entries the last checkpoint before the restore had.
    pub signed: u64,
    /// How many of those entries the log still has.
    pub kept: u64,
    /// The jobs that ended among the lost entries, and are not in the store as finished.
    pub jobs: Vec<JobId>,
}

impl Loss {
    /// The entry's `action`. Its `detail` has the fields of this type.
    pub const ACTION: &str = "evidence.entries_lost";

    /// Reads an entry, if it is such an admission.
    pub fn read(entry: &AuditEntry<'_>) -> Option<Self> {
        let (line, detail) = (entry.line, entry.line.field("detail"));
        let is_ours = line.field("source").is_str(STORE_SOURCE);
        (is_ours && line.field("action").is_str(Self::ACTION)).then_some(())?;
        let jobs = detail.field("jobs").items().filter_map(|job| job.as_str()?.parse().ok());
        let (signed, kept) = (detail.field("signed").as_u64()?, detail.field("kept").as_u64()?);
        Some(Self { signed, kept, jobs: jobs.collect() })
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { signed, kept, jobs } = self;
        write!(f, "a restore kept only the first {kept} of {signed} signed audit entries")?;
        let jobs: Vec<_> = jobs.iter().map(JobId::as_str).collect();
        if jobs.is_empty() {
            Ok(())
        } else {
            write!(f, ", and lost these jobs: {}", jobs.join(", "))
        }
    }
}
