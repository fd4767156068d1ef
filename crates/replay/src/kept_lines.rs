//! The lines of a log, of which only the first few megabytes stay in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use evidence_bundle_format::{Event, lock};
use evidence_canonical_json::Parser;

use crate::Headline;

/// Lines leave memory in batches of this size, so that writing them takes few calls.
const BATCH_BYTES: usize = 256 << 10;
/// With [`Keep::Lines`], lines beyond this size go to the file.
const BYTES_BEFORE_FILE: usize = 4 << 20;
/// With [`Keep::Headlines`], lines beyond this size are kept as headlines.
const BYTES_BEFORE_HEADLINES: usize = 12 << 20;

/// How much of each step an [`Inspection`](crate::Inspection) keeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Keep {
    /// Its line. Past the first 4 MiB, lines go to a private temporary file that has no name.
    /// Where there can be no such file, they stay in memory.
    #[default]
    Lines,
    /// Its line for the first 12 MiB, and then its headline. This is for a caller that can read
    /// the lines again itself.
    Headlines,
    /// Neither. This is for a caller that wants only the verdict and the figures.
    Figures,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct KeptLines {
    keep: Keep,
    steps: Vec<Kept>,
    /// The size of the lines that stay in memory.
    settled_bytes: usize,
    /// The number of the newest lines that are to leave memory, and their size.
    leaving: usize,
    leaving_bytes: usize,
    file: Option<Arc<Mutex<File>>>,
}

#[derive(Debug, Clone)]
enum Kept {
    Line(Box<str>),
    InFile { start: u64, bytes: usize },
    Headline(Box<Headline>),
}

/// What `read` makes of a line that the verifier has taken for an event.
pub fn read_line<T>(line: &str, read: impl FnOnce(&Event<'_>) -> T) -> Option<T> {
    // The line has passed the verifier's limit on nesting, whatever that was.
    let mut parser = Parser::with_max_depth(usize::MAX);
    Some(read(&Event::read(parser.parse(line).ok()?).ok()?))
}

impl KeptLines {
    pub(crate) fn new(keep: Keep) -> Self {
        Self { keep, ..Self::default() }
    }

    pub(crate) fn push(&mut self, event: &Event<'_>) {
        let line = event.line.source();
        match self.keep {
            Keep::Figures => return,
            Keep::Headlines if self.settled_bytes > BYTES_BEFORE_HEADLINES => {
                return self.steps.push(Kept::Headline(Box::new(Headline::of(event))));
            }
            // A browser has no temporary folder, and asking for one panics.
            Keep::Lines
                if self.settled_bytes > BYTES_BEFORE_FILE && !cfg!(target_family = "wasm") =>
            {
                self.leaving += 1;
                self.leaving_bytes += line.len();
            }
            _ => self.settled_bytes += line.len(),
        }
        self.steps.push(Kept::Line(line.into()));
        if self.leaving_bytes > BATCH_BYTES {
            if self.move_to_file().is_err() {
                self.settled_bytes += self.leaving_bytes;
            }
            (self.leaving, self.leaving_bytes) = (0, 0);
        }
    }

    fn move_to_file(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(Mutex::new(tempfile::tempfile()?))),
        };
        let first = self.steps.len() - self.leaving;
        let leaving = &mut self.steps[first..];
        let mut file = lock(file);
        let mut start = file.seek(SeekFrom::End(0))?;
        file.write_all(String::from_iter(leaving.iter().filter_map(Kept::in_memory)).as_bytes())?;
        for kept in leaving {
            let bytes = kept.in_memory().map_or(0, str::len);
            *kept = Kept::InFile { start, bytes };
            start += bytes as u64;
        }
        Ok(())
    }

    /// The size of the lines in memory.
    pub(crate) fn bytes(&self) -> usize {
        self.settled_bytes + self.leaving_bytes
    }

    pub(crate) fn line(&self, step: usize) -> Option<Cow<'_, str>> {
        match self.steps.get(step.checked_sub(1)?)? {
            Kept::InFile { start, bytes } => {
                let (mut file, mut line) = (lock(self.file.as_ref()?), vec![0; *bytes]);
                file.seek(SeekFrom::Start(*start)).and_then(|_| file.read_exact(&mut line)).ok()?;
                String::from_utf8(line).ok().map(Cow::Owned)
            }
            kept => kept.in_memory().map(Cow::Borrowed),
        }
    }

    pub(crate) fn headline(&self, step: usize) -> Option<Headline> {
        match self.steps.get(step.checked_sub(1)?)? {
            Kept::Headline(headline) => Some(Headline::clone(headline)),
            _ => read_line(&self.line(step)?, Headline::of),
        }
    }
}

impl Kept {
    fn in_memory(&self) -> Option<&str> {
        if let Self::Line(line) = self { Some(line) } else { None }
    }
}
