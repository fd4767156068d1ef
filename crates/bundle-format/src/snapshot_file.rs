use evidence_canonical_json::{Text, Value};
use evidence_hash_chain::Digest;
use serde::Serialize;

use crate::FromJson;

/// One file of a `snapshot` event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SnapshotFile {
    /// Where the file was.
    pub path: Option<Text>,
    /// Where `path` led, if symbolic links took it elsewhere. Within the workspace it is relative.
    #[serde(rename = "realPath", skip_serializing_if = "Option::is_none")]
    pub real_path: Option<Text>,
    /// Whether it was there before the edit.
    pub existed: bool,
    /// The digest of its contents, if they were read.
    pub hash: Option<Digest>,
    /// Its size in bytes.
    pub size: Option<u64>,
    /// Why it was not read: `too-large` or `unreadable`.
    pub skipped: Option<Text>,
}

/// A log's file is read leniently, since any field of an event may be missing.
impl FromJson<'_> for SnapshotFile {
    const EXPECTED: &'static str = "an object";

    fn from_json(file: Value<'_>) -> Option<Self> {
        Some(Self {
            path: file.field("path").as_text(),
            real_path: file.field("realPath").as_text(),
            existed: file.field("existed").is_true(),
            hash: Digest::read(file.field("hash")),
            size: file.field("size").as_u64(),
            skipped: file.field("skipped").as_text(),
        })
    }
}
