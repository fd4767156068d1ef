//! An entry's bytes. They end without an error only if they are exactly what its header says.

use std::io::{self, BufRead, Read, Take};

use flate2::{Crc, Decompress, FlushDecompress, Status};

use super::header::Header;
use super::record::agree;
use crate::{Defect, Finding};

pub(super) struct Contents<'a, R> {
    packed: Take<R>,
    header: Header,
    inflater: &'a mut Decompress,
    stream_ended: bool,
    crc: Crc,
    size: u64,
}

impl<'a, R: BufRead> Contents<'a, R> {
    pub(super) fn new(file: R, header: Header, inflater: &'a mut Decompress) -> Self {
        inflater.reset(false);
        let packed = file.take(header.packed_size);
        // Some writers mark an empty entry as deflated, and write no stream at all.
        let stream_ended = header.packed_size == 0;
        Self { packed, header, inflater, stream_ended, crc: Crc::new(), size: 0 }
    }

    fn inflate(&mut self, buffer: &mut [u8]) -> Result<usize, Finding> {
        let damaged = || Defect::ZipDamaged.because("the entry does not inflate");
        let counted = |total: u64, before: u64| usize::try_from(total - before).unwrap_or(0);
        let mut filled = 0;
        while !self.stream_ended && filled < buffer.len() {
            let before = (self.inflater.total_in(), self.inflater.total_out());
            let (input, output) = (self.packed.fill_buf()?, &mut buffer[filled..]);
            let status = self.inflater.decompress(input, output, FlushDecompress::None);
            self.stream_ended = status.map_err(|_| damaged())? == Status::StreamEnd;
            let used = counted(self.inflater.total_in(), before.0);
            let made = counted(self.inflater.total_out(), before.1);
            if used == 0 && made == 0 && !self.stream_ended {
                return Err(damaged());
            }
            self.packed.consume(used);
            filled += made;
        }
        Ok(filled)
    }

    fn read_checked(&mut self, buffer: &mut [u8]) -> Result<usize, Finding> {
        let is_deflated = self.header.is_deflated();
        let count = if is_deflated { self.inflate(buffer)? } else { self.packed.read(buffer)? };
        self.crc.update(&buffer[..count]);
        self.size += count as u64;
        if self.size > self.header.size {
            let finding = Defect::ZipHeadersDisagree.because("the inflated size");
            return Err(finding.comparing(self.header.size, "more"));
        }
        if count == 0 && !buffer.is_empty() {
            agree("the inflated size", self.header.size, self.size)?;
            if self.packed.limit() > 0 {
                return Err(Defect::ZipStrayBytes.because("after the end of the deflate stream"));
            }
            if self.crc.sum() != self.header.crc {
                return Err(Defect::ZipDamaged.because("the entry's CRC is wrong"));
            }
        }
        Ok(count)
    }
}

impl<R: BufRead> Read for Contents<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_checked(buffer).map_err(io::Error::other)
    }
}
