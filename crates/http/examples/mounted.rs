//! A gateway that mounts the evidence routes behind its own authorisation, and keeps its own
//! `/api/continuity/manifest`.
//!
//! ```text
//! GATEWAY_KEY=some-secret cargo run -p evidence-http --example mounted
//! curl -H 'X-Gateway-Key: some-secret' http://127.0.0.1:8791/api/audit/chain
//! ```

use std::error::Error;

use axum::extract::{Request, State};
use axum::routing::get;
use axum::{Router, middleware};
use evidence_http::{Access, Api, Scope};
use evidence_store::Store;
use evidence_verify::Digest;

/// A request that leaves here without an `Access` gets 401 from the evidence routes.
async fn authorise(State(key): State<Digest>, mut request: Request) -> Request {
    // Comparing digests takes a time that says nothing about the key.
    if request.headers().get("x-gateway-key").map(Digest::of) == Some(key) {
        let access = Access::new(Scope::Admin).limited_to(["billing-*"]).named("billing-team");
        request.extensions_mut().insert(access);
    }
    request
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let key = Digest::of(std::env::var("GATEWAY_KEY").map_err(|_| "set GATEWAY_KEY")?);
    let evidence = Api::new(Store::from_env()?).without_key_route().router();
    let gateway = Router::new()
        .route("/api/continuity/manifest", get("the gateway's own document\n"))
        .merge(evidence)
        .layer(middleware::map_request_with_state(key, authorise));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:8791").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, gateway).await?)
}
