//! A zip reader that accepts only an archive with one reading.
//!
//! General-purpose readers repair and guess, each in its own way, so one file can show different
//! contents to different tools. Here every byte must belong to exactly one record, and whatever is
//! said twice must be said alike. The records are those of PKWARE's APPNOTE, section 4.3.

mod contents;
mod end;
mod extra;
mod header;
mod record;
mod shared;
mod spellings;

use std::cmp::Ordering;
use std::io::{self, BufRead, Read, Seek};

use flate2::Decompress;

use self::contents::Contents;
use self::header::Header;
use self::record::seek;
pub(super) use self::shared::SharedZip;
use self::spellings::Spellings;
use super::{Container, Entry, check_count};
use crate::stream::Reader;
use crate::{Defect, Finding, Limits};

pub(super) struct Zip<R> {
    file: R,
    /// Each entry's header, and where its data starts.
    entries: Vec<(Header, u64)>,
    inflater: Decompress,
}

pub(super) fn list<R: BufRead + Seek + Send>(
    mut file: R,
    limits: &Limits,
) -> Result<(Zip<R>, Vec<Entry>), Finding> {
    let directory = end::read(&mut file)?;
    check_count(directory.entries, limits)?;
    seek(&mut file, directory.start)?;
    let mut records = file.by_ref().take(directory.size);
    // A tool reads either the central or the local headers, so each set must be consistent.
    let [mut in_central, mut in_local]: [Spellings; 2] = Default::default();
    let listed =
        (0..directory.entries).map(|_| header::read_central(&mut records, &mut in_central));
    let mut listed = listed.collect::<Result<Vec<_>, _>>()?;
    if records.limit() > 0 {
        return Err(Defect::ZipStrayBytes.because("in the central directory"));
    }

    listed.sort_by_key(|central| central.offset);
    let starts: Vec<_> = listed.iter().map(|at| at.offset).chain([directory.start]).collect();
    if starts[0] > 0 {
        return Err(Defect::ZipStrayBytes.because("before the archive"));
    }
    let mut zip = Zip { file, entries: Vec::new(), inflater: Decompress::new(false) };
    let mut entries = Vec::new();
    for (central, &next) in listed.into_iter().zip(&starts[1..]) {
        zip.add(&central, next, &mut in_local)
            .map_err(|finding| finding.in_file(&String::from_utf8_lossy(&central.name)))?;
        entries.push(Entry { name: central.name, kind: central.kind, size: central.header.size });
    }
    Ok((zip, entries))
}

impl<R: BufRead + Seek + Send> Zip<R> {
    /// Takes in an entry whose records must fill the archive up to `next`.
    fn add(
        &mut self,
        central: &header::Central,
        next: u64,
        spellings: &mut Spellings,
    ) -> Result<(), Finding> {
        let header = central.header;
        seek(&mut self.file, central.offset)?;
        let start = central.offset + header::check_local(&mut self.file, central, spellings)?;
        let end = start.saturating_add(header.packed_size);
        match end.cmp(&next) {
            Ordering::Greater => return Err(Defect::ZipOverlap.into()),
            _ if header.has_descriptor() => {
                seek(&mut self.file, end)?;
                header::check_descriptor(&mut self.file, next - end, &header)?;
            }
            Ordering::Less => return Err(Defect::ZipStrayBytes.because("after this entry")),
            Ordering::Equal => {}
        }
        self.entries.push((header, start));
        if header.size == 0 {
            // Nothing else reads a folder entry, whose packed bytes must be empty too.
            io::copy(&mut self.open(self.entries.len() - 1)?, &mut io::sink())?;
        }
        Ok(())
    }
}

impl<R: BufRead + Seek + Send> Container for Zip<R> {
    fn open(&mut self, index: usize) -> io::Result<Box<Reader<'_>>> {
        let (header, start) = self.entries[index];
        seek(&mut self.file, start)?;
        Ok(Box::new(Contents::new(&mut self.file, header, &mut self.inflater)))
    }
}
