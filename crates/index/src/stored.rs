//! Reading a job of a store.

use std::collections::BTreeSet;

use evidence_bundle_format::{JobId, layout};
use evidence_store::platform::ChangeStamp;
use evidence_store::{JobState, Store, StoredJob};
use evidence_verify::{Integrity, Source, Verifier};

use crate::entry::{DAMAGED, INTERRUPTED, RUNNING};
use crate::{Entry, EntryReader, ListedJob};

/// A text that is different whenever the job's entry would be.
pub(crate) fn stamp(job: &StoredJob) -> String {
    let folder = job.folder();
    let stamp_of = |name| ChangeStamp::of(&folder.join(name)).map(|stamp| stamp.to_string());
    let manifest = stamp_of(layout::MANIFEST).unwrap_or_else(|| {
        // Past a cap, it is the last linked job's log that grows.
        let last = job.with_linked_jobs().pop().and_then(|it| ChangeStamp::of(&it.log_path()));
        format!("{} {}", unfinished_status(job), last.map(|it| it.to_string()).unwrap_or_default())
    });
    format!("{}, {manifest}", stamp_of(layout::EVENTS).unwrap_or_default())
}

fn unfinished_status(job: &StoredJob) -> &'static str {
    match job.state() {
        Ok(JobState::Dead) => INTERRUPTED,
        Ok(JobState::Unstarted | JobState::LostManifest) | Err(_) => DAMAGED,
        Ok(_) => RUNNING,
    }
}

/// `None` if the folder is not a job's.
pub(crate) fn read(job: &StoredJob) -> Option<Entry> {
    job.exists().then(|| Entry::of_stored(job))
}

impl Entry {
    /// Reads and verifies a job of a store.
    pub fn of_stored(job: &StoredJob) -> Self {
        let (mut reader, folder) = (EntryReader::default(), job.folder());
        let verdict =
            Verifier::default().verify_with(Source::StoredJob(&folder), |it| reader.observe(it));
        let is_unfinished = verdict.integrity() == Integrity::Unsigned;
        let unfinished = if is_unfinished { unfinished_status(job) } else { RUNNING };
        let mut entry = reader.conclude(job.id().clone(), &verdict, unfinished);
        entry.listed.bytes = job.bytes();
        if is_unfinished {
            entry.listed.problem = job.state().ok().and_then(|it| it.alarm()).map(Into::into);
        }
        entry
    }
}

/// A hold on one job of a run keeps them all.
pub(crate) fn is_held(store: &Store, listed: &ListedJob, holds: &BTreeSet<JobId>) -> bool {
    let is_in_run = listed.first_job_id.is_some() || !listed.continued_in.is_empty();
    let run = || {
        let job = store.job(listed.job_id.clone());
        job.first_job().ok().flatten().unwrap_or(job).with_linked_jobs()
    };
    holds.contains(&listed.job_id)
        || (is_in_run && !holds.is_empty() && run().iter().any(|job| holds.contains(job.id())))
}
