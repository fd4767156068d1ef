//! What has been verified is kept for as long as its files stay the same.
//!
//! Every request compares the files' [`Stamps`] with those of the kept [`Reading`], and any change
//! means a whole new reading. The one exception is a large log that has grown, whose new lines
//! alone are read. Stamps cannot tell an append from an append that comes with an edit further up,
//! so that goes on for [`EXTEND_FOR_MILLIS`] at most, and lines are checked again as they are served.

mod audit;
mod children;
mod job_log;
mod job_page;
mod jobs;
mod line;
mod stamps;

use std::sync::Arc;

use evidence_bundle_format::Timestamp;
use evidence_store::{Store, StoreError};
use tokio::sync::Mutex;

pub(crate) use self::audit::{AuditState, Link};
pub(crate) use self::children::{Children, Parent};
pub(crate) use self::job_log::JobLog;
pub(crate) use self::job_page::JobPage;
pub(crate) use self::jobs::{Job, JobCache};
pub(crate) use self::stamps::Stamps;
use crate::lane::Lane;
use crate::reply::Rejection;

const EXTEND_FOR_MILLIS: i64 = 30_000;
/// Less than this is verified whole in a few milliseconds.
const EXTEND_FROM_BYTES: u64 = 1 << 20;

/// Files that are verified, and watched for changes.
pub(crate) trait Watched: Clone + Send + 'static {
    fn store(&self) -> &Store;
    fn stamps(&self) -> Result<Stamps, StoreError>;
}

/// What one pass over some files found.
pub(crate) trait Reading: Clone + Send + Sync + 'static {
    type Watched: Watched;

    fn read(watched: &Self::Watched) -> Result<Self, StoreError>;

    /// Takes in the log's new lines. Anything unusual gives `None`, and the log is read again whole.
    fn extend(&mut self, _: &Self::Watched) -> Option<()> {
        None
    }

    /// False after a fault, such as too many open files, that may pass while the files stay the same.
    fn lasts(&self) -> bool {
        true
    }

    /// About how much memory it takes.
    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}

struct Kept<T> {
    reading: Arc<T>,
    /// Taken before the reading, so that a change during it shows.
    stamps: Stamps,
    read_whole_at: Timestamp,
    is_extended: bool,
}

impl<T: Reading> Kept<T> {
    fn whole(watched: &T::Watched, stamps: Stamps) -> Result<Self, StoreError> {
        let read_whole_at = watched.store().now();
        Ok(Self { reading: Arc::new(T::read(watched)?), stamps, read_whole_at, is_extended: false })
    }

    fn extended(mut self, watched: &T::Watched, stamps: &Stamps) -> Option<Self> {
        let may = self.is_recent(watched)
            && stamps.bytes() >= EXTEND_FROM_BYTES
            && stamps.only_grew_since(&self.stamps);
        may.then(|| Arc::make_mut(&mut self.reading).extend(watched))??;
        Some(Self { is_extended: true, ..self })
    }

    fn is_recent(&self, watched: &T::Watched) -> bool {
        let age = watched.store().now().millis() - self.read_whole_at.millis();
        (0..EXTEND_FOR_MILLIS).contains(&age)
    }

    /// Whether this reading is still good for a request that found these stamps.
    fn answers(&self, watched: &T::Watched, found: &Stamps) -> bool {
        let is_newer = self.stamps.taken > found.taken;
        let is_same = self.stamps.settled && found.equal(&self.stamps) && self.reading.lasts();
        is_newer || (is_same && (!self.is_extended || self.is_recent(watched)))
    }
}

/// The slot for one reading. Requests that arrive while it is being made wait for it and share it.
pub(crate) struct Cached<T>(Arc<Mutex<Option<Kept<T>>>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Cached<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Reading> Cached<T> {
    /// A reading that is no older than the stamps `found`. `on_new` sees each one that is made,
    /// on the blocking thread and even if the request has been given up.
    pub(crate) async fn get(
        &self,
        lane: &Lane,
        watched: T::Watched,
        found: &Stamps,
        on_new: impl FnOnce(&T) + Send + 'static,
    ) -> Result<Arc<T>, Rejection> {
        let mut place = self.0.clone().lock_owned().await;
        if let Some(kept) = place.as_ref().filter(|kept| kept.answers(&watched, found)) {
            return Ok(kept.reading.clone());
        }
        lane.run(move || {
            let stamps = watched.stamps()?;
            let kept = match place.take().and_then(|kept| kept.extended(&watched, &stamps)) {
                Some(kept) => Kept { stamps, ..kept },
                None => Kept::whole(&watched, stamps)?,
            };
            on_new(&kept.reading);
            Ok(place.insert(kept).reading.clone())
        })
        .await
    }

    /// Drops a reading that the files turned out to contradict.
    pub(crate) async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
