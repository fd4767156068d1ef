//! The file of each month, and a quick look at its lines.

use std::path::{Path, PathBuf};

use evidence_bundle_format::Timestamp;

use super::AuditLog;
use crate::{StoreError, disk};

impl AuditLog {
    /// The folder of the month files.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The files of the months that are present, oldest first.
    pub fn month_files(&self) -> Result<Vec<PathBuf>, StoreError> {
        let mut files = disk::entries(&self.folder)?;
        files.retain(|path| month_of(path).is_some());
        files.sort();
        Ok(files)
    }

    pub(super) fn month_file(&self, month: &str) -> PathBuf {
        self.folder.join(format!("audit-{month}.jsonl"))
    }
}

/// The `2027-01` of `audit-2027-01.jsonl`.
pub fn month_of(path: &Path) -> Option<&str> {
    let month = disk::file_name(path).strip_prefix("audit-")?.strip_suffix(".jsonl")?;
    let shape = month.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00").then_some(month)
}

/// The text from `"name":` to the next comma. A line's fields have a fixed order, so this finds any
/// field before `detail` at a fraction of the cost of parsing.
pub(super) fn peek<'a>(line: &'a [u8], quoted_name_and_colon: &str) -> Option<&'a str> {
    let name = quoted_name_and_colon.as_bytes();
    let start = line.windows(name.len()).position(|window| window == name)? + name.len();
    let length = memchr::memchr(b',', &line[start..])?;
    str::from_utf8(&line[start..start + length]).ok()
}

pub(crate) fn peek_seq(line: &[u8]) -> Option<u64> {
    peek(line, "\"seq\":")?.parse().ok()
}

pub(crate) fn peek_time(line: &[u8]) -> Option<Timestamp> {
    peek(line, "\"ts\":")?.trim_matches('"').parse().ok()
}
