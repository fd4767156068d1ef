//! Zips, folders and files in memory, each brought to one form: files by their name in the bundle.

mod collection;
mod folder;
mod names;
mod part;
mod zip;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor};
use std::path::Path;

use evidence_bundle_format::layout;

pub use self::collection::Collection;
pub use self::part::Part;
use crate::finding::Report;
use crate::stream::Reader;
use crate::{Defect, Finding, Limits};

/// Holds a small zip whole, and keeps system calls rare for a large one.
const ZIP_BUFFER: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    File,
    Folder,
    /// A link, a device, a pipe or a socket.
    Special,
}

/// Something in a container, under the name that it has there.
struct Entry {
    name: Vec<u8>,
    kind: EntryKind,
    size: u64,
}

trait Container {
    /// The bytes of the entry at this place in the container's list.
    fn open(&mut self, index: usize) -> io::Result<Box<Reader<'_>>>;
}

impl Container for &[(&str, &[u8])] {
    fn open(&mut self, index: usize) -> io::Result<Box<Reader<'_>>> {
        Ok(Box::new(self[index].1))
    }
}

/// A file that a bundle holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Member {
    /// Its place in the container.
    pub(crate) index: usize,
    /// What the container says. Reading never gives more.
    pub(crate) size: u64,
}

pub(crate) struct Bundle<'a> {
    container: Box<dyn Container + 'a>,
    pub(crate) files: BTreeMap<String, Member>,
    /// The files that stand outside the folder that holds the manifest.
    pub(crate) outside: Vec<String>,
}

impl<'a> Bundle<'a> {
    pub(crate) fn at(path: &Path, limits: &Limits, report: &mut Report) -> Result<Self, Finding> {
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            Self::new(folder::list(path, limits)?, None, limits, report)
        } else if metadata.is_file() {
            let file = BufReader::with_capacity(ZIP_BUFFER, File::open(path)?);
            Self::new(zip::list(file, limits)?, Some(metadata.len()), limits, report)
        } else {
            Err(Defect::NotAZip.because("it is a pipe or a device"))
        }
    }

    pub(crate) fn of_zip(
        bytes: &'a [u8],
        limits: &Limits,
        report: &mut Report,
    ) -> Result<Self, Finding> {
        Self::new(zip::list(Cursor::new(bytes), limits)?, Some(bytes.len() as u64), limits, report)
    }

    pub(crate) fn of_part(
        part: Part<'a>,
        limits: &Limits,
        report: &mut Report,
    ) -> Result<Self, Finding> {
        Self::new(zip::list(part.reader(), limits)?, Some(part.size), limits, report)
    }

    pub(crate) fn of_files(
        files: &'a [(&'a str, &'a [u8])],
        limits: &Limits,
        report: &mut Report,
    ) -> Result<Self, Finding> {
        check_count(files.len() as u64, limits)?;
        let entry = |&(name, bytes): &(&str, &[u8])| Entry {
            name: name.into(),
            kind: EntryKind::File,
            size: bytes.len() as u64,
        };
        Self::new((files, files.iter().map(entry).collect()), None, limits, report)
    }

    fn new(
        (container, entries): (impl Container + 'a, Vec<Entry>),
        zip_bytes: Option<u64>,
        limits: &Limits,
        report: &mut Report,
    ) -> Result<Self, Finding> {
        let total = entries.iter().fold(0, |total, entry| entry.size.saturating_add(total));
        let (files, outside) = names::rooted(names::files(entries, report))?;
        let snapshots = files.iter().filter(|(name, _)| name.starts_with(layout::SNAPSHOT_OBJECTS));
        let spared: u64 = snapshots.map(|(_, member)| limits.spared(member.size)).sum();
        let room = zip_bytes.map_or(u64::MAX, |bytes| bytes.saturating_mul(Limits::EXPANSION));
        if total.saturating_sub(spared.min(room)) > limits.total_bytes {
            return Err(Finding::over_limit("total bytes", limits.total_bytes, total));
        }
        Ok(Self { container: Box::new(container), files, outside })
    }

    pub(crate) fn open(&mut self, member: Member) -> io::Result<Box<Reader<'_>>> {
        self.container.open(member.index)
    }
}

fn check_count(entries: u64, limits: &Limits) -> Result<(), Finding> {
    if entries > limits.entries as u64 {
        return Err(Finding::over_limit("entries", limits.entries, entries));
    }
    Ok(())
}
