//! What the handlers share.

use std::sync::Arc;

use evidence_store::Store;
use evidence_verify::Verifier;

use crate::Access;
use crate::cache::{
    AuditState, Cached, Children, Job, JobCache, JobLog, JobPage, Reading, Stamps, Watched,
};
use crate::lane::Lanes;
use crate::reply::{Rejection, Reply};
use crate::request::Named;

pub(crate) type State = axum::extract::State<Arc<Shared>>;

/// How often a log is read before it counts as changing under the reader.
pub(super) const ATTEMPTS: usize = 2;

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(super) verifier: Arc<Verifier>,
    pub(crate) lanes: Lanes,
    pub(super) logs: JobCache<JobLog>,
    pub(super) pages: JobCache<JobPage>,
    pub(super) children: JobCache<Children>,
    pub(super) audit: Cached<AuditState>,
}

impl Shared {
    /// The only way to a job, so that no route can skip the limit to sessions.
    pub(super) async fn find(
        self: &Arc<Self>,
        access: Access,
        Named(id): Named,
    ) -> Result<(Job, Stamps), Rejection> {
        let stored = self.store.job(id.ok_or(Rejection::NoSuchJob)?);
        let (job, shared) = (Job { stored, verifier: self.verifier.clone() }, self.clone());
        let find = move || {
            if access.sees_job(&job.stored) {
                let stamps = job.stamps()?;
                return Ok((job, stamps));
            }
            if !job.stored.exists() {
                shared.logs.forget(job.stored.id());
                shared.pages.forget(job.stored.id());
            }
            Err(Rejection::NoSuchJob)
        };
        self.lanes.quick.run(find).await
    }

    /// Answers from a job's reading and its files. If they disagree, the job is read again.
    pub(super) async fn answer<T: Reading<Watched = Job>>(
        &self,
        cache: &JobCache<T>,
        (job, stamps): &(Job, Stamps),
        answer: impl FnOnce(&Job, &T) -> Reply + Clone + Send + 'static,
    ) -> Reply {
        for _ in 0..ATTEMPTS {
            let reading = cache.get(&self.lanes.reading, job, stamps).await?;
            let (answer, asked) = (answer.clone(), job.clone());
            match self.lanes.quick.run(move || answer(&asked, &reading)).await {
                Err(Rejection::Changing) => cache.forget(job.stored.id()),
                reply => return reply,
            }
        }
        Err(Rejection::Changing)
    }
}
