//! The jobs that a job started.

use std::time::{Duration, Instant};

use evidence_bundle_format::JobId;
use evidence_store::{Store, StoreError};

use super::{Job, Reading, Stamps, Watched};

/// A reading must expire, since it misses a child whose folder has no log yet.
const KEPT_FOR: Duration = Duration::from_secs(2);

/// A job, watched for others that come and go.
#[derive(Clone)]
pub(crate) struct Parent(pub(crate) Job);

impl AsRef<Job> for Parent {
    fn as_ref(&self) -> &Job {
        &self.0
    }
}

impl Watched for Parent {
    fn store(&self) -> &Store {
        self.0.store()
    }

    fn stamps(&self) -> Result<Stamps, StoreError> {
        Ok(Stamps::take(None, None, [self.store().jobs_folder()]))
    }
}

#[derive(Clone)]
pub(crate) struct Children {
    /// The children in any session. `None` if the index failed, which must not keep a job from
    /// being shown.
    pub(crate) ids: Option<Vec<JobId>>,
    read_at: Instant,
}

impl Reading for Children {
    type Watched = Parent;

    fn read(Parent(job): &Parent) -> Result<Self, StoreError> {
        Ok(Self {
            ids: evidence_index::children(&job.stored, |_, _| ()).ok(),
            read_at: Instant::now(),
        })
    }

    fn lasts(&self) -> bool {
        self.read_at.elapsed() < KEPT_FOR
    }

    fn bytes(&self) -> usize {
        self.ids.iter().flatten().map(|id| size_of::<JobId>() + id.as_str().len()).sum()
    }
}
