//! One state of a file, as a log describes it, with the contents if they may be kept.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use evidence_bundle_format::{FileEntry, SnapshotFile, placed_path};
use evidence_canonical_json::Text;
use evidence_hash_chain::{Digest, Hasher};

use crate::Contents;

const MAX_SNAPSHOT_BYTES: u64 = 2 << 20;
/// As on Linux. A longer chain is a loop.
const MAX_LINKS: usize = 40;

/// Contents, with their digest.
pub(crate) type Object = (Digest, Vec<u8>);

pub(crate) enum Reading {
    NoFile,
    Whole(Digest, Vec<u8>),
    TooLarge(u64),
    Unreadable,
}

impl Reading {
    pub(crate) fn of_file(path: &Path) -> Self {
        Self::read(path).unwrap_or_else(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::NoFile,
            _ => Self::Unreadable,
        })
    }

    fn read(path: &Path) -> io::Result<Self> {
        let (file, size) = open_regular(path)?;
        if size > MAX_SNAPSHOT_BYTES {
            return Ok(Self::TooLarge(size));
        }
        let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or(0) + 1);
        file.take(MAX_SNAPSHOT_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Self::of_bytes(bytes))
    }

    fn of_bytes(bytes: impl AsRef<[u8]> + Into<Vec<u8>>) -> Self {
        match bytes.as_ref().len() as u64 {
            size if size > MAX_SNAPSHOT_BYTES => Self::TooLarge(size),
            _ => Self::Whole(Digest::of(bytes.as_ref()), bytes.into()),
        }
    }

    /// `path` must have been redacted.
    pub(crate) fn described(&self, path: Option<Text>) -> SnapshotFile {
        let (hash, size, skipped) = match self {
            Self::NoFile => (None, 0, None),
            Self::Whole(hash, bytes) => (Some(*hash), bytes.len() as u64, None),
            Self::TooLarge(size) => (None, *size, Some("too-large")),
            Self::Unreadable => (None, 0, Some("unreadable")),
        };
        let existed = !matches!(self, Self::NoFile);
        let skipped = skipped.map(Into::into);
        SnapshotFile { path, real_path: None, existed, hash, size: Some(size), skipped }
    }

    pub(crate) fn contents(self) -> Option<Object> {
        if let Self::Whole(hash, bytes) = self { Some((hash, bytes)) } else { None }
    }
}

impl From<Contents<'_>> for Reading {
    fn from(contents: Contents<'_>) -> Self {
        match contents {
            Contents::Unknown => Self::Unreadable,
            Contents::NoFile => Self::NoFile,
            Contents::Bytes(bytes) => Self::of_bytes(bytes),
        }
    }
}

/// Where `path` leads, if that is not where its spelling says. Within the workspace it is relative.
pub(crate) fn real_path(workspace: &Path, path: &Path) -> Option<PathBuf> {
    // Windows resolves every path to a spelling of its own.
    if cfg!(windows) {
        return None;
    }
    let real = without_links(&workspace.join(path))?;
    let has_start = path.is_relative() || !workspace.as_os_str().is_empty();
    let start = has_start.then(|| without_links(&workspace.join("."))).flatten();
    let real = start.and_then(|start| real.strip_prefix(start).ok()).unwrap_or(&real);
    let placed = |path: &Path| placed_path(&path.to_string_lossy(), workspace.to_str());
    (placed(real) != placed(path)).then(|| real.to_owned())
}

/// For a file that does not exist, this is where it would be made.
fn without_links(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = path.parent()?.join(target);
    }
    evidence_store::platform::resolved(&path)
}

pub(crate) fn digest_file(path: &Path) -> io::Result<FileEntry> {
    let mut hasher = Hasher::default();
    io::copy(&mut open_regular(path)?.0, &mut hasher)?;
    Ok((&hasher).into())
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
