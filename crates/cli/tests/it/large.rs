//! What is written by default is verified by default. `.ci/verify.sh` runs the ignored tests.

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
