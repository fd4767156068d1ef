//! The routers, and what their handlers share.

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use evidence_signing::Signer;
use evidence_store::Store;
use evidence_verify::Verifier;

use crate::cache::{AuditState, Cached, JobCache, JobLog, JobPage};
use crate::lane::Lanes;
use crate::reply::{self, Rejection};
use crate::request::Caller;
use crate::routes;

/// The HTTP API of one store. Making one touches nothing on disk.
#[derive(Clone)]
pub struct Api {
    pub(crate) store: Store,
    pub(crate) verifier: Arc<Verifier>,
    publishes_key: bool,
}

pub(crate) struct Shared {
    pub(crate) api: Api,
    pub(crate) lanes: Lanes,
    pub(crate) logs: JobCache<JobLog>,
    pub(crate) pages: JobCache<JobPage>,
    pub(crate) audit: Cached<AuditState>,
}

impl Api {
    /// The API with the default verifier, signing with the store's key.
    pub fn new(store: Store) -> Self {
        Self { store, verifier: Arc::default(), publishes_key: true }
    }

    /// Judges jobs by this verifier's trusted keys and limits.
    #[must_use]
    pub fn verifier(self, verifier: Verifier) -> Self {
        Self { verifier: Arc::new(verifier), ..self }
    }

    /// Signs exports with a key held elsewhere, and publishes that key.
    #[must_use]
    pub fn signer(self, signer: impl Signer + 'static) -> Self {
        Self { store: self.store.with_signer(signer), ..self }
    }

    /// Leaves out `GET /api/continuity/manifest`, for a host that has that route already.
    #[must_use]
    pub fn without_key_route(self) -> Self {
        Self { publishes_key: false, ..self }
    }

    /// The routes, to merge into a host's router. They answer 401 unless the request has an
    /// [`Access`](crate::Access) among its extensions. Paths that they do not know are left to the host.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let mut router = Router::new()
            .route("/api/jobs/{id}/evidence", get(routes::summary))
            .route("/api/jobs/{id}/evidence/events", get(routes::events))
            .route("/api/jobs/{id}/evidence/export", post(routes::export))
            .route("/evidence/{id}", get(routes::page))
            .route("/api/audit/chain", get(routes::audit_chain));
        if self.publishes_key {
            router = router.route("/api/continuity/manifest", get(routes::key));
        }
        let shared = Shared {
            api: self,
            lanes: Lanes::default(),
            logs: JobCache::default(),
            pages: JobCache::default(),
            audit: Cached::default(),
        };
        router
            .method_not_allowed_fallback(|_: Caller| async { Rejection::WrongMethod })
            .route_layer(middleware::map_response(reply::guarded))
            .with_state(Arc::new(shared))
    }
}
