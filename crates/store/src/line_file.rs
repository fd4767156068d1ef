use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use evidence_bundle_format::{Line, Lines};

use crate::error::{AtPath, StoreError};

/// A binary search stops within this many bytes of its goal, and the caller reads on from there.
const NEAR_ENOUGH: u64 = 4096;

/// A file of lines that only grows, read from any place without reading the rest.
#[derive(Debug)]
pub struct LineFile<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    /// Its length when it was opened.
    pub length: u64,
}

impl<'a> LineFile<'a> {
    /// Opens it for reading.
    pub fn open(path: &'a Path) -> Result<Self, StoreError> {
        let file = File::open(path).at(path)?;
        Ok(Self { path, length: file.metadata().at(path)?.len(), reader: BufReader::new(file) })
    }

    /// The lines that start at or after `offset`. The last may lack its newline.
    pub(crate) fn lines(&mut self, offset: u64) -> Result<Lines<impl BufRead>, StoreError> {
        self.go_to(offset)?;
        Ok(Lines::new(&mut self.reader, u64::MAX))
    }

    /// Moves to the first line that starts at or after `offset`, and gives its offset.
    fn go_to(&mut self, offset: u64) -> Result<u64, StoreError> {
        let before = self.reader.seek(SeekFrom::Start(offset.saturating_sub(1))).at(self.path)?;
        let skipped = if offset > 0 { self.reader.skip_until(b'\n').at(self.path)? } else { 0 };
        Ok(before + skipped as u64)
    }

    /// Visits each whole line that starts at or after `offset`, until `visit` breaks. A line's own
    /// offset counts from the start of the file, and its number from the first that is visited.
    pub fn lines_from<B>(
        &mut self,
        offset: u64,
        mut visit: impl FnMut(Line<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, StoreError> {
        let (path, start) = (self.path, self.go_to(offset)?);
        let mut lines = Lines::new(&mut self.reader, u64::MAX);
        while let Some(line) = lines.next_line().at(path)?.filter(|line| line.is_ended) {
            if let ControlFlow::Break(result) = visit(Line { offset: start + line.offset, ..line })
            {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// An offset a little before the first line that is not `too_early`.
    pub fn search(&mut self, too_early: impl Fn(&[u8]) -> bool) -> Result<u64, StoreError> {
        let (mut low, mut high) = (0, self.length);
        while high - low > NEAR_ENOUGH {
            let middle = low.midpoint(high);
            match self.lines_from(middle, |line| ControlFlow::Break(too_early(line.bytes)))? {
                Some(true) => low = middle,
                _ => high = middle,
            }
        }
        Ok(low)
    }

    /// The last `count` whole lines, oldest first, and whatever follows the last newline.
    pub fn end(&mut self, count: usize) -> Result<(Vec<Vec<u8>>, Vec<u8>), StoreError> {
        let mut window = NEAR_ENOUGH;
        loop {
            let start = self.length.saturating_sub(window);
            let bytes = self.bytes_from(start).at(self.path)?;
            if start == 0 || memchr::memchr_iter(b'\n', &bytes).count() > count {
                let mut pieces = bytes.rsplit(|&byte| byte == b'\n').map(<[u8]>::to_vec);
                let unfinished = pieces.next().unwrap_or_default();
                let mut lines: Vec<_> = pieces.take(count).collect();
                lines.reverse();
                return Ok((lines, unfinished));
            }
            window = window.saturating_mul(4);
        }
    }

    fn bytes_from(&mut self, start: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader.seek(SeekFrom::Start(start))?;
        self.reader.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
