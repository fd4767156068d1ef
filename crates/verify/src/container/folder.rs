//! A bundle that is a folder. Links are listed as what they are, and never followed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Container, Entry, EntryKind, check_count};
use crate::stream::Reader;
use crate::{Finding, Limits};

/// The path of each entry, and its size when it was listed.
pub(super) struct Folder(pub(super) Vec<(PathBuf, u64)>);

pub(super) fn list(root: &Path, limits: &Limits) -> Result<(Folder, Vec<Entry>), Finding> {
    let mut found = Vec::new();
    let mut unread = vec![PathBuf::new()];
    while let Some(folder) = unread.pop() {
        let here = |error| Finding::from(error).in_file(&root.join(&folder).to_string_lossy());
        for child in fs::read_dir(root.join(&folder)).map_err(here)? {
            let child = child.map_err(here)?;
            let (path, metadata) =
                (folder.join(child.file_name()), child.metadata().map_err(here)?);
            let (kind, size) = if metadata.is_dir() {
                unread.push(path.clone());
                (EntryKind::Folder, 0)
            } else if metadata.is_file() {
                (EntryKind::File, metadata.len())
            } else {
                (EntryKind::Special, 0)
            };
            let name = path.as_os_str().as_encoded_bytes().to_vec();
            found.push(((root.join(path), size), Entry { name, kind, size }));
            check_count(found.len() as u64, limits)?;
        }
    }
    // The findings must not depend on the order in which the system lists a folder.
    found.sort_unstable_by(|(_, a), (_, b)| a.name.cmp(&b.name));
    let (paths, entries) = found.into_iter().unzip();
    Ok((Folder(paths), entries))
}

impl Container for Folder {
    fn open(&mut self, index: usize) -> io::Result<Box<Reader<'_>>> {
        let (path, size) = &self.0[index];
        Ok(Box::new(File::open(path)?.take(*size)))
    }
}
