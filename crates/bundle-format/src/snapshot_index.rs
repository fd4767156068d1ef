use evidence_canonical_json::{Kind, Text, Value};

use serde::Serialize;

use crate::schema::Snapshot;
use crate::{Fields, ShapeError, SnapshotFile};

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
            path: fields.optional("path")?,
            real_path: None,
            existed: fields.optional("existed")?.unwrap_or(false),
            hash: fields.optional("hash")?,
            size: fields.optional("size")?,
            skipped: fields.optional("skipped")?,
        };
        Ok(Self { file, included: fields.required("included")? })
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
    /// Whether the files were read too late to be known as the earlier contents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_late: bool,
    /// The files.
    pub files: Vec<IndexedFile>,
}

impl IndexEntry {
    /// Reads one item of the index.
    pub fn read(entry: Value<'_>) -> Result<Self, ShapeError> {
        let fields = Fields::of(entry)?;
        let files = entry.field("files");
        if files.kind() != Kind::Array {
            return Err(ShapeError::Field { name: "files", expected: "an array" });
        }
        Ok(Self {
            snapshot_id: fields.optional("snapshotId")?,
            tool: fields.optional("tool")?,
            at: fields.required("at")?,
            read_late: fields.optional("readLate")?.unwrap_or(false),
            files: files.items().map(IndexedFile::read).collect::<Result<_, _>>()?,
        })
    }

    /// The entry for a snapshot that was written at `ts`, with no file included yet.
    pub fn of(snapshot: Snapshot<'_>, ts: &str) -> Self {
        // The index has only the fields that every exporter writes.
        let files = snapshot.files().into_iter().map(|it| SnapshotFile { real_path: None, ..it });
        let files = files.map(|file| IndexedFile { file, included: false });
        let (snapshot_id, tool) = (snapshot.snapshot_id(), snapshot.tool());
        Self {
            snapshot_id,
            tool,
            at: ts.to_owned(),
            read_late: snapshot.read_late(),
            files: files.collect(),
        }
    }
}
