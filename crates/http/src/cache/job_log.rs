//! A job's verdict and summary, and where each of its events lies.

use std::io::Read;

use evidence_bundle_format::{EventKind, Manifest};
use evidence_hash_chain::Digest;
use evidence_replay::{Summary, summarise};
use evidence_store::StoreError;
use evidence_verify::{Integrity, Source, Verdict};

use super::line::{Line, line_finder, open_at};
use super::{Job, Reading};
use crate::reply::Verification;

/// A page ends early rather than hold more. 500 events within the default caps take half of it.
const PAGE_BYTES: u64 = 16 << 20;
/// About what a summary keeps of a file, besides the copies of its name.
const FILE_BYTES: usize = 1 << 10;

#[derive(Clone)]
pub(crate) struct JobLog {
    pub(crate) verification: Verification,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) summary: Summary,
    lines: Vec<Line>,
    /// Kept for a running job, whose check goes on from it.
    so_far: Option<Verdict>,
}

fn can_resume(verdict: &Verdict) -> bool {
    verdict.integrity() == Integrity::Unsigned && verdict.facts().continued_in.is_none()
}

impl Reading for JobLog {
    type Watched = Job;

    fn read(job: &Job) -> Result<Self, StoreError> {
        let (folder, mut lines, mut line_of) =
            (job.stored.folder(), Vec::new(), line_finder(job, 0));
        let mut is_past_cap = false;
        let (mut verdict, summary) =
            summarise(&job.verifier, Source::StoredJob(&folder), |event| {
                // A linked job's events are served under its own id.
                if !is_past_cap || event.job_id == job.stored.id().as_str() {
                    lines.push(line_of(event));
                }
                is_past_cap |= event.kind == EventKind::Truncated;
            });
        let state = job.stored.state()?;
        state.alarm().iter().for_each(|alarm| verdict.raise_alarm(alarm));
        let summary = if state.is_abandoned() { summary.map(Summary::abandoned) } else { summary };
        Ok(Self {
            verification: Verification::of(&verdict),
            manifest: verdict.manifest().cloned(),
            summary: summary
                .unwrap_or_else(|| Summary::default().signed(verdict.manifest().is_some())),
            lines,
            so_far: Some(verdict).filter(|verdict| can_resume(verdict) && !state.is_abandoned()),
        })
    }

    fn extend(&mut self, job: &Job) -> Option<()> {
        let (earlier, start) = (self.so_far.as_ref()?, self.lines.last()?.place.end);
        let mut line_of = line_finder(job, start);
        let verdict = job.verifier.resume_log(earlier, open_at(job, start)?, |event| {
            self.lines.push(line_of(event));
            self.summary.observe(event);
        });
        self.so_far = verdict.filter(can_resume);
        self.verification = Verification::of(self.so_far.as_ref()?);
        Some(())
    }

    fn lasts(&self) -> bool {
        self.verification.was_readable
    }

    fn bytes(&self) -> usize {
        let paths = self.summary.files_changed.iter().map(|path| FILE_BYTES + 4 * path.len());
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
        open_at(job, first.place.start)?.read_exact(&mut bytes).ok()?;
        out.reserve(bytes.len() + 2);
        for Line { place, digest } in self.0 {
            let text = bytes.get(within(place.start)?..within(place.end)?)?.trim_ascii();
            (Digest::of(text) == *digest).then(|| out.extend_from_slice(text))?;
            out.push(b',');
        }
        out.pop().map(drop)
    }
}
