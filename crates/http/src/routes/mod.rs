//! The table of routes.

mod audit;
mod export;
mod job;
mod job_page;
mod jobs;
mod shared;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};

#[cfg(feature = "server")]
pub(crate) use self::jobs::search;
use self::shared::Shared;
#[cfg(feature = "server")]
pub(crate) use self::shared::State;
use crate::reply::{self, Rejection};
use crate::request::Caller;
use crate::{Api, pages};

/// Routes that read the store.
pub(crate) type Routes = Router<Arc<Shared>>;

pub(crate) fn router<S>(api: &Api, more: Routes) -> Router<S> {
    let mut router = more
        .route("/api/jobs/{id}/evidence", get(job::summary))
        .route("/api/jobs/{id}/evidence/events", get(job::events))
        .route("/api/jobs/{id}/evidence/export", post(export::export))
        .route("/api/jobs/{id}/evidence/bundle", get(export::bundle))
        .route("/evidence/{id}", get(job_page::page))
        .route("/api/audit/chain", get(audit::audit_chain));
    if api.lists_jobs {
        router = router.route("/api/jobs", get(jobs::list));
    }
    if api.publishes_key {
        router = router.route("/api/continuity/manifest", get(audit::key));
    }
    let (store, verifier) = (api.store.clone(), api.verifier.clone());
    let (lanes, logs, pages, children, audit) = Default::default();
    router
        .method_not_allowed_fallback(|_: Caller| async { Rejection::WrongMethod })
        .route_layer(middleware::from_fn(pages::for_errors))
        .route_layer(middleware::map_response(reply::guarded))
        .with_state(Arc::new(Shared { store, verifier, lanes, logs, pages, children, audit }))
}
