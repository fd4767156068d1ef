//! A job's verdict and summary, and where each of its events lies.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use evidence_bundle_format::{Event, EventKind, Manifest};
use evidence_canonical_json::Parser;
use evidence_hash_chain::{Digest, EventHasher};
use evidence_replay::{Summarised, Summary};
use evidence_store::StoreError;
use evidence_verify::{Integrity, Source};

use super::{Job, Reading};
use crate::reply::Verification;

/// A page ends early rather than hold more. 500 events within the default caps take half of it.
const PAGE_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct JobLog {
    pub(crate) verification: Verification,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) summary: Summary,
    lines: Vec<Line>,
    /// The last event's hash, if any kind of event may follow it.
    open_end: Option<Digest>,
}

/// The line of an event that the verifier read.
#[derive(Clone)]
struct Line {
    place: Range<u64>,
    /// Of the event's text, which lacks the white space around it.
    digest: Digest,
}

/// Reads a log line by line, and knows where it is.
struct Cursor {
    reader: BufReader<File>,
    line: Vec<u8>,
    place: Range<u64>,
    line_limit: u64,
}

impl Cursor {
    fn open(job: &Job, start: u64) -> Option<Self> {
        let mut file = File::open(job.stored.log_path()).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        Some(Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, file),
            line: Vec::new(),
            place: start..start,
            line_limit: job.verifier.limits.line_bytes.saturating_add(1),
        })
    }

    /// Reads the next line, and says whether it is whole. One that is too long is a fault.
    fn advance(&mut self) -> Option<bool> {
        self.line.clear();
        let mut reader = self.reader.by_ref().take(self.line_limit);
        let length = reader.read_until(b'\n', &mut self.line).ok()? as u64;
        self.place = self.place.end..self.place.end + length;
        let is_whole = self.line.ends_with(b"\n");
        (is_whole || length < self.line_limit).then_some(is_whole)
    }

    /// Finds an event's line. Lines that are no events, which the verifier skips, may come first.
    fn find(&mut self, text: &str) -> Option<Range<u64>> {
        while self.advance()? {
            if self.line.trim_ascii() == text.as_bytes() {
                return Some(self.place.clone());
            }
        }
        None
    }
}

fn open_end(event: &Event<'_>) -> Option<Digest> {
    (!matches!(event.kind, EventKind::Truncated | EventKind::JobEnd)).then_some(event.hash)
}

impl Reading for JobLog {
    type Watched = Job;

    fn read(job: &Job) -> Result<Self, StoreError> {
        let (folder, mut lines, mut end) = (job.stored.folder(), Vec::new(), None);
        let mut cursor = Cursor::open(job, 0);
        let visit = |event: &Event<'_>| {
            let text = event.line.source();
            // A line that has just been changed gets no place, so it is never served.
            let place = cursor.as_mut().and_then(|cursor| cursor.find(text)).unwrap_or_default();
            lines.push(Line { place, digest: Digest::of(text) });
            end = open_end(event);
        };
        let Summarised { verdict, summary } =
            Summarised::visiting(&job.verifier, Source::StoredJob(&folder), visit);
        Ok(Self {
            verification: Verification::of(&verdict),
            manifest: verdict.manifest().cloned(),
            summary: summary
                .unwrap_or_else(|| Summary::default().signed(verdict.manifest().is_some())),
            lines,
            open_end: end.filter(|_| verdict.integrity() == Integrity::Unsigned),
        })
    }

    /// Takes only events that leave the verdict as it is.
    fn extend(&mut self, job: &Job) -> Option<()> {
        let mut last = self.open_end?;
        let mut cursor = Cursor::open(job, self.lines.last()?.place.end)?;
        let limits = job.verifier.limits;
        let mut parser = Parser::with_max_depth(limits.nesting).with_max_values(limits.values);
        let mut hasher = EventHasher::default();
        while cursor.advance()? {
            let event = Event::read(parser.parse_bytes(&cursor.line).ok()?).ok()?;
            let follows = (event.seq, event.prev) == (self.total() + 1, last)
                && event.hash == event.computed_hash(&mut hasher)
                && event.job_id == job.stored.id().as_str()
                && event.kind != EventKind::JobStart;
            last = open_end(&event).filter(|_| follows)?;
            let digest = Digest::of(event.line.source());
            self.lines.push(Line { place: cursor.place.clone(), digest });
            self.summary.observe(&event);
        }
        self.open_end = Some(last);
        Some(())
    }

    fn lasts(&self) -> bool {
        self.verification.was_readable
    }

    fn bytes(&self) -> usize {
        let paths = self.summary.files_changed.iter().map(|path| size_of_val(path) + path.len());
        self.lines.capacity() * size_of::<Line>() + paths.sum::<usize>()
    }
}

/// Some consecutive events of a log.
pub(crate) struct Page<'a>(&'a [Line]);

impl JobLog {
    /// The number of events.
    pub(crate) fn total(&self) -> u64 {
        self.lines.len() as u64
    }

    /// Up to `limit` events after the first `skip`.
    pub(crate) fn page(&self, skip: u64, limit: u64) -> Page<'_> {
        let rest = usize::try_from(skip).ok().and_then(|skip| self.lines.get(skip..));
        let rest = rest.unwrap_or_default();
        let fits = |&(line, before): &(&Line, u64)| {
            before == 0 || line.place.end.saturating_sub(rest[0].place.start) <= PAGE_BYTES
        };
        Page(&rest[..rest.iter().zip(0..limit).take_while(fits).count()])
    }
}

impl Page<'_> {
    pub(crate) fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// Adds the events to `out`, as recorded and with commas between them. Gives `None` if the log
    /// no longer holds the very bytes that were verified.
    pub(crate) fn write(&self, job: &Job, out: &mut Vec<u8>) -> Option<()> {
        let Some((first, last)) = self.0.first().zip(self.0.last()) else { return Some(()) };
        let within = |offset: u64| usize::try_from(offset.checked_sub(first.place.start)?).ok();
        let mut bytes = vec![0; within(last.place.end)?];
        let mut log = File::open(job.stored.log_path()).ok()?;
        log.seek(SeekFrom::Start(first.place.start))
            .and_then(|_| log.read_exact(&mut bytes))
            .ok()?;
        out.reserve(bytes.len() + 2);
        for Line { place, digest } in self.0 {
            let text = bytes.get(within(place.start)?..within(place.end)?)?.trim_ascii();
            (Digest::of(text) == *digest).then(|| out.extend_from_slice(text))?;
            out.push(b',');
        }
        out.pop().map(drop)
    }
}
