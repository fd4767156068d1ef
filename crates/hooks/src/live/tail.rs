//! A transcript's file, read as it grows, and how far it has been recorded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use evidence_agents::{Agent, Step, Transcript};
use evidence_store::{Store, StoreError};

use crate::recorded::{Mark, Recorded};

/// How long a transcript may take to catch up with a hook.
const LAG: Duration = Duration::from_secs(3);

pub(super) struct Tail {
    pub(super) path: PathBuf,
    pub(super) transcript: Transcript,
    /// How many bytes have been read.
    offset: u64,
    next: Option<usize>,
    history: usize,
}

/// A [`Tail`] as a job sees it: the job reads its steps, and moves `next` past those that it writes.
pub(super) struct Source<'a> {
    pub(super) transcript: &'a Transcript,
    /// The index of the next step to record. It is `None` until the first job has found its prompt.
    pub(super) next: &'a mut Option<usize>,
    /// How many steps there were before the first job began.
    pub(super) history: usize,
}

impl Tail {
    /// The first `history_bytes` were written before the first job began.
    pub(super) fn new(agent: &'static Agent, path: PathBuf, history_bytes: u64) -> Self {
        let transcript = Transcript::new(agent);
        let mut tail = Self { path, transcript, offset: 0, next: None, history: 0 };
        // The file may not have been made yet.
        let _ = tail.read_to(history_bytes);
        Self { history: tail.transcript.steps().len(), ..tail }
    }

    /// Reads the new lines that begin before byte `end`. A line without its newline is left for later.
    pub(super) fn read_to(&mut self, end: u64) -> io::Result<()> {
        let found = self.path.metadata()?;
        // Opening a pipe could wait for ever.
        if !found.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        } else if found.len() <= self.offset {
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

    /// Passes over the steps of the last run that an earlier recorder has stored.
    pub(super) fn skip_recorded(&mut self, store: &Store) -> Result<(), StoreError> {
        let _ = self.read_to(u64::MAX);
        let (steps, recorded) = (self.transcript.steps(), Recorded::read(store)?);
        let run = steps.iter().rposition(Step::is_prompt);
        let last = steps.iter().rposition(|step| recorded.jobs.contains_key(&Mark::of(step)));
        self.next = last.filter(|_| last >= run).map(|last| last + 1);
        Ok(())
    }

    pub(super) fn source(&mut self) -> Source<'_> {
        Source { transcript: &self.transcript, next: &mut self.next, history: self.history }
    }

    pub(super) fn has_new_turn(&mut self) -> bool {
        self.transcript.steps().iter().skip(self.next.unwrap_or(self.history)).any(Step::is_turn)
    }

    /// Reads on until `holds` is true or the time is up, and says whether it is true.
    pub(super) fn wait_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> bool {
        let began = Instant::now();
        while !(holds(self) || self.read_to(u64::MAX).is_ok() && holds(self)) {
            if began.elapsed() > LAG {
                return false;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        true
    }
}
