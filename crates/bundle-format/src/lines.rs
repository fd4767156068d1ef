//! Cutting a log into lines.

use std::io::{self, BufRead};

/// One line of a job's log or of the audit log.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Its number, from 1.
    pub number: u64,
    /// Where it starts, in bytes from where the reading began.
    pub offset: u64,
    /// Its bytes, without the newline.
    pub bytes: &'a [u8],
    /// Whether a newline follows. Only the last line may lack one, if it is being written or torn.
    pub is_ended: bool,
}

/// Reads lines of bounded length. One that lies whole in the reader's buffer is not copied.
#[derive(Debug)]
pub struct Lines<R> {
    reader: R,
    max_bytes: u64,
    /// The line, where it did not lie whole in the buffer.
    joined: Vec<u8>,
    /// How much of the buffer the last line took. It is consumed when the next is asked for.
    lent: usize,
    count: u64,
    offset: u64,
}

impl<R: BufRead> Lines<R> {
    /// Reads from `reader`. A line of more than `max_bytes` is an error of the kind `FileTooLarge`.
    pub fn new(reader: R, max_bytes: u64) -> Self {
        Self { reader, max_bytes, joined: Vec::new(), lent: 0, count: 0, offset: 0 }
    }

    /// The next line, unless the input has ended.
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        self.reader.consume(std::mem::take(&mut self.lent));
        self.joined.clear();
        let newline = loop {
            let buffer = match self.reader.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                buffer => buffer?,
            };
            let newline = memchr::memchr(b'\n', buffer);
            let length = newline.unwrap_or(buffer.len());
            if (self.joined.len() + length) as u64 > self.max_bytes {
                return Err(io::ErrorKind::FileTooLarge.into());
            } else if newline.is_some() || buffer.is_empty() {
                break newline;
            }
            self.joined.extend_from_slice(buffer);
            self.reader.consume(length);
        };
        self.lent = newline.map_or(0, |at| at + 1);
        let mut bytes = match newline {
            Some(at) => &self.reader.fill_buf()?[..at],
            None if self.joined.is_empty() => return Ok(None),
            None => &[],
        };
        if !self.joined.is_empty() {
            self.joined.extend_from_slice(bytes);
            bytes = &self.joined;
        }
        let offset = self.offset;
        (self.count, self.offset) = (self.count + 1, offset + bytes.len() as u64 + 1);
        Ok(Some(Line { number: self.count, offset, bytes, is_ended: newline.is_some() }))
    }
}
