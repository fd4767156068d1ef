use evidence_canonical_json::{Kind, Text, Value};
use evidence_hash_chain::Digest;
use serde::Serialize;

use crate::event::Fields;
use crate::{Event, ShapeError};

/// One file of a `snapshot` event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SnapshotFile {
    /// Where the file was.
    pub path: Option<Text>,
    /// Whether it was there before the edit.
    pub existed: bool,
    /// The digest of its contents, if they were read.
    pub hash: Option<Digest>,
    /// Its size in bytes.
    pub size: Option<u64>,
    /// Why it was not read: `too-large` or `unreadable`.
    pub skipped: Option<Text>,
}

impl SnapshotFile {
    /// Reads one item of an event's or an index entry's `files`.
    pub fn read(file: Value<'_>) -> Self {
        Self {
            path: file.field("path").as_text(),
            existed: file.field("existed").is_true(),
            hash: Digest::read(file.field("hash")),
            size: file.field("size").as_u64(),
            skipped: file.field("skipped").as_text(),
        }
    }
}

/// One file of the snapshot index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct IndexedFile {
    /// What the event says of it.
    #[serde(flatten)]
    pub file: SnapshotFile,
    /// Whether the bundle holds its contents.
    pub included: bool,
}

impl IndexedFile {
    fn read(file: Value<'_>) -> Result<Self, ShapeError> {
        let fields = Fields::of(file)?;
        let file = SnapshotFile {
            path: fields.optional("path", "a string", Value::as_text)?,
            existed: fields.optional("existed", "a boolean", Value::as_bool)?.unwrap_or(false),
            hash: fields.optional("hash", "64 lower-case hex digits", Digest::read)?,
            size: fields.optional("size", "a whole number", Value::as_u64)?,
            skipped: fields.optional("skipped", "a string", Value::as_text)?,
        };
        Ok(Self { file, included: fields.read("included", "a boolean", Value::as_bool)? })
    }
}

/// One entry of the snapshot index, which stands for one `snapshot` event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexEntry {
    /// The snapshot's id.
    pub snapshot_id: Option<Text>,
    /// The tool that was about to run.
    pub tool: Option<Text>,
    /// The event's `ts`.
    pub at: String,
    /// The files.
    pub files: Vec<IndexedFile>,
}

impl IndexEntry {
    /// Reads one item of the index.
    pub fn read(entry: Value<'_>) -> Result<Self, ShapeError> {
        let fields = Fields::of(entry)?;
        let files = fields.read("files", "an array", |files| {
            (files.kind() == Kind::Array).then(|| files.items().map(IndexedFile::read))
        })?;
        Ok(Self {
            snapshot_id: fields.optional("snapshotId", "a string", Value::as_text)?,
            tool: fields.optional("tool", "a string", Value::as_text)?,
            at: fields.text("at")?.into_owned(),
            files: files.collect::<Result<_, _>>()?,
        })
    }

    /// The entry for a `snapshot` event, with no file included yet.
    pub fn for_event(event: &Event<'_>) -> Self {
        let files = event.data.field("files").items().map(SnapshotFile::read);
        Self {
            snapshot_id: event.data.field("snapshotId").as_text(),
            tool: event.data.field("tool").as_text(),
            at: event.ts.to_string(),
            files: files.map(|file| IndexedFile { file, included: false }).collect(),
        }
    }
}
