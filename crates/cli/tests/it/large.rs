//! What is written by default can be verified and read by default, however large it is.
//! `.ci/verify.sh` runs the ignored tests.

use serde_json::{Map, Value, json};

use crate::auditing::run;
use crate::sandbox::Sandbox;

/// Records and exports a job, and gives its verdict.
fn verdict(
    sandbox: &Sandbox,
    steps: impl IntoIterator<Item = Value>,
    outputs: Map<String, Value>,
) -> Value {
    let start = json!({ "type": "job.start", "agent": "atlas", "workspaceDir": sandbox.path("") });
    let end = json!({ "type": "job.end", "status": "succeeded", "outputs": outputs });
    let script: String =
        [start].into_iter().chain(steps).chain([end]).map(|it| format!("{it}\n")).collect();
    sandbox.run_with_input(&["evidence", "record", "--out", "job.zip"], script).exits(0);
    run(sandbox, "evidence verify job.zip --json").exits(0).json()
}

#[test]
fn every_step_of_a_long_log_is_read_back_with_or_without_a_temporary_folder() {
    let sandbox = Sandbox::new();
    let result = |n: u32| json!({ "type": "tool.result", "toolCallId": "1", "name": "read", "result": format!("{n:8000}") });
    let id = verdict(&sandbox, (0..700).map(result), Map::new())["manifest"]["jobId"].clone();
    let path = format!("home/evidence/{}/events.jsonl", id.as_str().unwrap());
    let log = sandbox.read(&path);
    assert!(log.len() > 5 << 20);
    for folder in ["", "missing"] {
        let mut replay = sandbox.command(&["evidence", "replay", "job.zip", "--events"]);
        let printed = replay.env("TMPDIR", sandbox.path(folder)).output().unwrap();
        assert!(printed.status.success() && printed.stdout == log.as_bytes());
    }
    let state = run(&sandbox, "evidence replay job.zip --step 600 --json").exits(0).json();
    assert_eq!(state["event"], log.lines().nth(599).unwrap().parse::<Value>().unwrap());

    sandbox.write(&path, log.replace(" 650\"", " 651\""));
    let changed = sandbox.run(&["evidence", "replay", id.as_str().unwrap(), "--events"]).exits(1);
    assert_eq!(changed.stdout, "");
}

#[test]
fn a_long_structured_result_has_the_digest_and_length_of_its_compact_json() {
    let sandbox = Sandbox::new();
    let rows = Value::from_iter((0..9000).map(|n| json!({ "id": n, "tags": [[], "😀"] })));
    let step = json!({ "type": "tool.result", "toolCallId": "1", "name": "query", "result": rows });
    verdict(&sandbox, [step], Map::new());
    let state = run(&sandbox, "evidence replay job.zip --step 2 --json").exits(0).json();
    let (data, text) = (&state["event"]["data"], rows.to_string());
    assert_eq!(data["resultDigest"], evidence_verify::Digest::of(&text).to_string());
    assert_eq!(data["resultChars"], text.encode_utf16().count());
}

#[test]
#[ignore = "slow"]
fn any_number_of_outputs_verifies_and_those_left_out_are_admitted() {
    for (count, is_complete) in [(75_000, true), (300_000, false)] {
        let name = |n| format!("build/generated/a-folder-with-a-long-name/of-many-files/{n}.txt");
        let outputs = (0..count).map(|n| (name(n), name(n).into())).collect();
        let verdict = verdict(&Sandbox::new(), [], outputs);
        let line = verdict["verdict"].as_str().unwrap();
        assert_eq!(line.contains("from start to end"), is_complete, "{line}");
    }
}

#[test]
#[ignore = "slow"]
fn more_than_a_gibibyte_of_snapshots_that_compress_like_a_bomb_verifies() {
    let sandbox = Sandbox::new();
    let snapshot = |n: u32| {
        sandbox.write(&n.to_string(), format!("{n:8}") + &" ".repeat((2 << 20) - 8));
        json!({ "type": "snapshot", "tool": "edit", "paths": [n.to_string()] })
    };
    verdict(&sandbox, (0..600).map(snapshot), Map::new());
    run(&sandbox, "evidence verify job.zip --max-total-bytes 1200000000").exits(1);
}

#[test]
#[ignore = "slow"]
fn a_log_that_is_full_of_the_smallest_snapshots_verifies() {
    let snapshot = |files| json!({ "type": "snapshot", "tool": "edit", "paths": vec!["a"; files] });
    verdict(&Sandbox::new(), [snapshot(500_000)], Map::new());

    let sandbox = Sandbox::new();
    let names = Vec::from_iter((0..70_000).map(|n| n.to_string()));
    names.iter().for_each(|name| sandbox.write(name, name));
    verdict(&sandbox, [json!({ "type": "snapshot", "tool": "edit", "paths": names })], Map::new());
}

#[test]
#[ignore = "slow"]
fn a_run_with_more_snapshots_than_a_bundle_may_have_entries_verifies() {
    let change = |n: u32| json!({ "type": "file.change", "path": "a", "before": format!("{n}"), "after": format!("{n}.") });
    let verdict = verdict(&Sandbox::new(), (0..126_000).map(change), Map::new());
    assert_eq!(verdict["completeness"], "complete");
}
