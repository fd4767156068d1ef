use std::fs;

use evidence_recorder::{Document, JobEnd, JobStart, Recorder, Settings, ToolCall, ToolResult};
use evidence_verify::{KeyId, Trust, Verifier};
use serde_json::{Value, json};

use crate::site::{Site, add_results, edit, job_routes};

fn lines(site: &Site, id: &str) -> Vec<Value> {
    fs::read_to_string(site.log(id)).unwrap().lines().flat_map(str::parse).collect()
}

/// The events of every page, and the number of pages.
fn page_through(site: &Site, id: &str, limit: usize) -> (Vec<Value>, usize) {
    let (mut events, mut pages, mut from) = (Vec::new(), 0, json!(1));
    while !from.is_null() {
        let path = format!("/api/jobs/{id}/evidence/events?from={from}&limit={limit}");
        let page = site.get(&path).is(200).json();
        assert_eq!(page["count"], page["events"].as_array().unwrap().len());
        events.extend(page["events"].as_array().unwrap().clone());
        (pages, from) = (pages + 1, page["next"].clone());
    }
    (events, pages)
}

#[test]
fn a_job_has_no_manifest_until_it_ends() {
    let site = Site::new();
    let job = site.start("job", "agent:atlas:main");
    let facts = || {
        let it = site.get("/api/jobs/job/evidence").is(200).json();
        let summary = &it["summary"];
        json!([
            it["job"],
            it["verified"],
            it["integrity"],
            summary["status"],
            summary["signed"],
            it["manifest"]["jobId"]
        ])
    };
    assert_eq!(facts(), json!(["job", false, "unsigned", "running", false, null]));
    job.finish(JobEnd::new("succeeded")).unwrap();
    assert_eq!(facts(), json!(["job", true, "intact", "succeeded", true, "job"]));
}

#[test]
fn pages_hold_every_event_once() {
    let site = Site::new();
    let job = site.start("job", "agent:atlas:main");
    add_results(&job, 118, "");
    job.finish(JobEnd::new("succeeded")).unwrap();
    for (limit, pages) in [(7, 18), (60, 2), (119, 2), (500, 1)] {
        assert_eq!(page_through(&site, "job", limit), (lines(&site, "job"), pages));
    }
    let paging = |query: &str| {
        let page = site.get(&format!("/api/jobs/job/evidence/events{query}")).is(200).json();
        json!([page["from"], page["count"], page["total"], page["next"]])
    };
    assert_eq!(paging(""), json!([1, 100, 120, 101]));
    assert_eq!(paging("?from=&limit="), json!([1, 100, 120, 101]));
    assert_eq!(paging("?from=120&limit=1"), json!([120, 1, 120, null]));
    assert_eq!(paging("?from=121"), json!([121, 0, 120, null]));
    assert_eq!(paging(&format!("?from={}", u64::MAX)), json!([u64::MAX, 0, 120, null]));
}

#[test]
fn a_page_of_huge_events_ends_early() {
    let site = Site::new();
    let mut settings = Settings::default();
    (settings.max_event_bytes, settings.max_bytes_per_job) = (1 << 20, 64 << 20);
    let recorder = Recorder::builder(site.store.clone()).settings(settings).open().unwrap();
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    let text = " ".repeat(1_000_000);
    (0..17).for_each(|_| _ = job.tool_result(ToolResult::new("c", "read", text.as_str())).unwrap());
    let page = site.get(&format!("/api/jobs/{}/evidence/events", job.id())).is(200).json();
    assert_eq!(json!([page["count"], page["total"], page["next"]]), json!([17, 18, 18]));
}

#[test]
fn a_bad_parameter_is_named() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let limits = ["limit=0", "limit=501", "limit=-1", "limit=1.5", "limit=1&limit=2"];
    let starts = ["from=0", "from=x", "from=1e3", "from=%FF", "from=99999999999999999999"];
    for query in limits.into_iter().chain(starts) {
        let answer = site.get(&format!("/api/jobs/job/evidence/events?{query}")).is(400);
        assert!(answer.json()["error"].as_str().unwrap().contains(&query[..4]), "{answer:?}");
    }
}

#[test]
fn a_lone_surrogate_is_served_as_recorded() {
    let site = Site::new();
    let job = site.start("job", "agent:atlas:main");
    let args = Document::parse(r#"{"path":"cut \ud83d"}"#).unwrap();
    job.tool_call(ToolCall::new("call", "write", args.root())).unwrap();
    job.tool_result(evidence_recorder::ToolResult::new("call", "write", "ok")).unwrap();
    job.finish(JobEnd::new("succeeded")).unwrap();
    for (method, path) in job_routes("job") {
        let answer = site.send_unchecked(method, &path, &[("authorization", &site.admin)], b"");
        assert_eq!((answer.status, answer.verdict()), (200, "PASS"));
        if path.starts_with("/api") && !path.ends_with("/bundle") {
            assert!(answer.text.contains(r#""cut \ud83d""#), "{answer:?}");
            Document::parse(answer.text).unwrap();
        }
    }
}

#[test]
fn a_damaged_log_is_shown_with_its_fault() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let text = fs::read_to_string(site.log("job")).unwrap();
    let old: Vec<_> = text.lines().collect();
    let damaged = [old[0], "", "not json", old[3], old[3], old[1], old[6], ""].join(" \r\n");
    fs::write(site.log("job"), damaged).unwrap();
    assert_eq!(page_through(&site, "job", 2), (lines(&site, "job"), 3));
    let page = site.get("/api/jobs/job/evidence/events").json();
    assert!(page["verdict"].as_str().unwrap().starts_with("FAIL: "));
    assert!(page["problems"].to_string().contains("line 2"), "{page}");
}

#[test]
fn the_page_is_under_its_policy_and_says_its_verdict() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let page = site.get("/evidence/job").is(200);
    assert!(page.text.contains("<title>PASS"));
    let policy = page.header("content-security-policy").strip_suffix("; frame-ancestors 'none'");
    assert!(page.text.contains(&format!(r#"content="{}""#, policy.unwrap())));
    let sources = policy.unwrap().split([' ', ';']).filter(|it| it.starts_with('\''));
    let sources: Vec<_> = sources.map(|it| it.split('-').next().unwrap()).collect();
    assert_eq!(sources, ["'none'", "'none'", "'self'", "'sha256", "'sha256"]);
    edit(&site.log("job"), "result 2", "result X");
    assert!(site.get("/evidence/job").is(200).text.contains("<title>FAIL"));
}

#[test]
fn trusted_keys_are_part_of_the_verdict() {
    let trust = Some(Trust::from_iter(["0".repeat(64).parse::<KeyId>().unwrap()]));
    let site =
        Site::serving(|api| api.verifier(Verifier { trust, ..Verifier::default() }).standalone());
    site.record("job", "agent:atlas:main");
    for (method, path) in job_routes("job") {
        assert_eq!(site.call(&site.admin, method, &path).verdict(), "FAIL");
    }
    assert_eq!(site.get("/api/jobs/job/evidence").json()["origin"], "untrusted");
}
