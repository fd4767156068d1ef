//! The two forms of a bundle. Files are written in pieces, which any thread can prepare.

use std::io::{self, Read, Write};
use std::path::Path;

use evidence_bundle_format::Timestamp;
use evidence_store::Disk;
use evidence_store::platform::private_file;
use evidence_verify::Limits;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};
use serde::{Deserialize, Serialize};

use crate::ExportError;

/// The fastest level that keeps logs within 15% of the size that the usual level 6 gives.
const LEVEL: Compression = Compression::new(3);

/// The form of a bundle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// One zip file.
    #[default]
    Zip,
    /// A folder.
    Dir,
}

impl Format {
    /// A zip if the path ends in `.zip`, in any letter case, else a folder.
    pub fn of_path(path: &Path) -> Self {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip")) {
            Self::Zip
        } else {
            Self::Dir
        }
    }
}

/// Part of a file, as it is and as its container stores it.
pub(crate) struct Piece {
    pub(crate) bytes: Vec<u8>,
    deflated: Vec<u8>,
    is_last: bool,
}

pub(crate) type PieceSink<'a> = &'a mut dyn FnMut(&Piece) -> Result<(), ExportError>;

pub(crate) trait Container {
    fn piece(bytes: Vec<u8>, is_last: bool) -> io::Result<Piece>;

    /// Adds a file, whose pieces `fill` gives in order.
    fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(PieceSink<'_>) -> Result<(), ExportError>,
    ) -> Result<(), ExportError>;
}

pub(crate) struct Zip<W> {
    archive: ZipArchiveWriter<W>,
    modified: UtcDateTime,
    /// How many more bytes the contents may inflate to, before a verifier takes them for a bomb.
    room: u64,
}

impl<W: Write> Zip<W> {
    pub(crate) fn new(out: W, now: Timestamp) -> Self {
        Self {
            archive: ZipArchiveWriter::new(out),
            modified: UtcDateTime::from_unix(now.millis() / 1000),
            room: Limits::default().total_bytes / 2,
        }
    }

    /// Adds a file as it is, so that a zip within this one can be read in place.
    pub(crate) fn store(&mut self, name: &str, mut contents: impl Read) -> io::Result<()> {
        let entry = self.archive.new_file(name).compression_method(CompressionMethod::STORE);
        let (mut entry, config) =
            entry.last_modified(self.modified).start().map_err(io::Error::other)?;
        let mut writer = config.wrap(&mut entry);
        io::copy(&mut contents, &mut writer)?;
        let (_, written) = writer.finish().map_err(io::Error::other)?;
        entry.finish(written).map(drop).map_err(io::Error::other)
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        self.archive.finish().map_err(io::Error::other)?.flush()
    }
}

/// A flushed deflate stream ends on a byte boundary, so pieces made apart join into one stream.
fn deflate(bytes: &[u8], level: Compression, is_last: bool) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::with_capacity(bytes.len() / 3), level);
    encoder.write_all(bytes)?;
    if is_last { encoder.finish() } else { encoder.flush_finish() }
}

impl<W: Write> Container for Zip<W> {
    fn piece(bytes: Vec<u8>, is_last: bool) -> io::Result<Piece> {
        Ok(Piece { deflated: deflate(&bytes, LEVEL, is_last)?, bytes, is_last })
    }

    fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(PieceSink<'_>) -> Result<(), ExportError>,
    ) -> Result<(), ExportError> {
        let entry = self.archive.new_file(name).compression_method(CompressionMethod::DEFLATE);
        let (mut entry, _) =
            entry.last_modified(self.modified).start().map_err(io::Error::other)?;
        let (mut crc, mut size) = (Crc::new(), 0);
        fill(&mut |piece| {
            crc.update(&piece.bytes);
            size += piece.bytes.len() as u64;
            let room_after = |written: &[u8]| {
                (self.room + written.len() as u64 * Limits::EXPANSION)
                    .checked_sub(piece.bytes.len() as u64)
            };
            let written = match room_after(&piece.deflated) {
                Some(_) => &piece.deflated,
                None => &deflate(&piece.bytes, Compression::none(), piece.is_last)?,
            };
            self.room = room_after(written).unwrap_or(0);
            Ok(entry.write_all(written)?)
        })?;
        entry.finish(DataDescriptorOutput::new(crc.sum(), size)).map_err(io::Error::other)?;
        Ok(())
    }
}

pub(crate) struct Folder<'a> {
    pub(crate) path: &'a Path,
    pub(crate) disk: &'a Disk,
}

impl Container for Folder<'_> {
    fn piece(bytes: Vec<u8>, is_last: bool) -> io::Result<Piece> {
        Ok(Piece { bytes, deflated: Vec::new(), is_last })
    }

    fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(PieceSink<'_>) -> Result<(), ExportError>,
    ) -> Result<(), ExportError> {
        let path = self.path.join(name);
        let file = self.disk.open(&path, private_file().create_new(true))?;
        fill(&mut |piece| Ok(self.disk.write(&file, &path, &piece.bytes)?))?;
        Ok(self.disk.sync(&file, &path)?)
    }
}
