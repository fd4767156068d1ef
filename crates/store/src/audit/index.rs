//! Where the entries of each job, run and session are, in one stretch of the log.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow::{Break, Continue};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use evidence_bundle_format::audit::job_of;
use evidence_bundle_format::{Line, Timestamp};
use evidence_canonical_json::Parser;

use super::AuditLog;
use super::month::{month_of, peek_seq, peek_time};
use crate::{AuditSpan, LineFile, StoreError};

/// A clock can be set back, so times need not rise. This much is read on each side of a window.
const OVERSHOOT_BYTES: u64 = 64 << 10;

/// What an entry is about.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Job(String),
    Run(String),
    /// A session key, in lower case.
    Session(String),
}

/// Where one entry is.
#[derive(Clone, Copy)]
struct Place {
    seq: u64,
    time: Option<Timestamp>,
    /// Its month's file, as an index into [`AuditIndex::files`].
    file: usize,
    offset: u64,
}

/// The entries about one subject, sorted in two ways. Thousands of jobs may share a session, and none
/// should have to look through the entries of all the others.
#[derive(Default)]
struct Places {
    by_seq: Vec<Place>,
    by_time: Vec<Place>,
}

/// The places whose `key` is in `range`. They must be sorted by that key.
fn within<K: Ord>(places: &[Place], key: fn(&Place) -> K, range: RangeInclusive<K>) -> &[Place] {
    let rest = &places[places.partition_point(|place| key(place) < *range.start())..];
    &rest[..rest.partition_point(|place| key(place) <= *range.end())]
}

/// A stretch of the audit log that has been read once, for the slices of many jobs. Jobs that ran at
/// the same time would otherwise each read the entries of all the others.
pub struct AuditIndex {
    pub(super) log: AuditLog,
    files: Vec<PathBuf>,
    places: HashMap<Subject, Places>,
}

impl AuditIndex {
    /// Indexes the `wanted` lines that are dated within `window` or numbered within `span`.
    pub(super) fn of(
        log: &AuditLog,
        window: RangeInclusive<Timestamp>,
        span: AuditSpan,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Self, StoreError> {
        let mut index = Self { log: log.clone(), files: Vec::new(), places: HashMap::new() };
        let (mut parser, mut seen) = (Parser::default(), BTreeSet::new());
        let mut consider = |file: &Path, line: Line<'_>| {
            if wanted(line.bytes)
                && let Some(seq) =
                    peek_seq(line.bytes).filter(|seq| seen.insert((*seq, line.offset)))
            {
                index.add(seq, file, line, &mut parser);
            }
        };
        lines_within(log, &window, &mut consider)?;
        if let AuditSpan { started: Some(first), ended: Some(last) } = span {
            log.placed_lines_from(first, |file, line| {
                consider(file, line);
                if peek_seq(line.bytes) >= Some(last) { Break(()) } else { Continue(()) }
            })?;
        }
        for Places { by_seq, by_time } in index.places.values_mut() {
            by_seq.sort_by_key(|place| place.seq);
            by_time.clone_from(by_seq);
            by_time.sort_by_key(|place| place.time);
        }
        Ok(index)
    }

    fn add(&mut self, seq: u64, file: &Path, line: Line<'_>, parser: &mut Parser) {
        let Ok(entry) = parser.parse_bytes(line.bytes) else { return };
        if self.files.last().is_none_or(|last| last != file) {
            self.files.push(file.to_owned());
        }
        let place = Place {
            seq,
            time: peek_time(line.bytes),
            file: self.files.len() - 1,
            offset: line.offset,
        };
        let subjects = [
            job_of(entry).as_str().map(|id| Subject::Job(id.into())),
            entry.field("detail").field("runId").as_str().map(|id| Subject::Run(id.into())),
            entry.field("scope").as_str().map(|key| Subject::Session(key.to_lowercase())),
        ];
        for subject in subjects.into_iter().flatten() {
            self.places.entry(subject).or_default().by_seq.push(place);
        }
    }

    /// The lines about these subjects that lie in the window or in the span, each with its `seq`.
    pub(super) fn lines_about(
        &self,
        subjects: impl Iterator<Item = Subject>,
        window: RangeInclusive<Timestamp>,
        span: AuditSpan,
    ) -> Result<Vec<(u64, Vec<u8>)>, StoreError> {
        let mut places = Vec::<Place>::new();
        for Places { by_seq, by_time } in subjects.filter_map(|subject| self.places.get(&subject)) {
            places.extend(within(
                by_time,
                |it| it.time,
                Some(*window.start())..=Some(*window.end()),
            ));
            if let AuditSpan { started: Some(first), ended: Some(last) } = span {
                places.extend(within(by_seq, |it| it.seq, first..=last));
            }
        }
        places.sort_by_key(|place| (place.file, place.offset));
        places.dedup_by_key(|place| (place.file, place.offset));
        let mut lines = Vec::new();
        for places in places.chunk_by(|a, b| a.file == b.file) {
            let mut month = LineFile::open(&self.files[places[0].file])?;
            for place in places {
                let line = month.lines_from(place.offset, |line| Break(line.bytes.to_vec()))?;
                lines.push((place.seq, line.unwrap_or_default()));
            }
        }
        Ok(lines)
    }
}

fn lines_within(
    log: &AuditLog,
    window: &RangeInclusive<Timestamp>,
    visit: &mut impl FnMut(&Path, Line<'_>),
) -> Result<(), StoreError> {
    let (from, to) = (*window.start(), *window.end());
    let mut files = log.month_files()?;
    files.retain(|path| month_of(path).is_some_and(|month| *month >= *from.month()));
    let mut overshoot = 0;
    for path in &files {
        let mut month = LineFile::open(path)?;
        let near = month.search(|line| peek_time(line).is_some_and(|time| time < from))?;
        let start = near.saturating_sub(OVERSHOOT_BYTES);
        let done = month.lines_from(start, |line| {
            match peek_time(line.bytes) {
                Some(time) if time > to => overshoot += line.bytes.len() as u64,
                Some(time) if time >= from => {
                    overshoot = 0;
                    visit(path, line);
                }
                _ => {}
            }
            if overshoot > OVERSHOOT_BYTES { Break(()) } else { Continue(()) }
        })?;
        if done.is_some() {
            break;
        }
    }
    Ok(())
}
