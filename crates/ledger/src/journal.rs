//! Files that only grow.

use std::fs::File;
use std::marker::PhantomData;
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};

use evidence_store::platform::private_file;
use evidence_store::{AtPath, Disk, LineFile, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::LedgerError;

const BUFFER_BYTES: usize = 1 << 20;

/// Adds to a file, in place of whatever a crash left after its known length.
pub(crate) struct Appender<'a> {
    disk: &'a Disk,
    path: &'a Path,
    file: File,
    start: u64,
    written: u64,
    pub(crate) buffer: Vec<u8>,
}

impl<'a> Appender<'a> {
    pub(crate) fn open(disk: &'a Disk, path: &'a Path, start: u64) -> Result<Self, LedgerError> {
        let file = disk.open(path, private_file().create(true).append(true))?;
        match file.metadata().at(path)?.len() {
            length if length < start => return Err(LedgerError::DamagedTree(path.to_owned())),
            length if length > start => {
                private_file().open(path).and_then(|file| file.set_len(start)).at(path)?;
            }
            _ => {}
        }
        Ok(Self { disk, path, file, start, written: 0, buffer: Vec::new() })
    }

    pub(crate) fn add_record(&mut self, record: &impl Serialize) -> Result<(), StoreError> {
        serde_json::to_writer(&mut self.buffer, record)?;
        self.buffer.push(b'\n');
        self.spill()
    }

    /// Keeps memory bounded.
    pub(crate) fn spill(&mut self) -> Result<(), StoreError> {
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<(), StoreError> {
        self.disk.write(&self.file, self.path, &self.buffer)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// Makes what was added durable, and gives the file's length.
    pub(crate) fn commit(mut self) -> Result<u64, StoreError> {
        self.flush()?;
        if self.written > 0 {
            self.disk.sync(&self.file, self.path)?;
            if let (0, Some(folder)) = (self.start, self.path.parent()) {
                self.disk.sync_folder(folder)?;
            }
        }
        Ok(self.start + self.written)
    }
}

/// JSON records, one a line. A last line without its newline was torn, and does not count.
pub(crate) struct Journal<T> {
    pub(crate) path: PathBuf,
    records: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { path, records: PhantomData }
    }

    fn open(&self) -> Result<Option<LineFile<'_>>, StoreError> {
        let exists = self.path.try_exists().at(&self.path)?;
        exists.then(|| LineFile::open(&self.path)).transpose()
    }

    fn read(&self, line: &[u8]) -> Result<T, LedgerError> {
        serde_json::from_slice(line).map_err(|_| LedgerError::DamagedTree(self.path.clone()))
    }

    /// The caller must be the only writer.
    pub(crate) fn append(&self, disk: &Disk, record: &T) -> Result<(), LedgerError> {
        let whole_lines = match self.open()? {
            Some(mut file) => file.length - file.end(0)?.1.len() as u64,
            None => 0,
        };
        let mut appender = Appender::open(disk, &self.path, whole_lines)?;
        appender.add_record(record)?;
        Ok(appender.commit().map(drop)?)
    }

    /// Replaces the file with these records, in one step. The caller must be the only writer.
    pub(crate) fn replace(&self, disk: &Disk, records: &[T]) -> Result<(), StoreError> {
        let lines = records.iter().map(|record| Ok(serde_json::to_string(record)? + "\n"));
        disk.replace(&self.path, lines.collect::<Result<String, StoreError>>()?.as_bytes())?;
        self.path.parent().map_or(Ok(()), |folder| disk.sync_folder(folder))
    }

    pub(crate) fn last(&self) -> Result<Option<T>, LedgerError> {
        let Some(mut file) = self.open()? else { return Ok(None) };
        file.end(1)?.0.pop().map(|line| self.read(&line)).transpose()
    }

    pub(crate) fn for_each(&self, mut visit: impl FnMut(T)) -> Result<(), LedgerError> {
        let Some(mut file) = self.open()? else { return Ok(()) };
        let fault = file.lines_from(0, |line| {
            self.read(line.bytes).map(&mut visit).map_or_else(Break, Continue)
        })?;
        fault.map_or(Ok(()), Err)
    }

    /// Visits the records in the first `length` bytes, all of which must be there. Any beyond
    /// them have not been committed.
    pub(crate) fn for_each_within(
        &self,
        length: u64,
        mut visit: impl FnMut(T) -> Result<(), LedgerError>,
    ) -> Result<(), LedgerError> {
        let mut reached = 0;
        if let Some(mut file) = self.open()?.filter(|_| length > 0) {
            let stopped = file.lines_from(0, |line| {
                reached += line.bytes.len() as u64 + 1;
                match self.read(line.bytes).and_then(&mut visit) {
                    Ok(()) if reached < length => Continue(()),
                    outcome => Break(outcome),
                }
            })?;
            stopped.transpose()?;
        }
        if reached == length { Ok(()) } else { Err(LedgerError::DamagedTree(self.path.clone())) }
    }

    /// The first record that is `wanted`, found by halving: all later ones must be wanted too.
    pub(crate) fn first(&self, wanted: impl Fn(&T) -> bool) -> Result<Option<T>, LedgerError> {
        let Some(mut file) = self.open()? else { return Ok(None) };
        let too_early = |line: &[u8]| self.read(line).is_ok_and(|record| !wanted(&record));
        let near = file.search(too_early)?;
        let found = file.lines_from(near, |line| match self.read(line.bytes) {
            Ok(record) if !wanted(&record) => Continue(()),
            found => Break(found),
        })?;
        found.transpose()
    }
}
