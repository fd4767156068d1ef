//! Picking out the entries that concern one job.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::RangeInclusive;

use evidence_bundle_format::audit::AuditEntry;
use evidence_bundle_format::{Manifest, Timestamp};
use evidence_canonical_json::{CanonicalJson, Parser};
use evidence_hash_chain::Digest;
use memchr::memmem::Finder;

use super::index::Subject;
use super::month::peek;
use super::{AuditIndex, AuditLog};
use crate::{AuditSpan, StoreError, StoredJob};

/// How long before a job's start, and after its end, an entry may still concern it.
const MARGIN_MILLIS: i64 = 2000;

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

fn window((start, end): (Timestamp, Timestamp)) -> RangeInclusive<Timestamp> {
    start.min(end).plus_millis(-MARGIN_MILLIS)..=start.max(end).plus_millis(MARGIN_MILLIS)
}

impl StoredJob {
    /// The query for this job's entries, given its manifest and the `runId` and links in its log.
    pub fn slice_query<'a>(
        &'a self,
        manifest: &'a Manifest,
        run_id: Option<&'a str>,
        links: &'a BTreeMap<u64, Digest>,
    ) -> SliceQuery<'a> {
        let (job_id, session_key) = (self.id().as_str(), manifest.session_key.as_deref());
        SliceQuery {
            job_id,
            run_id,
            session_key,
            times: self.times(manifest),
            span: self.audit_span(),
            links,
        }
    }

    fn times(&self, Manifest { started_at, ended_at, .. }: &Manifest) -> (Timestamp, Timestamp) {
        let end = ended_at.parse().unwrap_or_else(|_| self.store().now());
        (started_at.as_ref().and_then(|start| start.parse().ok()).unwrap_or(end), end)
    }
}

impl AuditLog {
    /// The entries that concern a job. Only the part of the log around the job is read.
    pub fn slice(&self, query: &SliceQuery<'_>) -> Result<AuditSlice, StoreError> {
        let finder = |id| Finder::new(CanonicalJson::of(id).as_str()).into_owned();
        let ids = Vec::from_iter([query.job_id].into_iter().chain(query.run_id).map(finder));
        // A quick look saves parsing most lines that are about other jobs.
        let may_match = |line: &[u8]| {
            peek(line, "\"scope\":") != Some("null") || ids.iter().any(|id| id.find(line).is_some())
        };
        AuditIndex::of(self, window(query.times), query.span, may_match)?.slice(query)
    }

    /// Reads the part of the log around these finished jobs, to take the slice of each from.
    pub fn index_for<'a>(
        &self,
        jobs: impl IntoIterator<Item = &'a StoredJob>,
    ) -> Result<AuditIndex, StoreError> {
        let (mut times, mut seqs) = (Vec::new(), Vec::new());
        for job in jobs {
            let AuditSpan { started, ended } = job.audit_span();
            seqs.extend(started.into_iter().chain(ended));
            if let Ok(Some(manifest)) = job.manifest() {
                let (start, end) = job.times(&manifest);
                times.extend([start, end]);
            }
        }
        let [first, last] = [times.iter().min(), times.iter().max()]
            .map(|it| it.copied().unwrap_or_else(|| self.store.now()));
        let span =
            AuditSpan { started: seqs.iter().min().copied(), ended: seqs.iter().max().copied() };
        AuditIndex::of(self, window((first, last)), span, |_| true)
    }
}

impl AuditIndex {
    /// The entries that concern one of the jobs that this was made for.
    pub fn slice(&self, query: &SliceQuery<'_>) -> Result<AuditSlice, StoreError> {
        let subjects = [
            Some(Subject::Job(query.job_id.into())),
            query.run_id.map(|id| Subject::Run(id.into())),
            query.session_key.map(|key| Subject::Session(key.to_lowercase())),
        ];
        let lines =
            self.lines_about(subjects.into_iter().flatten(), window(query.times), query.span)?;
        let mut found = BTreeMap::from_iter(lines);
        for &seq in query.links.keys() {
            if let Entry::Vacant(place) = found.entry(seq) {
                place.insert(self.log.line(seq)?.unwrap_or_default());
            }
        }
        Ok(keep_sound(found, query.links))
    }
}

/// Leaves out the lines that were changed. They must not be signed, and must not keep an intact job
/// from being exported.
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
