//! The API on its own: stored tokens in place of a gateway's authorisation, and a listener.

mod gate;
mod home;
mod job_list;
mod listen;
mod runtime;
mod sign_in;
mod tokens;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Extension, Router, middleware};

use self::gate::Gate;
pub use self::listen::{serve, stop_signal};
pub use self::runtime::block_on;
pub use self::tokens::{Grant, NewToken, Token, TokenError, Tokens};
use crate::reply::{self, Rejection};
use crate::request::Caller;
use crate::{Api, OPENAPI, pages};

impl Api {
    /// The whole site: the routes behind the store's [`Tokens`], a way for a browser to sign in,
    /// the OpenAPI description, and an answer for every other path. Hand it to [`serve`].
    pub fn standalone(self) -> Router {
        let gate = Arc::new(Gate::new(Tokens::of(self.store.clone())));
        let wrong_method = || async { Rejection::WrongMethod };
        Router::new()
            .route("/api/openapi.json", get(|_: Caller| async { reply::json(OPENAPI) }))
            .merge(self.router_with(Router::new().route("/", get(home::home))))
            .method_not_allowed_fallback(wrong_method)
            .fallback(|| async { Rejection::NoSuchRoute })
            .layer(middleware::from_fn_with_state(gate.clone(), sign_in::admit))
            // Only what follows can be reached without a credential.
            .route("/sign-in", post(sign_in::sign_in).get(sign_in::go_home))
            .route("/sign-out", post(sign_in::sign_out).get(sign_in::go_home))
            .method_not_allowed_fallback(wrong_method)
            .layer(middleware::from_fn(pages::for_errors))
            .layer(Extension(pages::Standalone))
            .layer(middleware::map_response(reply::guarded))
            .with_state(gate)
    }
}
