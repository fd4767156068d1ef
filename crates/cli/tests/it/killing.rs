//! Real processes, side by side and killed at arbitrary points.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::thread;
use std::time::Duration;

use crate::recording::JOB;
use crate::sandbox::Sandbox;

fn jobs(sandbox: &Sandbox) -> Vec<serde_json::Value> {
    sandbox.run(&["evidence", "list", "--json"]).exits(0).json()["jobs"].as_array().unwrap().clone()
}

#[test]
fn processes_that_start_together_share_one_key_and_one_audit_chain() {
    let sandbox = Sandbox::new();
    sandbox.write("job.jsonl", JOB.replace(r#","jobId":"job-one""#, "").repeat(3));
    let children: Vec<_> = (0..12)
        .map(|_| sandbox.command(&["evidence", "record", "job.jsonl"]).spawn().unwrap())
        .collect();
    for output in children.into_iter().map(|child| child.wait_with_output().unwrap()) {
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    let key_of = |job: &serde_json::Value| {
        let manifest = sandbox
            .read(&format!("home/evidence/{}/manifest.json", job["jobId"].as_str().unwrap()));
        serde_json::from_str::<serde_json::Value>(&manifest).unwrap()["signer"].to_string()
    };
    assert_eq!(jobs(&sandbox).iter().map(key_of).collect::<BTreeSet<_>>().len(), 1);
    assert_eq!(sandbox.run(&["audit", "verify", "--json"]).exits(0).json()["entries"], 12 * 3 * 3);
}

#[test]
fn a_running_job_is_left_alone_and_a_killed_one_keeps_its_events() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["evidence", "record", "--ack"]).spawn().unwrap();
    let unfinished = JOB.rsplit_once("{\"type\":\"job.end").unwrap().0;
    child.stdin.as_mut().unwrap().write_all(unfinished.as_bytes()).unwrap();
    let mut acknowledged = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(acknowledged.nth(2).unwrap().unwrap(), r#"{"done":3,"ok":true}"#);
    assert_eq!(jobs(&sandbox)[0]["status"], "running");
    assert!(sandbox.run(&["evidence", "seal"]).exits(0).stdout.contains("still running"));

    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(jobs(&sandbox)[0]["status"], "interrupted");
    assert_eq!(
        sandbox.run(&["evidence", "seal", "--json"]).exits(0).json()["sealed"][0],
        "job-one"
    );
    assert_eq!(
        sandbox.run(&["evidence", "verify", "job-one", "--json"]).exits(0).json()["events"],
        5
    );
}

#[test]
fn processes_killed_at_any_point_leave_a_store_that_verifies() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.jsonl", JOB.replace(r#","jobId":"job-one""#, "").repeat(500));
    let kill_repeatedly = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut reported = String::new();
        for _ in 0..12 {
            let mut child =
                sandbox.command(&["evidence", "record", "jobs.jsonl", "--json"]).spawn().unwrap();
            thread::sleep(Duration::from_micros(rng.u64(..150_000)));
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(output.stderr.is_empty(), "{output:?}");
            reported += str::from_utf8(&output.stdout).unwrap();
        }
        reported
    };
    let reported = thread::scope(|scope| {
        [1, 2, 3]
            .map(|seed| scope.spawn(move || kill_repeatedly(seed)))
            .map(|killer| killer.join().unwrap())
    });
    sandbox.run_with_input(&["evidence", "record"], JOB).exits(0);

    let sealed = sandbox.run(&["evidence", "seal", "--json"]).exits(0).json();
    assert_eq!(sealed["skipped"], serde_json::json!([]));
    sandbox.run(&["audit", "verify"]).exits(0);
    let verified = sandbox.run(&["evidence", "verify", "--all", "--json"]).exits(0).stdout;
    for job in reported
        .concat()
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
    {
        assert!(
            verified.contains(job["root"].as_str().unwrap()),
            "{job} was reported and then lost"
        );
    }
}
