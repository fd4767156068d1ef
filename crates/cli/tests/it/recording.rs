use crate::sandbox::{Sandbox, testdata};

pub(crate) const JOB: &str = r#"{"type":"job.start","agent":"atlas","jobId":"job-one"}
{"type":"tool.call","toolCallId":"1","name":"read","args":{"path":"/srv/billing/config.yaml"}}
{"type":"permission","tool":"read","decision":"deny"}
{"type":"job.end","status":"succeeded"}
"#;

#[test]
fn the_example_job_records_exports_and_verifies() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .run(&["evidence", "record", &testdata("example-job.jsonl"), "--out", "job.zip"])
        .exits(0);
    insta::with_settings!({filters => vec![(r"[0-9a-f-]{36}", "JOB"), (r"\d+ files, [\d.]+ kB", "…")]}, {
        insta::assert_snapshot!(run.stdout);
    });
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_recorded() {
    let script = JOB.replacen('\n', "\n{oops\n", 1) + &JOB.replace("job-one", "job-two");
    let run = Sandbox::new().run_with_input(&["evidence", "record", "--json"], script).exits(1);
    assert!(run.stderr.contains("standard input, line 2: not JSON"), "{run:?}");
    let jobs: Vec<serde_json::Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&jobs[0]["jobId"], &jobs[1]["jobId"]], ["job-one", "job-two"]);
    assert_eq!(jobs[0]["events"], 5);
}

#[test]
fn a_closed_pipe_does_not_stop_a_recording() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.jsonl", JOB.to_owned() + &JOB.replace("job-one", "job-two"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(
        sandbox
            .command(&["evidence", "record", "jobs.jsonl"])
            .stdout(writer)
            .status()
            .unwrap()
            .success()
    );
    sandbox.run(&["evidence", "verify", "job-one", "job-two"]).exits(0);
}

#[test]
fn export_takes_a_prefix_and_has_a_default_place() {
    let sandbox = Sandbox::new();
    sandbox.run_with_input(&["evidence", "record"], JOB).exits(0);
    let exported = sandbox.run(&["evidence", "export", "job-o", "--json"]).exits(0).json();
    assert_eq!([&exported["path"], &exported["format"]], ["evidence-out/job-one", "dir"]);
    assert_eq!(exported["summary"]["permissions"]["denied"], 1);
    assert!(
        sandbox.read("evidence-out/job-one/audit-slice.jsonl").contains("agent.permission_denied")
    );
    assert_eq!(
        sandbox.run(&["evidence", "export", "other", "--json"]).exits(1).json()["ok"],
        false
    );
}
