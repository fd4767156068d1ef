//! `HEAD` and `HEADS.jsonl`, which reveal a log whose end was cut off.

use std::fs;
use std::path::Path;

use evidence_hash_chain::Digest;
use serde::{Deserialize, Serialize};

use super::AuditLog;
use crate::error::{AtPath, StoreError};

const HEAD: &str = "HEAD";
const PAST_HEADS: &str = "HEADS.jsonl";

/// What was the newest line of the audit log at some time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditHead {
    /// Its UTC day.
    pub day: String,
    /// The month of the file that it is in.
    pub month: String,
    /// Its number.
    pub seq: u64,
    /// The digest of its bytes.
    pub line_hash: Digest,
    /// When it was written.
    pub ts: String,
}

fn read_heads(path: &Path) -> Result<Vec<AuditHead>, StoreError> {
    let bytes = fs::read(path).if_present(path)?.unwrap_or_default();
    let heads = serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>();
    heads.map_err(|error| StoreError::DamagedAudit {
        path: path.to_owned(),
        problem: error.to_string(),
    })
}

impl AuditLog {
    /// What `HEAD` says is the newest line. After a crash it may lag behind the log.
    pub fn head(&self) -> Result<Option<AuditHead>, StoreError> {
        Ok(read_heads(&self.folder.join(HEAD))?.pop())
    }

    pub(super) fn past_heads(&self) -> Result<Vec<AuditHead>, StoreError> {
        read_heads(&self.folder.join(PAST_HEADS))
    }

    pub(super) fn move_head(
        &self,
        old: Option<&AuditHead>,
        new: &AuditHead,
    ) -> Result<(), StoreError> {
        let disk = self.store.disk();
        if let Some(old) = old.filter(|old| old.day != new.day) {
            // The file is replaced whole so that it cannot be torn. It gains only one line a day.
            let path = self.folder.join(PAST_HEADS);
            let mut heads = fs::read(&path).if_present(&path)?.unwrap_or_default();
            heads.extend((serde_json::to_string(old)? + "\n").bytes());
            disk.replace(&path, &heads)?;
        }
        disk.replace(&self.folder.join(HEAD), (serde_json::to_string(new)? + "\n").as_bytes())
    }
}
