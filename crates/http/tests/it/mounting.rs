//! The router inside a gateway.

use axum::extract::Request;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use evidence_http::{Access, Scope};
use evidence_recorder::{PrivateKey, Signer};
use serde_json::json;

use crate::openapi::reading_operations;
use crate::site::{Site, job_routes};

#[test]
fn the_host_decides_who_may_do_what() {
    async fn authorise(mut request: Request) -> Request {
        let access = match request.headers()["authorization"].as_bytes() {
            b"reader" => Access::new(Scope::Attach),
            b"no-sessions" => Access::new(Scope::Admin).limited_to([""; 0]),
            _ => return request,
        };
        request.extensions_mut().insert(access);
        request
    }
    let site = Site::serving(|api| api.router().layer(middleware::map_request(authorise)));
    site.record("job", "agent:atlas:main");
    for (method, path, operation) in reading_operations("job").filter(|it| it.2["tags"].is_null()) {
        let (method, path) = (&*method, &*path);
        let is_admins = operation["security"][0]["bearer"][0] == "admin";
        // The tokens of the stand-alone server mean nothing here.
        site.call(&site.admin, method, path).is(401);
        site.call(&site.admin, "DELETE", path).is(401);
        site.call("reader", "DELETE", path).is(405);
        site.call("reader", method, path).is(if is_admins { 403 } else { 200 });
    }
    for (method, path) in job_routes("job") {
        site.call("no-sessions", method, &path).is(404);
    }
}

#[test]
fn the_host_keeps_its_own_routes_and_may_nest_ours() {
    let site = Site::serving(|api| {
        Router::new()
            .route("/api/continuity/manifest", get("the host's"))
            .route("/api/jobs", get("the host's"))
            .fallback("the host's fallback")
            .merge(api.clone().without_key_route().without_list_route().router())
            .nest("/tenants/{tenant}", api.router())
            .layer(Extension(Access::new(Scope::Attach)))
    });
    site.record("job", "agent:atlas:main");
    let get = |path| site.send_unchecked("GET", path, &[], b"");
    assert_eq!(get("/api/continuity/manifest").text, "the host's");
    assert_eq!(get("/api/continuity/manifest").header("cache-control"), "");
    assert_eq!(get("/api/jobs").text, "the host's");
    assert!(!get("/evidence/job").text.contains(r#"href="/"#));
    assert_eq!(get("/elsewhere").text, "the host's fallback");
    assert_eq!(get("/evidence/job").verdict(), "PASS");
    assert_eq!(get("/tenants/a/evidence/job").verdict(), "PASS");
}

#[test]
fn the_hosts_key_signs_and_is_published() {
    let key = PrivateKey::from_seed(&[7; 32]);
    let id = json!(key.public_key().id());
    let site = Site::serving(|api| api.signer(key).standalone());
    site.record("job", "agent:atlas:main");
    for (method, path) in
        [("GET", "/api/continuity/manifest"), ("POST", "/api/jobs/job/evidence/export")]
    {
        assert_eq!(site.call(&site.admin, method, path).json()["manifest"]["signer"]["keyId"], id);
    }
}
