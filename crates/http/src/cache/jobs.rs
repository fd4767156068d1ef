//! The readings of the jobs that were last asked for, in bounded memory.

use std::sync::{Arc, Mutex};

use evidence_bundle_format::{JobId, lock};
use evidence_store::{Store, StoreError, StoredJob};
use evidence_verify::Verifier;
use lru::LruCache;
use walkdir::{DirEntry, WalkDir};

use super::{Cached, Reading, Stamps, Watched};
use crate::lane::Lane;
use crate::reply::Rejection;

/// Room for a million events.
const MAX_BYTES: usize = 64 << 20;
/// The least that a job counts for, which also bounds the number of jobs.
const BYTES_A_JOB: usize = 8 << 10;

/// A stored job, and the verifier to read it with.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) stored: StoredJob,
    pub(crate) verifier: Arc<Verifier>,
}

impl AsRef<Self> for Job {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Watched for Job {
    fn store(&self) -> &Store {
        self.stored.store()
    }

    /// Every file of the run's folders is stamped, since a stray file in one fails the job.
    fn stamps(&self) -> Result<Stamps, StoreError> {
        let log = self.stored.log_path();
        let folders = self.stored.with_linked_jobs().into_iter().map(|job| job.folder());
        let entries = folders.flat_map(WalkDir::new).flatten();
        let others = entries.map(DirEntry::into_path).filter(|at| *at != log);
        Ok(Stamps::take(Some(&log), None, others).of_job(self.stored.state()?))
    }
}

pub(crate) struct JobCache<T>(Arc<Mutex<Places<T>>>);

struct Places<T> {
    /// Each job's reading, with the number of bytes that it counts for.
    jobs: LruCache<JobId, (Cached<T>, usize)>,
    bytes: usize,
}

impl<T> Default for JobCache<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Places { jobs: LruCache::unbounded(), bytes: 0 })))
    }
}

impl<T> Places<T> {
    /// Marks a job as just used, and returns its slot. With `bytes`, it now counts for that many.
    fn touch(&mut self, id: &JobId, bytes: Option<usize>) -> Cached<T> {
        let (place, counted) = self.jobs.get_or_insert_mut_ref(id, Default::default);
        let (place, bytes) = (place.clone(), bytes.unwrap_or(*counted).max(BYTES_A_JOB));
        self.bytes = self.bytes + bytes - std::mem::replace(counted, bytes);
        // The newest stays whatever its size, or paging through it would read it again and again.
        while self.bytes > MAX_BYTES && self.jobs.len() > 1 {
            self.bytes -= self.jobs.pop_lru().map_or(0, |(_, (_, bytes))| bytes);
        }
        place
    }
}

impl<T: Reading<Watched: AsRef<Job>>> JobCache<T> {
    pub(crate) async fn get(
        &self,
        lane: &Lane,
        job: &T::Watched,
        found: &Stamps,
    ) -> Result<Arc<T>, Rejection> {
        let (places, id) = (self.0.clone(), job.as_ref().stored.id().clone());
        let place = lock(&places).touch(&id, None);
        let count = move |new: &T| _ = lock(&places).touch(&id, Some(new.bytes()));
        place.get(lane, job.clone(), found, count).await
    }

    /// Drops the reading of a job that is gone, or that its files turned out to contradict.
    pub(crate) fn forget(&self, id: &JobId) {
        let mut places = lock(&self.0);
        places.bytes -= places.jobs.pop(id).map_or(0, |(_, bytes)| bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::{JobCache, MAX_BYTES};

    #[test]
    fn the_job_that_was_idle_longest_makes_room() {
        let cache = JobCache::<()>::default();
        let mut places = cache.0.lock().unwrap();
        let mut touch = |id: &str, bytes| {
            places.touch(&id.parse().unwrap(), bytes);
            places.jobs.iter().map(|(id, _)| id.as_str()).collect::<String>()
        };
        assert_eq!(touch("a", Some(MAX_BYTES / 3)), "a");
        assert_eq!(touch("b", Some(MAX_BYTES / 3)), "ba");
        assert_eq!(touch("a", None), "ab");
        assert_eq!(touch("c", Some(MAX_BYTES / 2)), "ca");
        assert_eq!(touch("d", Some(MAX_BYTES * 2)), "d");
    }
}
