//! The workspace's files: snapshots before an edit, and outputs at the end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use evidence_bundle_format::schema::build;
use evidence_bundle_format::{FileEntry, SnapshotFile};
use evidence_canonical_json::Document;
use evidence_hash_chain::{Digest, Hasher};

use crate::redacted::{Json, Label, parsed};
use crate::shared::random_id;
use crate::{Error, JobHandle, Recorded};

const MAX_SNAPSHOT_BYTES: u64 = 2 << 20;
const MAX_PATH_BYTES: usize = 4096;
/// A longer list of files goes on in another event, so that no line is beyond a verifier's limits.
const MAX_LISTED_BYTES: usize = 2 << 20;

/// Contents that a snapshot has read and whose digests are in the log, but which are not stored.
/// Dropping this forgets them.
#[must_use = "the contents are stored only by `keep`"]
pub struct Captured {
    job: JobHandle,
    recorded: Recorded,
    contents: Vec<(PathBuf, Digest, Vec<u8>)>,
}

impl Captured {
    /// What became of the `snapshot` event.
    pub fn recorded(&self) -> Recorded {
        self.recorded
    }

    /// How many bytes of contents it holds.
    pub fn size(&self) -> u64 {
        self.contents.iter().map(|(_, _, contents)| contents.len() as u64).sum()
    }

    /// Stores the contents with the job, which must not have ended.
    pub fn keep(self) -> Result<(), Error> {
        self.keep_if(|_, _| true)
    }

    /// Like [`keep`](Self::keep), for the files that `wanted` picks by path, as it was given, and
    /// by contents.
    pub fn keep_if(self, mut wanted: impl FnMut(&Path, &[u8]) -> bool) -> Result<(), Error> {
        let mut kept = self.contents.iter().filter(|(path, _, contents)| wanted(path, contents));
        kept.try_for_each(|(_, hash, contents)| self.job.keep(hash, contents))
    }
}

impl JobHandle {
    /// Reads files that `tool` is about to change, and keeps their contents for as long as the job.
    /// A file over 2 MiB, or anything but a regular file, is noted as skipped.
    pub fn snapshot(&self, tool: &str, paths: &[impl AsRef<Path>]) -> Result<Recorded, Error> {
        self.snapshot_into(tool, paths, |_, hash, contents| self.keep(&hash, &contents))
    }

    /// Like [`snapshot`](Self::snapshot), for a host that does not know yet whether the tool will be
    /// allowed to touch these files. Their contents wait in memory for [`Captured::keep`].
    pub fn capture(&self, tool: &str, paths: &[impl AsRef<Path>]) -> Result<Captured, Error> {
        let mut contents = Vec::new();
        let recorded = self.snapshot_into(tool, paths, |path, hash, bytes| {
            contents.push((path.to_owned(), hash, bytes));
            Ok(())
        })?;
        Ok(Captured { job: self.clone(), recorded, contents })
    }

    fn keep(&self, hash: &Digest, contents: &[u8]) -> Result<(), Error> {
        let is_secret = self.0.shared.knows_own_secrets.load(Ordering::Relaxed)
            && self.drafter().redactor.finds_secret(contents);
        // Under the job's lock, so that ending the job syncs every object.
        self.with_state(|state| {
            if is_secret || state.memory.seen.recognises(contents) {
                self.0.stored.flag_secret_object(hash)?;
            }
            Ok(self.0.stored.put_object(hash, contents)?)
        })
    }

