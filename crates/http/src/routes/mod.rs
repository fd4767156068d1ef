//! The table of routes.

mod audit;
mod export;
mod job;
mod shared;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use evidence_store::Store;
use evidence_verify::Verifier;

use self::shared::Shared;
use crate::reply::{self, Rejection};
use crate::request::Caller;

pub(crate) fn router<S>(store: Store, verifier: Arc<Verifier>, publishes_key: bool) -> Router<S> {
    let mut router = Router::new()
        .route("/api/jobs/{id}/evidence", get(job::summary))
        .route("/api/jobs/{id}/evidence/events", get(job::events))
        .route("/api/jobs/{id}/evidence/export", post(export::export))
        .route("/evidence/{id}", get(job::page))
        .route("/api/audit/chain", get(audit::audit_chain));
    if publishes_key {
        router = router.route("/api/continuity/manifest", get(audit::key));
    }
    let (lanes, logs, pages, audit) = Default::default();
    router
        .method_not_allowed_fallback(|_: Caller| async { Rejection::WrongMethod })
        .route_layer(middleware::map_response(reply::guarded))
        .with_state(Arc::new(Shared { store, verifier, lanes, logs, pages, audit }))
}
