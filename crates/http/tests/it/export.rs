use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use evidence_verify::{Source, Verifier};
use serde_json::Value;

use crate::site::{Answer, Site, edit};

fn export(site: &Site, body: impl AsRef<[u8]>) -> Answer {
    let headers = [("authorization", site.admin.as_str())];
    site.send("POST", "/api/jobs/job/evidence/export", &headers, body.as_ref())
}

fn exports(site: &Site) -> usize {
    fs::read_dir(site.store.home().join("evidence-exports")).map_or(0, Iterator::count)
}

#[test]
fn an_export_verifies_and_is_audited_under_the_token() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let token = site.tokens().list().unwrap().remove(0);
    let cases = [
        ("", "job-2027-03-04T05-06-07-890Z.zip"),
        ("{}", "job-2027-03-04T05-06-07-891Z.zip"),
        ("\u{feff}{\"format\": \"dir\"}\r\n", "job-2027-03-04T05-06-07-890Z"),
    ];
    for (body, name) in cases {
        let answer = export(&site, body).is(200).json();
        let path = Path::new(answer["path"].as_str().unwrap());
        assert_eq!(path, site.store.home().join("evidence-exports").join(name));
        assert_eq!(answer["format"], if path.is_dir() { "dir" } else { "zip" });
        assert!(Verifier::default().verify(Source::Path(path)).passed());
        let entry: Value = serde_json::from_slice(&site.store.audit().tail(1).unwrap()[0]).unwrap();
        assert_eq!(entry["action"], "evidence.export");
        assert_eq!(entry["identity"], format!("token:{}", token.id));
    }
}

#[test]
fn exports_in_one_millisecond_get_a_name_each() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let paths: BTreeSet<_> = std::thread::scope(|scope| {
        let path = || export(&site, "").is(200).json()["path"].to_string();
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(path)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!((paths.len(), exports(&site)), (8, 8));
}

#[test]
fn a_bad_body_writes_nothing() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let formats = [r#"{"format":"tar"}"#, r#"{"format":1}"#, r#"{"format":{"zip":null}}"#];
    for body in formats.into_iter().chain(["{", "[]", "format=zip", &"[".repeat(9000)]) {
        export(&site, body).is(400);
    }
    export(&site, [0xff]).is(400);
    assert_eq!(exports(&site), 0);
}

#[test]
fn neither_a_running_job_nor_a_failing_one_is_exported() {
    let site = Site::new();
    let job = site.start("job", "agent:atlas:main");
    assert_eq!(export(&site, "").is(409).verdict(), "UNSIGNED");
    job.finish(evidence_recorder::JobEnd::new("succeeded")).unwrap();
    edit(&site.log("job"), "succeeded", "cancelled");
    assert_eq!(export(&site, "").is(422).json()["integrity"], "broken");
    assert_eq!(exports(&site), 0);
}

#[test]
fn a_damaged_key_is_the_servers_fault() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    fs::write(site.store.key_path(), "{").unwrap();
    export(&site, "").is(500);
    site.get("/api/continuity/manifest").is(500);
    assert_eq!(exports(&site), 0);
}

#[test]
fn a_download_verifies_is_audited_and_leaves_no_copy() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let answer = site.get("/api/jobs/job/evidence/bundle").is(200);
    assert_eq!(answer.header("content-disposition"), r#"attachment; filename="job.zip""#);
    assert!(Verifier::default().verify(Source::Zip(&answer.zip)).passed());
    let entry = String::from_utf8(site.store.audit().tail(1).unwrap().remove(0)).unwrap();
    assert!(entry.contains("evidence.export") && entry.contains("token:"), "{entry}");
    assert!(!site.store.home().join("evidence-exports").exists());
}