    fn snapshot_into(
        &self,
        tool: &str,
        paths: &[impl AsRef<Path>],
        mut keep: impl FnMut(&Path, Digest, Vec<u8>) -> Result<(), Error>,
    ) -> Result<Recorded, Error> {
        self.if_enabled(|| {
            let room = self.room();
            let paths = if room.events > 0 && room.bytes > 0 { paths } else { &[] };
            let (mut files, mut bytes, mut kept) = (Vec::new(), 0, Ok(()));
            for path in paths {
                if bytes > MAX_LISTED_BYTES {
                    self.append_snapshot(tool, &std::mem::take(&mut files))?;
                    bytes = 0;
                }
                let (file, contents) = self.read_before_edit(path.as_ref());
                if let Some((hash, contents)) = file.hash.zip(contents) {
                    kept = kept.and(keep(path.as_ref(), hash, contents));
                }
                bytes += serde_json::to_string(&file)?.len();
                files.push(file);
            }
            // The digests are recorded even if the contents could not be stored.
            kept.and(self.append_snapshot(tool, &files))
        })
    }

    fn append_snapshot(&self, tool: &str, files: &[SnapshotFile]) -> Result<Recorded, Error> {
        let data =
            build::Snapshot::default().snapshot_id(random_id()?).files(Json::of_files(files)?);
        self.append(data.tool(self.drafter().label(tool)).into(), false)
    }

    fn read_before_edit(&self, path: &Path) -> (SnapshotFile, Option<Vec<u8>>) {
        let (existed, size, skipped, contents) = match read_bounded(&self.0.workspace.join(path)) {
            Ok((size, None)) => (true, size, Some("too-large"), None),
            Ok((size, contents)) => (true, size, None, contents),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                (false, 0, None, None)
            }
            Err(_) => (true, 0, Some("unreadable"), None),
        };
        let file = SnapshotFile {
            path: Some(self.stored_path(path).text.into()),
            existed,
            hash: contents.as_ref().map(Digest::of),
            size: Some(size),
            skipped: skipped.map(Into::into),
        };
        (file, contents)
    }

    fn stored_path(&self, path: &Path) -> Label {
        Label::of(&self.drafter().redactor.identifier(&path.to_string_lossy(), MAX_PATH_BYTES))
    }

    pub(crate) fn with_outputs(
        &self,
        end: build::JobEnd,
        outputs: &BTreeMap<String, PathBuf>,
    ) -> Result<build::JobEnd, Error> {
        // Redacted as the keys of one object, the names stay unique.
        let names =
            Document::of(&outputs.keys().map(|name| (name, ())).collect::<BTreeMap<_, _>>())?;
        let names = self.drafter().redactor.json(names.root(), usize::MAX);
        let names = parsed(&names)?;
        let names = Vec::from_iter(names.root().members().filter_map(|(name, _)| name.as_str()));
        let described = outputs.values().map(|path| {
            let entry = digest_file(&self.0.workspace.join(path)).ok();
            let (sha256, size) = entry.map(|entry| (entry.sha256, entry.size)).unzip();
            build::Output::default().path(self.stored_path(path)).sha256(sha256).size(size)
        });
        Ok(end.outputs(BTreeMap::from_iter(names.iter().map(|name| &**name).zip(described))))
    }
}

/// Opening a pipe could wait for ever, and reading a device might never end.
fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let metadata = path.metadata()?;
    if metadata.is_file() {
        Ok((File::open(path)?, metadata.len()))
    } else {
        Err(ErrorKind::InvalidInput.into())
    }
}

/// A file's size, and its contents unless it is too large.
fn read_bounded(path: &Path) -> io::Result<(u64, Option<Vec<u8>>)> {
    let (file, size) = open_regular(path)?;
    if size > MAX_SNAPSHOT_BYTES {
        return Ok((size, None));
    }
    let mut contents = Vec::with_capacity(usize::try_from(size).unwrap_or(0) + 1);
    let size = file.take(MAX_SNAPSHOT_BYTES + 1).read_to_end(&mut contents)? as u64;
    Ok((size, (size <= MAX_SNAPSHOT_BYTES).then_some(contents)))
}

fn digest_file(path: &Path) -> io::Result<FileEntry> {
    let mut hasher = Hasher::default();
    io::copy(&mut open_regular(path)?.0, &mut hasher)?;
    Ok((&hasher).into())
}
