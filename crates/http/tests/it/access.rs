use std::fs;

use evidence_http::Scope;

use crate::openapi::{operations, reading_operations};
use crate::site::{Site, edit, job_routes};

#[test]
fn every_route_needs_a_valid_token() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let revoked = site.bearer(Scope::Admin, &[]);
    site.call(&revoked, "GET", "/api/audit/chain").is(200);
    site.tokens().revoke(&revoked["Bearer ".len()..]).unwrap();
    let (id, _) = site.admin.rsplit_once('_').unwrap();
    let (wrong_secret, wrong_scheme) = (format!("{id}_00"), site.admin.replace("Bearer", "Basic"));

    let guarded = operations("job").into_iter().filter(|it| !it.1.starts_with("/sign-"));
    let others = [("GET", "/nowhere"), ("DELETE", "/api/audit/chain"), ("DELETE", "/")];
    let others = others.map(|(method, path)| (method.into(), path.into()));
    for (method, path) in guarded.map(|it| (it.0, it.1)).chain(others) {
        let bare = site.send(&method, &path, &[], b"").is(401);
        assert_eq!(bare.header("www-authenticate"), "Bearer");
        for wrong in [&revoked, &wrong_secret, &wrong_scheme, "Bearer", "Bearer evtok_../../x_y"] {
            assert_eq!(site.call(wrong, &method, &path), bare);
        }
        let in_url = format!("{path}?token={}", &site.admin["Bearer ".len()..]);
        site.send(&method, &in_url, &[], b"").is(401);
    }
    site.call(&site.admin.replace("Bearer", "bEARER "), "GET", "/api/audit/chain").is(200);
}

#[test]
fn attach_can_do_everything_but_export() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let attach = site.bearer(Scope::Attach, &[]);
    for (method, path, _) in reading_operations("job").filter(|it| !it.1.starts_with("/sign-")) {
        let (method, path) = (&*method, &*path);
        let exports = path.ends_with("/export") || path.ends_with("/bundle");
        site.call(&attach, method, path).is(if exports { 403 } else { 200 });
        site.call(&site.admin, method, path).is(200);
    }
}

#[test]
fn faults_are_told_in_the_order_401_403_400_404() {
    let site = Site::new();
    let attach = site.bearer(Scope::Attach, &[]);
    let export = |authorization: &str, body: &str| {
        let headers = [("authorization", authorization)];
        site.send("POST", "/api/jobs/unknown/evidence/export", &headers, body.as_bytes()).status
    };
    let statuses =
        [export("", "?"), export(&attach, "?"), export(&site.admin, "?"), export(&site.admin, "")];
    assert_eq!(statuses, [401, 403, 400, 404]);
}

#[test]
fn a_hidden_job_is_an_unknown_job_whatever_its_state() {
    let site = Site::new();
    let ids = ["sound", "edited", "no-start", "no-log", "bad-manifest", "claimed", "relabelled"];
    ids.iter().for_each(|id| site.record(id, "agent:other:main"));
    let _running = site.start("running", "agent:other:main");
    let manifest = |id| site.log(id).with_file_name("manifest.json");
    edit(&site.log("edited"), "result 2", "result X");
    fs::write(site.log("no-start"), "?\n").unwrap();
    fs::remove_file(site.log("no-log")).unwrap();
    fs::write(manifest("bad-manifest"), "{").unwrap();
    edit(&manifest("claimed"), "agent:other:main", "agent:atlas:main");
    edit(&site.log("relabelled"), "agent:other:main", "agent:atlas:main");
    site.record("mine", "agent:atlas:main");

    let limited = site.bearer(Scope::Admin, &["atlas"]);
    for id in ids.into_iter().chain(["running"]) {
        for ((method, path), (_, unknown)) in job_routes(id).into_iter().zip(job_routes("unknown"))
        {
            // First by a credential that may, so that the job is in the server's cache.
            assert_ne!(site.call(&site.admin, method, &path).status, 404, "{path}");
            let expected = site.call(&site.admin, method, &unknown).is(404);
            assert_eq!(site.call(&limited, method, &path), expected, "{path}");
        }
    }
    for (method, path) in job_routes("mine") {
        site.call(&limited, method, &path).is(200);
    }
    edit(&site.log("mine"), "result 2", "result X");
    assert_eq!(site.call(&limited, "GET", "/api/jobs/mine/evidence").verdict(), "FAIL");
}

#[test]
fn patterns_are_globs_over_the_key_or_the_agent() {
    let site = Site::new();
    // The `agent` of all of them is `atlas`.
    let keys = ["agent:Atlas:main", "agent:atlas-2:main", "agent:other:atlas", "cron:Ärger/[1]"];
    let _jobs: Vec<_> = (0..).zip(keys).map(|(n, key)| site.start(&format!("j{n}"), key)).collect();
    let cases: [(&[&str], &str); 9] = [
        (&["ATLAS"], "03"),
        (&["atlas*"], "013"),
        (&["atlas-?"], "1"),
        (&["atl", "main", "agent:atlas", "agent:a.las:main"], ""),
        (&["agent:*:MAIN"], "01"),
        (&["other", "agent:atlas:*"], "02"),
        (&["cron:ärger/[1]"], "3"),
        (&["*:*"], "0123"),
        (&["*"], "0123"),
    ];
    for (patterns, expected) in cases {
        let bearer = site.bearer(Scope::Attach, patterns);
        let sees = |n: &char| site.call(&bearer, "GET", &format!("/evidence/j{n}")).status == 200;
        assert_eq!(('0'..='3').filter(sees).collect::<String>(), expected, "{patterns:?}");
    }
}

#[test]
fn only_a_whole_id_names_a_job() {
    let site = Site::new();
    site.record("job-1234", "agent:atlas:main");
    for id in ["job-12", "..%2Fevidence%2Fjob-1234", "%FF", "job-1234%00", &"j".repeat(500)] {
        for (method, path) in job_routes(id) {
            assert_eq!(site.call(&site.admin, method, &path).is(404).json()["ok"], false);
        }
    }
    site.get("/api/jobs/").is(404);
}

#[test]
fn a_damaged_token_file_opens_nothing_and_can_be_revoked() {
    let site = Site::new();
    let id = site.tokens().list().unwrap().remove(0).id;
    let other = site.bearer(Scope::Attach, &[]);
    edit(&site.store.state_path("tokens").join(&id), "\"sessions\"", "\"session\"");
    site.get("/api/audit/chain").is(401);
    site.call(&other, "GET", "/api/audit/chain").is(200);
    assert!(site.tokens().list().unwrap_err().to_string().contains(&id));
    site.tokens().revoke(&id).unwrap();
    assert_eq!(site.tokens().list().unwrap().len(), 1);
}
