//! A stretch of a file that several threads read at once, such as one zip within another.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Mutex;

use evidence_bundle_format::lock;

use super::ZIP_BUFFER;

pub(crate) trait ReadAt: Sync {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
}

impl<R: Read + Seek + Send> ReadAt for Mutex<R> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(self);
        file.seek(SeekFrom::Start(offset))?;
        file.read(buffer)
    }
}

/// A zip that lies within a [pack](crate::fleet::Collection), and is read in place.
#[derive(Clone, Copy, derive_more::Debug)]
pub struct Part<'a> {
    #[debug(skip)]
    pub(super) file: &'a dyn ReadAt,
    pub(super) start: u64,
    pub(super) size: u64,
}

pub(super) struct PartReader<'a> {
    part: Part<'a>,
    position: u64,
}

impl<'a> Part<'a> {
    pub(super) fn reader(self) -> BufReader<PartReader<'a>> {
        let capacity = usize::try_from(self.size).unwrap_or(ZIP_BUFFER).min(ZIP_BUFFER);
        BufReader::with_capacity(capacity, PartReader { part: self, position: 0 })
    }
}

impl Read for PartReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Part { file, start, size } = self.part;
        let left = usize::try_from(size.saturating_sub(self.position)).unwrap_or(usize::MAX);
        let wanted = left.min(buffer.len());
        let count = file.read_at(start + self.position.min(size), &mut buffer[..wanted])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for PartReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.part.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
