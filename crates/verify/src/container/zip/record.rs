//! Reading the little-endian fields of a record.

use std::io::{self, Read, Seek};

use crate::{Defect, Finding};

/// The signature of a local header, with which a zip starts.
pub(super) const LOCAL: &[u8] = b"PK\x03\x04";
/// What a 32-bit field holds when its value is in a zip64 record.
pub(super) const SEE_ZIP64: u64 = u32::MAX as u64;

/// The fields that have not been read yet.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn bytes(&mut self, count: usize) -> Result<&'a [u8], Finding> {
        self.0.split_off(..count).ok_or_else(cut_off)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Finding> {
        self.bytes(N)?.try_into().map_err(|_| cut_off())
    }

    pub(super) fn u16(&mut self) -> Result<u16, Finding> {
        self.array().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Result<u32, Finding> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn u64(&mut self) -> Result<u64, Finding> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads the four bytes that start the record called `name`.
    pub(super) fn signature(&mut self, signature: &[u8], name: &str) -> Result<(), Finding> {
        if self.bytes(4)? == signature {
            Ok(())
        } else {
            Err(Defect::ZipDamaged.because(format_args!("{name} is not where it should be")))
        }
    }
}

fn cut_off() -> Finding {
    Defect::ZipDamaged.because("a record is cut off")
}

pub(super) fn read(file: &mut impl Read, count: usize) -> Result<Vec<u8>, Finding> {
    let mut bytes = vec![0; count];
    match file.read_exact(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(cut_off()),
        Err(error) => Err(error.into()),
    }
}

/// Moves to `offset`, keeping what is buffered if that is near.
pub(super) fn seek(file: &mut impl Seek, offset: u64) -> io::Result<()> {
    let distance = offset.checked_signed_diff(file.stream_position()?);
    file.seek_relative(distance.ok_or_else(|| io::Error::other(cut_off()))?)
}

pub(super) fn single_disk(disk: u32) -> Result<(), Finding> {
    if disk == 0 { Ok(()) } else { Err(Defect::ZipUnsupported.because("it is split into parts")) }
}

/// Fails unless two records give one value for a field.
pub(super) fn agree(field: &str, expected: u64, found: u64) -> Result<(), Finding> {
    if expected == found {
        Ok(())
    } else {
        Err(Defect::ZipHeadersDisagree.because(field).comparing(expected, found))
    }
}
