//! Picking out the entries that concern one job.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::audit::AuditEntry;
use evidence_bundle_format::audit::job_of;
use evidence_bundle_format::{Manifest, Timestamp};
use evidence_canonical_json::{CanonicalJson, Parser, Value};
use evidence_hash_chain::Digest;
use memchr::memmem::Finder;

use super::AuditLog;
use super::month::{month_of, peek, peek_seq, peek_time};
use crate::{AuditSpan, LineFile, StoreError, StoredJob};

/// How long before a job's start, and after its end, an entry may still concern it.
const MARGIN_MILLIS: i64 = 2000;
/// Clocks get set back, so times only roughly rise. This much is read on each side of the window.
const OVERSHOOT_BYTES: u64 = 64 << 10;

/// The job whose entries are wanted.
#[derive(Debug, Clone, Copy)]
pub struct SliceQuery<'a> {
    /// Its id.
    pub job_id: &'a str,
    /// Its `runId`.
    pub run_id: Option<&'a str>,
    /// Its session key.
    pub session_key: Option<&'a str>,
    /// When it started and ended.
    pub times: (Timestamp, Timestamp),
    /// Where its start and end are noted. Between them nothing is missed, whatever the clock did.
    pub span: AuditSpan,
    /// The entries that its log links: the `hash` of each, by `seq`.
    pub links: &'a BTreeMap<u64, Digest>,
}

/// A job's part of the audit log.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditSlice {
    /// The lines, unchanged, each with its newline.
    pub lines: Vec<u8>,
    /// How many there are.
    pub count: usize,
    /// The entries that belong here but are absent, or have been changed and so are left out.
    pub unavailable: Vec<u64>,
}

/// Recognises a job's entries, parsing as few of the others as it can.
struct Matcher<'a> {
    query: &'a SliceQuery<'a>,
    session_key: Option<String>,
    ids: Vec<Finder<'static>>,
    parser: Parser,
}

impl<'a> Matcher<'a> {
    fn new(query: &'a SliceQuery<'a>) -> Self {
        let finder = |id| Finder::new(CanonicalJson::of(id).as_str()).into_owned();
        let ids = [query.job_id].into_iter().chain(query.run_id).map(finder).collect();
        Self {
            query,
            session_key: query.session_key.map(str::to_lowercase),
            ids,
            parser: Parser::default(),
        }
    }

    fn matches(&mut self, line: &[u8]) -> bool {
        if peek(line, "\"scope\":") == Some("null")
            && self.ids.iter().all(|id| id.find(line).is_none())
        {
            return false;
        }
        let entry = self.parser.parse_bytes(line).unwrap_or_else(|_| Value::null());
        let scope = entry.field("scope").as_str().map(|scope| scope.to_lowercase());

        (scope.is_some() && scope == self.session_key)
            || job_of(entry).is_str(self.query.job_id)
            || self.query.run_id.is_some_and(|id| entry.field("detail").field("runId").is_str(id))
    }
}

impl StoredJob {
    /// The entries that concern this job, given its manifest, and the `runId` and links in its log.
    pub fn audit_slice(
        &self,
        Manifest { started_at, ended_at, session_key, .. }: &Manifest,
        run_id: Option<&str>,
        links: &BTreeMap<u64, Digest>,
    ) -> Result<AuditSlice, StoreError> {
        let end = ended_at.parse().unwrap_or_else(|_| self.store().now());
        let start = started_at.as_ref().and_then(|start| start.parse().ok()).unwrap_or(end);
        self.store().audit().slice(&SliceQuery {
            job_id: self.id().as_str(),
            run_id,
            session_key: session_key.as_deref(),
            times: (start, end),
            span: self.audit_span(),
            links,
        })
    }
}

impl AuditLog {
    /// The entries that concern a job. Only the part of the log around the job is read.
    pub fn slice(&self, query: &SliceQuery<'_>) -> Result<AuditSlice, StoreError> {
        let mut matcher = Matcher::new(query);
        let mut found = BTreeMap::new();
        let mut consider = |line: &[u8]| {
            if matcher.matches(line)
                && let Some(seq) = peek_seq(line)
            {
                found.insert(seq, line.to_vec());
            }
        };
        self.lines_between(query.times, &mut consider)?;
        if let AuditSpan { started: Some(first), ended: Some(last) } = query.span {
            self.lines_from(first, |line| {
                consider(line);
                if peek_seq(line) >= Some(last) { Break(()) } else { Continue(()) }
            })?;
        }
        for &seq in query.links.keys() {
            if let Entry::Vacant(place) = found.entry(seq) {
                place.insert(self.line(seq)?.unwrap_or_default());
            }
        }
        Ok(keep_sound(found, query.links))
    }

    fn lines_between(
        &self,
        (start, end): (Timestamp, Timestamp),
        visit: &mut impl FnMut(&[u8]),
    ) -> Result<(), StoreError> {
        let from = start.min(end).plus_millis(-MARGIN_MILLIS);
        let to = start.max(end).plus_millis(MARGIN_MILLIS);
        let mut files = self.month_files()?;
        files.retain(|path| month_of(path).is_some_and(|month| *month >= *from.month()));
        let mut overshoot = 0;
        for path in &files {
            let mut month = LineFile::open(path)?;
            let near = month.search(|line| peek_time(line).is_some_and(|time| time < from))?;
            let done = month.lines_from(near.saturating_sub(OVERSHOOT_BYTES), |line| {
                match peek_time(line.bytes) {
                    Some(time) if time > to => overshoot += line.bytes.len() as u64,
                    Some(time) if time >= from => {
                        overshoot = 0;
                        visit(line.bytes);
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
}

/// A changed audit log must neither be signed nor keep an intact job from being exported.
fn keep_sound(found: BTreeMap<u64, Vec<u8>>, links: &BTreeMap<u64, Digest>) -> AuditSlice {
    let (mut slice, mut parser) = (AuditSlice::default(), Parser::default());
    let mut before = None;
    for (seq, line) in found {
        let is_sound = AuditEntry::parse(&mut parser, &line).is_ok_and(|entry| {
            entry.check(&line).and(entry.check_link(before)).is_ok()
                && links.get(&seq).is_none_or(|hash| *hash == entry.hash)
        });
        if is_sound {
            before = Some((seq, Digest::of(&line)));
            slice.lines.extend(line.into_iter().chain(*b"\n"));
            slice.count += 1;
        } else {
            slice.unavailable.push(seq);
        }
    }
    slice
}
