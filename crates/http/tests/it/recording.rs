//! Steps and traces that are sent to the server.

use std::io::Write;
use std::time::Duration;

use evidence_http::{Limits, Scope};
use serde_json::{Value, json};

use crate::site::{Answer, Site};

fn send(site: &Site, token: &str, steps: &[Value]) -> Answer {
    let body: String = steps.iter().map(|step| format!("{step}\r\n")).collect();
    site.send("POST", "/api/steps", &[("authorization", token)], body.as_bytes())
}

fn start(id: &str) -> Value {
    json!({"type": "job.start", "agent": "atlas", "jobId": id, "stepId": "start"})
}

fn turn(id: &str) -> Value {
    json!({"type": "model.turn", "jobId": id, "stepId": "turn"})
}

fn end(id: &str) -> Value {
    json!({"type": "job.end", "status": "succeeded", "jobId": id, "stepId": "end"})
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn jobs_go_on_across_requests_and_belong_to_their_token() {
    let site = Site::new();
    let [own, other] = [(); 2].map(|()| site.bearer(Scope::Record, &[]));
    let mut answers = vec![send(&site, &own, &[start("a"), start("b"), turn("a")]).is(200)];
    answers.push(send(&site, &other, &[turn("a"), end("b"), turn("unknown")]).is(422));
    answers.push(send(&site, &own, &[turn("a"), end("a"), end("a")]).is(200));
    answers.push(send(&site, &other, &[end("a")]).is(422));
    insta::assert_snapshot!(
        answers.iter().map(|answer| &*answer.text).collect::<Vec<_>>().join("\n")
    );

    let job = site.get("/api/jobs/a/evidence").json();
    assert_eq!(
        (&job["completeness"], &job["summary"]["modelTurns"]),
        (&json!("complete"), &json!(1))
    );
    let first = &site.get("/api/jobs/a/evidence/events").json()["events"][0]["data"];
    assert!(own.contains(first["sender"].as_str().unwrap().strip_prefix("token:").unwrap()));
}

#[test]
fn a_token_records_only_its_sessions_and_cannot_sign_in() {
    let site = Site::new();
    let token = site.bearer(Scope::Record, &["billing"]);
    assert!(send(&site, &token, &[start("a")]).is(422).text.contains("may not start"));
    let form = format!("token={}", token.trim_start_matches("Bearer "));
    assert_eq!(site.send("POST", "/sign-in", &[], form.as_bytes()).header("set-cookie"), "");
}

#[test]
fn the_server_reads_no_file_for_a_sender() {
    let site = Site::new();
    let (token, key) = (site.bearer(Scope::Record, &[]), site.store.key_path());
    let snapshot = json!({"type": "snapshot", "tool": "edit", "paths": [key]});
    let end = json!({"type": "job.end", "status": "succeeded", "outputs": {"key": key}});
    let start = json!({"type": "job.start", "agent": "atlas", "jobId": "a"});
    assert_eq!(
        send(&site, &token, &[start, snapshot, end]).is(422).text.matches("reads no files").count(),
        2
    );
    assert!(!std::fs::read_to_string(site.log("a")).unwrap().contains("signing"));
    assert_eq!(site.get("/api/jobs/a/evidence").json()["completeness"], "steps-lost");
}

#[test]
fn a_job_that_falls_silent_is_closed() {
    let site = Site::recording(Limits { idle: Duration::ZERO, ..Limits::default() });
    send(&site, &site.bearer(Scope::Record, &[]), &[start("a")]).is(200);
    while site.get("/api/jobs/a/evidence").json()["manifest"].is_null() {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(site.get("/api/jobs/a/evidence").json()["completeness"], "interrupted");
}

#[test]
fn what_is_beyond_a_limit_is_refused() {
    let site = Site::recording(Limits {
        body_bytes: 1000,
        inflated_bytes: 2000,
        open_jobs: 1,
        ..Limits::default()
    });
    let token = site.bearer(Scope::Record, &[]);
    let post = |path, headers: &[(&str, &str)], body: &[u8]| {
        site.send("POST", path, &[&[("authorization", &*token)], headers].concat(), body)
    };
    let (gzip, json) = (("content-encoding", "gzip"), ("content-type", "application/json"));
    post("/api/steps", &[], &[b' '; 1001]).is(413);
    post("/api/steps", &[gzip], &gzipped(&[b' '; 2000])).is(200);
    post("/v1/traces", &[gzip, json], &gzipped(&[b' '; 2001])).is(413);
    assert_eq!(post("/v1/traces", &[gzip, json], &gzipped(b"{}")).is(200).text, "{}");
    post("/v1/traces", &[gzip, json], b"{}").is(400);
    post("/v1/traces", &[("content-encoding", "br"), json], b"{}").is(415);
    assert_eq!(send(&site, &token, &[start("a"), start("b")]).is(429).header("retry-after"), "1");

    let site = Site::recording(Limits { requests_a_second: 1, ..Limits::default() });
    let [busy, quiet] = [(); 2].map(|()| site.bearer(Scope::Record, &[]));
    assert!((0..100).any(|_| send(&site, &busy, &[]).status == 429));
    send(&site, &quiet, &[]).is(200);
}
