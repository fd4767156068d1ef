//! A transcript's file, read as it grows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use evidence_agents::{Agent, Transcript};

pub(crate) struct Tail {
    pub(crate) path: PathBuf,
    pub(crate) transcript: Transcript,
    /// How many bytes have been read.
    offset: u64,
}

impl Tail {
    pub(crate) fn new(agent: &'static Agent, path: PathBuf) -> Self {
        Self { path, transcript: Transcript::new(agent), offset: 0 }
    }

    /// Reads the lines that have been added. A last line without its newline is left for later.
    pub(crate) fn read(&mut self) -> io::Result<()> {
        self.read_to(u64::MAX)
    }

    /// Reads only those that begin before this byte.
    pub(crate) fn read_to(&mut self, end: u64) -> io::Result<()> {
        // Opening a pipe could wait for ever.
        let size = Some(self.path.metadata()?)
            .filter(|file| file.is_file())
            .ok_or(io::ErrorKind::InvalidInput)?
            .len();
        if size <= self.offset {
            return Ok(());
        }
        let (mut file, mut line) = (BufReader::new(File::open(&self.path)?), Vec::new());
        file.seek(SeekFrom::Start(self.offset))?;
        while self.offset < end && file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.transcript.read_line(&line);
            self.offset += line.len() as u64;
            line.clear();
        }
        Ok(())
    }
}
