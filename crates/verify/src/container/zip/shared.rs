//! A zip whose entries are read by several threads, and may be zips themselves.

use std::io::{self, Read};

use flate2::Decompress;

use super::contents::Contents;
use super::header::Header;
use super::list;
use crate::container::Entry;
use crate::container::part::{Part, ReadAt};
use crate::{Finding, Limits, Source};

/// An entry up to this size is read whole, which is the faster way.
const SMALL: u64 = 256 << 10;

pub(crate) struct SharedZip<'a> {
    file: Box<dyn ReadAt + 'a>,
    entries: Vec<(Header, u64)>,
}

impl<'a> SharedZip<'a> {
    pub(in crate::container) fn list(
        file: Box<dyn ReadAt + 'a>,
        size: u64,
        limits: &Limits,
    ) -> Result<(Self, Vec<Entry>), Finding> {
        let (zip, listed) = list(Part { file: &*file, start: 0, size }.reader(), limits)?;
        let entries = zip.entries;
        Ok((Self { file, entries }, listed))
    }

    fn packed(&self, index: usize) -> (Header, Part<'_>) {
        let (header, start) = self.entries[index];
        (header, Part { file: &*self.file, start, size: header.packed_size })
    }

    /// An entry of at most `most` bytes. None inflates much, unless it is a bomb.
    pub(crate) fn read(&self, index: usize, most: u64) -> Result<Vec<u8>, Finding> {
        let (header, packed) = self.packed(index);
        let most = most.min(packed.size.saturating_mul(Limits::EXPANSION).saturating_add(SMALL));
        if header.size > most {
            return Err(Finding::over_limit("the inflated size", most, header.size));
        }
        let mut bytes = Vec::with_capacity(usize::try_from(header.size.min(SMALL)).unwrap_or(0));
        Contents::new(packed.reader(), header, &mut Decompress::new(false))
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Has `read` take an entry as a bundle. A large one is read in place, unless it was compressed
    /// a second time.
    pub(crate) fn bundle<T>(
        &self,
        index: usize,
        limits: &Limits,
        read: impl FnOnce(Source<'_>) -> T,
    ) -> Result<T, Finding> {
        let (header, packed) = self.packed(index);
        if header.is_deflated() || header.size <= SMALL {
            return Ok(read(Source::Zip(&self.read(index, limits.total_bytes)?)));
        }
        let mut inflater = Decompress::new(false);
        // This checks the entry's size and its CRC.
        io::copy(&mut Contents::new(packed.reader(), header, &mut inflater), &mut io::sink())?;
        Ok(read(Source::Part(packed)))
    }
}
