//! The handlers.

mod audit;
mod export;
mod job;

use std::sync::Arc;

pub(crate) use self::audit::{audit_chain, key};
pub(crate) use self::export::export;
pub(crate) use self::job::{events, page, summary};
use crate::Access;
use crate::api::Shared;
use crate::cache::{Job, Stamps, Subject};
use crate::reply::Rejection;
use crate::request::Named;

type State = axum::extract::State<Arc<Shared>>;

/// How often a log is read before it counts as changing under the reader.
const ATTEMPTS: usize = 2;

impl Shared {
    /// The only way to a job, so that no route can skip the limit to sessions.
    async fn find(&self, access: Access, Named(id): Named) -> Result<(Job, Stamps), Rejection> {
        let stored = self.api.store.job(id.ok_or(Rejection::NoSuchJob)?);
        let job = Job { stored, verifier: self.api.verifier.clone() };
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
