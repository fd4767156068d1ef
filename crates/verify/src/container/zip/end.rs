//! The records at the end of a zip, which say where its central directory is.

use std::io::{Read, Seek, SeekFrom};

use memchr::memmem;

use super::record::{self, Fields, LOCAL, SEE_ZIP64, agree, seek, single_disk};
use crate::{Defect, Finding};

const END: &[u8] = b"PK\x05\x06";
const END_SIZE: usize = 22;
const LOCATOR: &[u8] = b"PK\x06\x07";
const LOCATOR_SIZE: usize = 20;
const END64: &[u8] = b"PK\x06\x06";
const END64_SIZE: usize = 56;
/// How far back an end record is looked for, to tell stray bytes from a cut.
const SEARCHED: usize = 1 << 20;

pub(super) struct Directory {
    pub(super) start: u64,
    pub(super) size: u64,
    pub(super) entries: u64,
}

/// Reads the end records, which must be the file's last bytes and follow the directory directly.
pub(super) fn read(file: &mut (impl Read + Seek)) -> Result<Directory, Finding> {
    let length = file.seek(SeekFrom::End(0))?;
    let tail = read_tail(file, length, END64_SIZE + LOCATOR_SIZE + END_SIZE)?;
    let end = tail.split_last_chunk::<END_SIZE>().filter(|(_, end)| end.starts_with(END));
    let Some((before, end)) = end else { return Err(why_no_end(file, length)?) };
    let mut directory = classic(Fields(&end[END.len()..]))?;
    let mut records_start = length - END_SIZE as u64;
    if before.get(END64_SIZE..).is_some_and(|locator| locator.starts_with(LOCATOR)) {
        records_start = length - tail.len() as u64;
        directory = zip64(Fields(before), &directory, records_start)?;
    }
    match records_start.checked_sub(directory.start.saturating_add(directory.size)) {
        Some(0) => Ok(directory),
        Some(count) => Err(stray(count, "before or within the archive")),
        None => Err(Defect::ZipDamaged.because("bytes are missing before its end record")),
    }
}

fn classic(mut end: Fields<'_>) -> Result<Directory, Finding> {
    for disk in [end.u16()?, end.u16()?] {
        single_disk(if disk == u16::MAX { 0 } else { disk.into() })?;
    }
    let entries = end.u16()?.into();
    agree("the number of entries", entries, end.u16()?.into())?;
    let directory = Directory { entries, size: end.u32()?.into(), start: end.u32()?.into() };
    agree("the length of the comment", 0, end.u16()?.into())?;
    Ok(directory)
}

/// Reads the zip64 end record, which is at `offset`, and the locator after it.
fn zip64(mut end: Fields<'_>, classic: &Directory, offset: u64) -> Result<Directory, Finding> {
    end.signature(END64, "the zip64 end record")?;
    agree("the size of the zip64 end record", END64_SIZE as u64 - 12, end.u64()?)?;
    let _versions = end.u32()?;
    single_disk(end.u32()? | end.u32()?)?;
    let entries = end.u64()?;
    agree("the number of entries", entries, end.u64()?)?;
    let directory = Directory { entries, size: end.u64()?, start: end.u64()? };

    end.signature(LOCATOR, "the zip64 locator")?;
    single_disk(end.u32()?)?;
    match offset.checked_sub(end.u64()?) {
        Some(0) => single_disk(end.u32()?.saturating_sub(1))?,
        Some(count) => return Err(stray(count, "before or within the archive")),
        None => return Err(Defect::ZipDamaged.because("bytes are missing before its end record")),
    }
    for (field, wide, narrow, see_zip64) in [
        ("the number of entries", directory.entries, classic.entries, u16::MAX.into()),
        ("the size of the directory", directory.size, classic.size, SEE_ZIP64),
        ("the start of the directory", directory.start, classic.start, SEE_ZIP64),
    ] {
        agree(field, wide, if narrow == see_zip64 { wide } else { narrow })?;
    }
    Ok(directory)
}

fn stray(count: u64, place: &str) -> Finding {
    Defect::ZipStrayBytes.because(format_args!("{count} bytes {place}"))
}

fn why_no_end(file: &mut (impl Read + Seek), length: u64) -> Result<Finding, Finding> {
    let tail = read_tail(file, length, SEARCHED)?;
    let end = memmem::rfind(&tail, END).and_then(|at| tail[at..].split_first_chunk::<END_SIZE>());
    if let Some(([.., low, high], after)) = end {
        let is_comment = usize::from(u16::from_le_bytes([*low, *high])) == after.len();
        let place = if is_comment { "in the archive's comment" } else { "after the archive" };
        return Ok(stray(after.len() as u64, place));
    }
    seek(file, 0)?;
    let start = record::read(file, tail.len().min(LOCAL.len()))?;
    Ok(if LOCAL.starts_with(&start) { Defect::ZipCutShort } else { Defect::NotAZip }.into())
}

fn read_tail(file: &mut (impl Read + Seek), length: u64, most: usize) -> Result<Vec<u8>, Finding> {
    let count = usize::try_from(length).map_or(most, |length| length.min(most));
    seek(file, length - count as u64)?;
    record::read(file, count)
}
