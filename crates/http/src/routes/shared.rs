//! What the handlers share.

use std::sync::Arc;

use evidence_store::Store;
use evidence_verify::Verifier;

use crate::Access;
use crate::cache::{AuditState, Cached, Job, JobCache, JobLog, JobPage, Stamps, Watched};
use crate::lane::Lanes;
use crate::reply::Rejection;
use crate::request::Named;

pub(super) type State = axum::extract::State<Arc<Shared>>;

/// How often a log is read before it counts as changing under the reader.
pub(super) const ATTEMPTS: usize = 2;

pub(super) struct Shared {
    pub(super) store: Store,
    pub(super) verifier: Arc<Verifier>,
    pub(super) lanes: Lanes,
    pub(super) logs: JobCache<JobLog>,
    pub(super) pages: JobCache<JobPage>,
    pub(super) audit: Cached<AuditState>,
}

impl Shared {
    /// The only way to a job, so that no route can skip the limit to sessions.
    pub(super) async fn find(
        &self,
        access: Access,
        Named(id): Named,
    ) -> Result<(Job, Stamps), Rejection> {
        let stored = self.store.job(id.ok_or(Rejection::NoSuchJob)?);
        let job = Job { stored, verifier: self.verifier.clone() };
        let find = move || {
            if !access.sees_job(&job.stored) {
                return Err(Rejection::NoSuchJob);
            }
            let stamps = job.stamps()?;
            Ok((job, stamps))
        };
        self.lanes.quick.run(find).await
    }
}
