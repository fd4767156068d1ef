use std::sync::Arc;

use axum::Router;
use evidence_signing::Signer;
use evidence_store::Store;
use evidence_verify::Verifier;

use crate::{Receiver, routes};

/// The HTTP API of one store. Making one touches nothing on disk.
#[derive(Clone)]
pub struct Api {
    pub(crate) store: Store,
    pub(crate) verifier: Arc<Verifier>,
    pub(crate) publishes_key: bool,
    pub(crate) lists_jobs: bool,
    receiver: Option<Receiver>,
}

impl Api {
    /// The API with the default verifier, signing with the store's key.
    pub fn new(store: Store) -> Self {
        Self {
            store,
            verifier: Arc::default(),
            publishes_key: true,
            lists_jobs: true,
            receiver: None,
        }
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

    /// Adds `POST /api/steps` and `POST /v1/traces`, for callers with the record scope.
    #[must_use]
    pub fn recording(self, receiver: Receiver) -> Self {
        Self { receiver: Some(receiver), ..self }
    }

    /// Leaves out `GET /api/continuity/manifest`, for a host that has that route already.
    #[must_use]
    pub fn without_key_route(self) -> Self {
        Self { publishes_key: false, ..self }
    }

    /// Leaves out `GET /api/jobs`, likewise.
    #[must_use]
    pub fn without_list_route(self) -> Self {
        Self { lists_jobs: false, ..self }
    }

    /// The routes, to merge into a host's router. They answer 401 unless the request has an
    /// [`Access`](crate::Access) among its extensions. Paths that they do not know are left to the host.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        self.router_with(Router::new())
    }

    /// The same, with `more` routes that read the store.
    pub(crate) fn router_with<S: Clone + Send + Sync + 'static>(
        self,
        more: routes::Routes,
    ) -> Router<S> {
        let reading = routes::router(&self, more);
        self.receiver.map(Receiver::router).into_iter().fold(reading, Router::merge)
    }
}
