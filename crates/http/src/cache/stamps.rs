//! Telling, without reading them, whether files have changed.

use std::path::Path;
use std::time::{Instant, UNIX_EPOCH};

use evidence_store::JobState;
use evidence_store::platform::ChangeStamp;

/// The stamps of a log and the files around it, at one moment. A missing file has none.
#[derive(Debug)]
pub(crate) struct Stamps {
    pub(super) taken: Instant,
    /// Whether equal stamps, taken later, prove that nothing has changed.
    pub(super) settled: bool,
    log: Option<ChangeStamp>,
    /// The file that is rewritten with each append.
    head: Option<ChangeStamp>,
    others: Vec<Option<ChangeStamp>>,
    /// This is compared too, since a recorder can die without changing any file.
    state: Option<JobState>,
}

impl Stamps {
    pub(super) fn take(
        log: Option<&Path>,
        head: Option<&Path>,
        others: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Self {
        let (taken, now) = (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default());
        let (log, head) = (log.and_then(ChangeStamp::of), head.and_then(ChangeStamp::of));
        let others: Vec<_> =
            others.into_iter().map(|path| ChangeStamp::of(path.as_ref())).collect();
        let is_settled = |file: &ChangeStamp| now.abs_diff(file.changed) > file.resolution();
        let settled = others.iter().chain([&log, &head]).flatten().all(is_settled);
        Self { taken, settled, log, head, others, state: None }
    }

    pub(super) fn of_job(self, state: JobState) -> Self {
        Self { state: Some(state), ..self }
    }

    pub(super) fn equal(&self, earlier: &Self) -> bool {
        (self.log, self.head) == (earlier.log, earlier.head) && self.is_otherwise_like(earlier)
    }

    fn is_otherwise_like(&self, earlier: &Self) -> bool {
        (&self.others, &self.state) == (&earlier.others, &earlier.state)
    }

    /// Whether nothing but an append is seen to have happened.
    pub(super) fn only_grew_since(&self, earlier: &Self) -> bool {
        let grew = |(now, then): (ChangeStamp, ChangeStamp)| {
            now == then || (now.file == then.file && now.bytes > then.bytes)
        };
        self.is_otherwise_like(earlier) && self.log.zip(earlier.log).is_some_and(grew)
    }

    /// The size of all the files.
    pub(super) fn bytes(&self) -> u64 {
        self.others.iter().chain([&self.log]).flatten().map(|file| file.bytes).sum()
    }
}
