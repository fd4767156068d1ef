//! The three places that describe an entry: the central directory, the local header before its
//! data, and the descriptor that a streaming writer puts after it.

use std::io::Read;

use super::extra;
use super::record::{self, Fields, LOCAL, SEE_ZIP64, agree, single_disk};
use super::spellings::Spellings;
use crate::container::EntryKind;
use crate::{Defect, Finding};

const LOCAL_SIZE: usize = 30;
const CENTRAL: &[u8] = b"PK\x01\x02";
const CENTRAL_SIZE: usize = 46;
const DESCRIPTOR: &[u8] = b"PK\x07\x08";
const MAX_DESCRIPTOR_SIZE: usize = 24;

const STORED: u16 = 0;
const DEFLATED: u16 = 8;

const FLAG_LEVEL: u16 = 0b110;
const FLAG_DESCRIPTOR: u16 = 1 << 3;
const FLAG_UTF8: u16 = 1 << 11;

/// The fields that the local and the central header share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Header {
    flags: u16,
    method: u16,
    pub(super) crc: u32,
    pub(super) packed_size: u64,
    pub(super) size: u64,
}

pub(super) struct Central {
    pub(super) header: Header,
    pub(super) name: Vec<u8>,
    pub(super) kind: EntryKind,
    /// Where the local header is.
    pub(super) offset: u64,
}

impl Header {
    /// Reads the shared fields, and the lengths of the name and of the extra fields.
    fn read(fields: &mut Fields<'_>) -> Result<(Self, usize, usize), Finding> {
        let (_version, flags, method, _time) =
            (fields.u16()?, fields.u16()?, fields.u16()?, fields.u32()?);
        let (crc, packed_size, size) = (fields.u32()?, fields.u32()?.into(), fields.u32()?.into());
        let header = Self { flags: flags & !FLAG_LEVEL, method, crc, packed_size, size };
        Ok((header, fields.u16()?.into(), fields.u16()?.into()))
    }

    pub(super) fn is_deflated(&self) -> bool {
        self.method == DEFLATED
    }

    pub(super) fn has_descriptor(&self) -> bool {
        self.flags & FLAG_DESCRIPTOR != 0
    }

    fn check_supported(&self) -> Result<(), Finding> {
        if self.flags & !(FLAG_DESCRIPTOR | FLAG_UTF8) != 0 {
            return Err(Defect::ZipUnsupported.because("encryption or patch data"));
        }
        match self.method {
            STORED => agree("the size of a stored entry", self.size, self.packed_size),
            DEFLATED => Ok(()),
            method => Err(Defect::ZipUnsupported
                .because("compression")
                .comparing("stored or deflate", format_args!("method {method}"))),
        }
    }
}

pub(super) fn read_central(
    file: &mut impl Read,
    spellings: &mut Spellings,
) -> Result<Central, Finding> {
    let fixed = record::read(file, CENTRAL_SIZE)?;
    let mut fields = Fields(&fixed);
    fields.signature(CENTRAL, "a directory record")?;
    let _made_by = fields.u16()?;
    let (mut header, name_length, extra_length) = Header::read(&mut fields)?;
    let (comment_length, disk, _is_text) = (fields.u16()?, fields.u16()?, fields.u16()?);
    let (kind, mut offset) = (kind(fields.u32()?), fields.u32()?.into());
    let name = record::read(file, name_length)?;
    let mut check_rest = || {
        let extra = record::read(file, extra_length)?;
        let wide = [&mut header.size, &mut header.packed_size, &mut offset];
        widen(wide, extra::check(&extra, &name, spellings)?)?;
        single_disk(disk.into())?;
        if comment_length > 0 {
            return Err(Defect::ZipStrayBytes.because("in the entry's comment"));
        }
        header.check_supported()
    };
    check_rest().map_err(|finding| finding.in_file(&String::from_utf8_lossy(&name)))?;
    Ok(Central { header, name, kind, offset })
}

/// Replaces each field that defers to the zip64 extra field by the next value there.
fn widen<const N: usize>(fields: [&mut u64; N], zip64: &[u8]) -> Result<(), Finding> {
    let mut values = Fields(zip64);
    for field in fields.into_iter().filter(|field| **field == SEE_ZIP64) {
        *field = values.u64()?;
    }
    Ok(())
}

/// Reads the attributes: a Unix mode in the upper half, and DOS bits in the lower.
fn kind(attributes: u32) -> EntryKind {
    const UNIX_FILE: u32 = 0o10;
    const UNIX_FOLDER: u32 = 0o04;
    const DOS_VOLUME_LABEL: u32 = 0x08;
    const DOS_FOLDER: u32 = 0x10;
    match (attributes >> 28, attributes & (DOS_VOLUME_LABEL | DOS_FOLDER)) {
        (0 | UNIX_FILE, 0) => EntryKind::File,
        (0 | UNIX_FILE | UNIX_FOLDER, 0 | DOS_FOLDER) => EntryKind::Folder,
        _ => EntryKind::Special,
    }
}

/// Checks the local header against the central one, and gives its length.
pub(super) fn check_local(
    file: &mut impl Read,
    central: &Central,
    spellings: &mut Spellings,
) -> Result<u64, Finding> {
    let fixed = record::read(file, LOCAL_SIZE)?;
    let mut fields = Fields(&fixed);
    fields.signature(LOCAL, "the local header")?;
    let (mut local, name_length, extra_length) = Header::read(&mut fields)?;
    let name = record::read(file, name_length)?;
    if name != central.name {
        let [expected, found] = [&central.name, &name].map(|name| String::from_utf8_lossy(name));
        return Err(Defect::ZipHeadersDisagree.because("the name").comparing(expected, found));
    }
    let extra = record::read(file, extra_length)?;
    widen([&mut local.size, &mut local.packed_size], extra::check(&extra, &name, spellings)?)?;

    let header = central.header;
    agree("the flags", header.flags.into(), local.flags.into())?;
    agree("the compression method", header.method.into(), local.method.into())?;
    for (field, expected, found) in [
        ("the CRC", header.crc.into(), local.crc.into()),
        ("the packed size", header.packed_size, local.packed_size),
        ("the size", header.size, local.size),
    ] {
        // A streaming writer leaves at zero what it does not know yet.
        if found != 0 || !header.has_descriptor() {
            agree(field, expected, found)?;
        }
    }
    Ok((LOCAL_SIZE + name_length + extra_length) as u64)
}

/// Checks that the `length` bytes after an entry's data are its descriptor, in any of four forms:
/// with or without a signature, and with sizes of 32 or 64 bits.
pub(super) fn check_descriptor(
    file: &mut impl Read,
    length: u64,
    header: &Header,
) -> Result<(), Finding> {
    let Ok(length @ (12 | 16 | 20 | MAX_DESCRIPTOR_SIZE)) = usize::try_from(length) else {
        return Err(Defect::ZipStrayBytes.because("in place of the data descriptor"));
    };
    let bytes = record::read(file, length)?;
    let mut fields = Fields(&bytes);
    if length % 8 == 0 {
        fields.signature(DESCRIPTOR, "the data descriptor")?;
    }
    agree("the CRC in the data descriptor", header.crc.into(), fields.u32()?.into())?;
    for expected in [header.packed_size, header.size] {
        let found = if length >= 20 { fields.u64()? } else { fields.u32()?.into() };
        agree("a size in the data descriptor", expected, found)?;
    }
    Ok(())
}
