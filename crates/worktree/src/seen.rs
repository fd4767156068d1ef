//! A file as it was last seen.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use evidence_store::platform::ChangeStamp;

/// The recorder keeps no larger file.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 20;

/// What a file holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Contents {
    /// There is no such file.
    NoFile,
    /// The whole file.
    Bytes(Vec<u8>),
    /// It is too large, cannot be read, or is a link.
    Unknown,
}

impl Contents {
    pub(crate) fn size(&self) -> u64 {
        if let Self::Bytes(bytes) = self { bytes.len() as u64 } else { 0 }
    }
}

pub(crate) struct Seen {
    pub(crate) contents: Contents,
    pub(crate) stamp: Option<ChangeStamp>,
    /// Whether a further change would give it another stamp.
    is_settled: bool,
}

pub(crate) fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn stamp(path: &Path) -> Option<ChangeStamp> {
    path.symlink_metadata().ok().as_ref().map(ChangeStamp::from)
}

/// Whether the file has surely not been written since this time.
pub(crate) fn is_older(stamp: ChangeStamp, time: Duration) -> bool {
    stamp.changed + stamp.resolution() < time
}

impl Seen {
    /// A folder is no file. Contents of over `max_bytes` are not read.
    pub(crate) fn read(path: &Path, max_bytes: u64) -> Self {
        let (time, metadata) = (now(), path.symlink_metadata());
        let stamp = metadata.as_ref().ok().map(ChangeStamp::from);
        let contents = match metadata {
            Ok(file) if file.is_dir() => Contents::NoFile,
            Ok(file) if file.is_file() && file.len() <= max_bytes.min(MAX_FILE_BYTES) => {
                fs::read(path).map_or(Contents::Unknown, Contents::Bytes)
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Contents::NoFile
            }
            _ => Contents::Unknown,
        };
        Self { contents, stamp, is_settled: stamp.is_none_or(|stamp| is_older(stamp, time)) }
    }

    pub(crate) fn is_current(&self, path: &Path) -> bool {
        self.is_settled && self.stamp == stamp(path)
    }
}
