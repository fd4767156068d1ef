//! Finding a verified event again, without keeping it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use evidence_bundle_format::{Event, Lines};
use evidence_hash_chain::Digest;

use super::Job;

const BUFFER_BYTES: usize = 64 << 10;

/// The line of an event that the verifier read.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) place: Range<u64>,
    /// Of the event's text, which lacks the white space around it.
    pub(super) digest: Digest,
}

impl Line {
    /// The event's text, if the job's log still holds the very bytes that were verified.
    pub(super) fn read(&self, job: &Job) -> Option<String> {
        let line = open_at(job, self.place.start)?.take(self.place.end - self.place.start);
        Some(io::read_to_string(line).ok()?.trim_ascii().to_owned())
            .filter(|text| Digest::of(text) == self.digest)
    }
}

pub(super) fn open_at(job: &Job, start: u64) -> Option<File> {
    let mut file = File::open(job.stored.log_path()).ok()?;
    file.seek(SeekFrom::Start(start)).ok().map(|_| file)
}

/// Finds the lines of the events that the verifier hands on, which come in order from `start`.
pub(super) fn line_finder(job: &Job, start: u64) -> impl FnMut(&Event<'_>) -> Line + use<> {
    let log = open_at(job, start).map(|log| BufReader::with_capacity(BUFFER_BYTES, log));
    let mut lines = log.map(|log| Lines::new(log, job.verifier.limits.line_bytes));
    let mut find = move |text: &str| loop {
        // Lines that are no events, which the verifier skips, may come first.
        let line = lines.as_mut()?.next_line().ok()?.filter(|line| line.is_ended)?;
        if line.bytes.trim_ascii() == text.as_bytes() {
            return Some(start + line.offset..start + line.offset + line.bytes.len() as u64 + 1);
        }
    };
    move |event| {
        // A line that has just been changed gets no place, so it is never served.
        let text = event.line.source();
        Line { place: find(text).unwrap_or_default(), digest: Digest::of(text) }
    }
}
