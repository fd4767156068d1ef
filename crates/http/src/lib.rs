//! A store's evidence over HTTP: a search of its jobs, summaries, pages of events, the job page, exports and the state
//! of the audit chain. Every answer about a job carries that job's verdict.
//!
//! An [`Api`] gives an axum router, which a gateway mounts behind its own authorisation. That
//! authorisation puts an [`Access`] among the request's extensions, and without one the answer is
//! 401. With a [`Receiver`] it also records. With the `server` feature,
//! [`Api::standalone`] does the same from stored [`Tokens`].
//!
//! ```
//! use axum::extract::Request;
//! use axum::{Router, middleware};
//! use evidence_http::{Access, Api, Scope};
//! use evidence_store::Store;
//!
//! async fn authorise(mut request: Request) -> Request {
//!     # let signed_in_team = |_: &Request| Some("billing");
//!     if let Some(team) = signed_in_team(&request) {
//!         let access = Access::new(Scope::Attach).limited_to([format!("agent:{team}-*:*")]);
//!         request.extensions_mut().insert(access);
//!     }
//!     request
//! }
//!
//! let evidence = Api::new(Store::at("state")).router();
//! let gateway: Router = Router::new().merge(evidence).layer(middleware::map_request(authorise));
//! ```
//!
//! A host that mounts the router provides the first page, signing in, and limits on headers and
//! connections. If it grants `admin` by a cookie, it must also refuse cross-site requests. It needs
//! no default feature of this crate.
//!
//! # Limits
//!
//! - The standalone server takes 512 connections at once, each for 5 minutes. Headers may take 64
//!   KiB and 10 seconds.
//! - A body may take 16 KiB and 10 seconds. When recording, it may take 60 seconds and 100,000
//!   lines, and all bodies together may inflate to eight times the limit for one.
//! - Each core runs two verifications and two searches at once, and the server two exports. Other
//!   requests wait.
//! - The server keeps 64 MiB of places of verified lines, and 64 MiB of job pages. It verifies a
//!   job again when the size, inode or change time of a file differs. Off Unix it has only the size
//!   and the time of the last write, which can be put back.

mod access;
mod api;
mod cache;
mod lane;
mod pages;
mod receiver;
mod reply;
mod request;
mod routes;
#[cfg(feature = "server")]
mod server;

pub use access::{Access, Scope, UnknownScope};
pub use api::Api;
pub use receiver::{Limits, Receiver};
#[cfg(feature = "server")]
pub use server::{Grant, NewToken, Token, TokenError, Tokens, block_on, serve, stop_signal};

/// The OpenAPI 3.1 description of every route, as JSON.
pub const OPENAPI: &str = include_str!("../openapi.json");
