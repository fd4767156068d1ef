//! A zip writer that writes what it is told, however wrong. It never compresses, so its output is
//! the same with every version of every library.

pub(super) const DEFLATED: u16 = 8;
pub(super) const FLAG_DESCRIPTOR: u16 = 1 << 3;
/// The first of January 2027, at midnight.
const DOS_TIME: u32 = (47 << 9 | 1 << 5 | 1) << 16;
const MADE_ON_UNIX: u64 = 3 << 8 | 20;

#[derive(Debug, Clone, Default)]
pub(super) struct Header {
    pub(super) name: Vec<u8>,
    pub(super) flags: u16,
    pub(super) method: u16,
    pub(super) crc: u32,
    pub(super) packed_size: u64,
    pub(super) size: u64,
    pub(super) extra: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub(super) local: Header,
    pub(super) central: Header,
    /// All that follows the local header.
    pub(super) data: Vec<u8>,
    pub(super) unix_mode: u64,
    pub(super) comment: Vec<u8>,
}

/// Little-endian numbers, each with its width in bytes.
pub(super) fn fields<const N: usize>(values: [(u64, usize); N]) -> Vec<u8> {
    values.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)).collect()
}

pub(super) fn extra_field(id: u64, contents: &[u8]) -> Vec<u8> {
    [&fields([(id, 2), (contents.len() as u64, 2)]), contents].concat()
}

pub(super) fn crc(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

impl Header {
    fn bytes(&self) -> Vec<u8> {
        fields([
            (20, 2),
            (self.flags.into(), 2),
            (self.method.into(), 2),
            (DOS_TIME.into(), 4),
            (self.crc.into(), 4),
            (self.packed_size, 4),
            (self.size, 4),
            (self.name.len() as u64, 2),
            (self.extra.len() as u64, 2),
        ])
    }
}

impl Entry {
    pub(super) fn new(name: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Self {
        let (name, data) = (name.as_ref().to_vec(), data.as_ref().to_vec());
        let size = data.len() as u64;
        let local = Header { name, crc: crc(&data), packed_size: size, size, ..Header::default() };
        Self { central: local.clone(), local, data, ..Self::default() }
    }

    /// Changes both headers alike.
    pub(super) fn headers(&mut self, change: impl Fn(&mut Header)) -> &mut Self {
        change(&mut self.local);
        change(&mut self.central);
        self
    }

    /// Wraps the data in a deflate stream of one stored block, and puts `after` behind that.
    pub(super) fn deflate(&mut self, after: &[u8]) -> &mut Self {
        let size = self.data.len() as u64;
        self.data = [&fields([(1, 1), (size, 2), (!size, 2)]), &self.data[..], after].concat();
        let packed_size = self.data.len() as u64;
        self.headers(|header| (header.method, header.packed_size) = (DEFLATED, packed_size))
    }

    /// Moves the CRC and the sizes from the local header to a descriptor, as streaming writers do.
    pub(super) fn stream(&mut self, signature: &[u8], width: usize) -> &mut Self {
        let Header { crc, packed_size, size, .. } = self.central;
        self.data.extend(signature);
        self.data.extend(fields([(crc.into(), 4), (packed_size, width), (size, width)]));
        (self.local.crc, self.local.packed_size, self.local.size) = (0, 0, 0);
        self.headers(|header| header.flags |= FLAG_DESCRIPTOR)
    }

    /// Moves the sizes to a zip64 extra field.
    pub(super) fn widen(&mut self) -> &mut Self {
        self.headers(|header| {
            header.extra = extra_field(1, &fields([(header.size, 8), (header.packed_size, 8)]));
            (header.size, header.packed_size) = (u32::MAX.into(), u32::MAX.into());
        })
    }
}

/// The archive. It ends in zip64 records if its first entry has been widened.
pub(super) fn write(entries: &[Entry]) -> Vec<u8> {
    let (mut zip, mut directory) = (Vec::new(), Vec::new());
    for Entry { local, central, data, unix_mode, comment } in entries {
        let place = fields([(0, 4), (unix_mode << 16, 4), (zip.len() as u64, 4)]);
        directory.extend(b"PK\x01\x02");
        directory.extend([fields([(MADE_ON_UNIX, 2)]), central.bytes()].concat());
        directory.extend([fields([(comment.len() as u64, 2)]), place].concat());
        directory.extend([&central.name[..], &central.extra, comment].concat());
        zip.extend([&b"PK\x03\x04"[..], &local.bytes(), &local.name, &local.extra, data].concat());
    }
    let [count, size, start] = [entries.len(), directory.len(), zip.len()].map(|n| n as u64);
    zip.extend(directory);
    if entries.first().is_some_and(|entry| entry.central.size == u64::from(u32::MAX)) {
        zip.extend(b"PK\x06\x06");
        zip.extend(fields([(44, 8), (45, 2), (45, 2), (0, 8), (count, 8), (count, 8)]));
        zip.extend(fields([(size, 8), (start, 8)]));
        zip.extend(b"PK\x06\x07");
        zip.extend(fields([(0, 4), (start + size, 8), (1, 4)]));
    }
    zip.extend(b"PK\x05\x06");
    zip.extend(fields([(0, 4), (count, 2), (count, 2), (size, 4), (start, 4), (0, 2)]));
    zip
}
