//! The archive on a real S3 server. `.ci/archive.sh` installs that, and runs these tests.

use std::collections::BTreeSet;
use std::process::Child;

use serde_json::{Value, json};

use crate::archive::{fleet, record, record_large};
use crate::sandbox::{Run, Sandbox};
use crate::seaweed::{Seaweed, wait_until};

const ARCHIVE: &str = "s3://evidence/fleet";
/// The first gateway alone fills more than one page of a listing, which has 1,000 objects.
const GATEWAYS: [(&str, usize); 2] = [("one", 1010), ("two", 400)];

fn spawn(sandbox: &Sandbox, server: &Seaweed, arguments: &[&str]) -> Child {
    let mut command = sandbox.command(&[&["evidence", "--json"], arguments].concat());
    command.env_clear().env("KOLO_HOME", sandbox.path("nowhere")).envs(server.variables());
    command.spawn().unwrap()
}

fn finish(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let run = Run {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    };
    assert!(!format!("{run:?}").contains("made-up"), "{run:?}");
    run
}

/// An object's path on the server.
fn path_of(url: &Value) -> &str {
    url.as_str().unwrap().strip_prefix("s3://").unwrap()
}

#[test]
#[ignore = "needs seaweedfs and curl"]
fn two_gateways_share_a_bucket_through_an_outage() {
    let (sandbox, mut server) = (Sandbox::new(), Seaweed::start());
    server.request("PUT", "evidence", &[]).unwrap();
    let jobs = |(home, count)| (0..count).map(move |number| format!("{home}-{number}"));
    GATEWAYS.into_iter().for_each(|gateway| record(&sandbox, gateway.0, jobs(gateway)));
    let archive = |server: &Seaweed| {
        GATEWAYS
            .map(|(home, _)| spawn(&sandbox, server, &["archive", "--to", ARCHIVE, "--home", home]))
    };
    let verify = |server: &Seaweed| finish(spawn(&sandbox, server, &["verify", ARCHIVE]));

    let runs = archive(&server);
    wait_until(|| {
        let listing = server.request("GET", "evidence", &[]).unwrap();
        ["/one-", "/two-"].iter().all(|job| listing.matches(job).count() > 20)
    });
    server.kill();
    runs.into_iter().for_each(|run| _ = finish(run).exits(1));
    server.restart();
    let midway = fleet(&verify(&server).exits(0));
    assert!(midway["gateways"][0]["pending"][0].is_string());

    let reports = archive(&server).map(|run| finish(run).exits(0).json());
    let whole = verify(&server).exits(0);
    let names =
        whole.stdout.lines().filter_map(|line| line.split_once(".zip")?.0.rsplit('/').next());
    let (mut names, all) =
        (Vec::from_iter(names), BTreeSet::from_iter(GATEWAYS.into_iter().flat_map(jobs)));
    names.sort_unstable();
    assert!(names.into_iter().eq(all.iter().map(String::as_str)));
    for (run, (_, count)) in archive(&server).into_iter().zip(GATEWAYS) {
        let again = finish(run).exits(0).json();
        assert_eq!((&again["present"], &again["checkpoint"]), (&json!(count), &Value::Null));
    }

    let [deleted, altered] = [&reports[0]["archived"][0], &reports[1]["archived"][0]];
    server.request("DELETE", path_of(&deleted["url"]), &[]).unwrap();
    let copy = sandbox.path("copy.zip").display().to_string();
    server.request("GET", path_of(&altered["url"]), &["--output", &copy]).unwrap();
    sandbox.run(&["evidence", "verify", &copy]).exits(0);
    let mut bytes = std::fs::read(&copy).unwrap();
    bytes[100] ^= 1;
    sandbox.write("copy.zip", bytes);
    server.request("PUT", path_of(&altered["url"]), &["--upload-file", &copy]).unwrap();
    let report = fleet(&verify(&server).exits(1));
    let findings = report["findings"].as_array().unwrap().iter();
    let named = BTreeSet::from_iter(findings.map(|it| format!("{} {}", it["fault"], it["jobId"])));
    let expected = [("missing", deleted), ("failed", altered)];
    assert_eq!(named, expected.map(|(fault, job)| format!("{fault:?} {}", job["jobId"])).into());

    // The deleted bundle is put back. The altered one is reported, and not overwritten.
    let [one, two] = archive(&server).map(finish);
    assert_eq!(one.exits(0).json()["archived"][0]["jobId"], deleted["jobId"]);
    assert_eq!(two.exits(1).json()["failed"][0]["jobId"], altered["jobId"]);
}

#[test]
#[ignore = "needs seaweedfs and curl"]
fn a_locked_bucket_takes_small_and_large_bundles() {
    let (sandbox, server) = (Sandbox::new(), Seaweed::start());
    server
        .request("PUT", "evidence", &["--header", "x-amz-bucket-object-lock-enabled: true"])
        .unwrap();
    let lock = "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule>\
        <DefaultRetention><Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention>\
        </Rule></ObjectLockConfiguration>";
    server.request("PUT", "evidence?object-lock=", &["--data", lock]).unwrap();
    record_large(&sandbox, "home");
    let run = |arguments: &[&str]| finish(spawn(&sandbox, &server, arguments)).exits(0);
    let archive = || run(&["archive", "--to", ARCHIVE, "--home", "home"]).json();
    let large = archive()["archived"][0].clone();
    assert!(large["bytes"].as_u64().unwrap() > 5 << 20);
    assert_eq!(archive()["checkpoint"], Value::Null);
    record(&sandbox, "home", ["small".to_owned()]);
    assert_eq!(archive()["present"], 1);

    assert_eq!(run(&["show", large["url"].as_str().unwrap()]).json()["verified"], true);
    assert_eq!(fleet(&run(&["verify", ARCHIVE]))["bundles"], 2);
    let head = server.request("GET", path_of(&large["url"]), &["--head"]).unwrap();
    assert!(head.contains("COMPLIANCE"), "{head}");
}

#[cfg(unix)]
#[test]
#[ignore = "needs seaweedfs and curl"]
fn a_server_is_found_by_name_and_used_without_threads() {
    let (sandbox, server) = (Sandbox::new(), Seaweed::start());
    server.request("PUT", "evidence", &[]).unwrap();
    record_large(&sandbox, "home");
    let by_name = server.variables().map(|(name, it)| (name, it.replace("127.0.0.1", "localhost")));
    for arguments in [&["archive", "--to", ARCHIVE][..], &["verify", ARCHIVE]] {
        let mut command = sandbox.command(&[&["evidence", "--home", "home"], arguments].concat());
        command.env_clear().envs(by_name.clone()).envs([crate::threadless::NO_THREADS]);
        finish(command.spawn().unwrap()).exits(0);
    }
}
