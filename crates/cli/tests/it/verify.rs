use serde_json::json;

use crate::sandbox::{Sandbox, testdata};

/// A sandbox with these bundles of the conformance suite, each under its file name.
fn with_bundles(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        let bytes = std::fs::read(testdata(&format!("conformance/{name}"))).unwrap();
        sandbox.write(&name[5..], bytes);
    }
    sandbox
}

#[test]
fn one_bundle_is_described_only_if_it_is_intact() {
    let sandbox = with_bundles(&["pass/two-keys.zip", "fail/agent-changed.zip"]);
    let pass = sandbox.run(&["evidence", "verify", "two-keys.zip"]).exits(0);
    let fail = sandbox.run(&["evidence", "check", "agent-changed.zip"]).exits(1);
    insta::assert_snapshot!(pass.stdout + "\n" + &fail.stdout);
}

#[test]
fn many_bundles_are_all_checked_and_printed_in_order() {
    let sandbox = with_bundles(&["pass/honest.zip", "fail/ds-store.zip"]);
    let arguments = ["evidence", "verify", "ds-store.zip", "absent.zip", "honest.zip", "--json"];
    insta::assert_snapshot!(sandbox.run(&arguments[..5]).exits(1).stdout);
    let lines = sandbox.run(&arguments).exits(1).stdout;
    let objects =
        lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(
        objects.map(|object| object["ok"].clone()).collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn json_names_the_failed_check_and_the_first_break() {
    let sandbox = with_bundles(&["fail/event-edited.zip"]);
    let run = sandbox.run(&["evidence", "verify", "event-edited.zip", "--json"]).exits(1).json();
    let expected = json!({"bundle": "event-edited.zip", "ok": false, "chainOk": false,
        "rootOk": true, "filesOk": true, "keyIdOk": true, "signatureOk": true, "recordedOk": true,
        "auditSliceOk": true, "snapshotsOk": true, "trustedOk": null, "events": 5, "firstBreak": 1});
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(run.get(name), Some(value), "{name}");
    }
    assert!(run["problems"][0].as_str().unwrap().starts_with("events.jsonl line 2:"));
    assert_eq!(run["summary"]["jobId"], run["manifest"]["jobId"]);
}

#[test]
fn keys_and_trust_files_together_must_cover_both_signers() {
    let sandbox = with_bundles(&["pass/two-keys.zip"]);
    let verify =
        |more: &[&str]| sandbox.run(&[&["evidence", "verify", "two-keys.zip"], more].concat());
    let manifest = verify(&["--json"]).json()["manifest"].take();
    let id =
        |signed: &serde_json::Value| signed["signer"]["keyId"].as_str().unwrap().to_uppercase();
    let export_key = id(&manifest);
    sandbox.write("keys.txt", format!("\u{feff}# Ours\r\n{}\r\n", id(&manifest["recorded"])));

    verify(&["--trust-key", &export_key]).exits(1);
    verify(&["--trust-file", "keys.txt"]).exits(1);
    let both = verify(&["--trust-key", &export_key, "--trust-file", "keys.txt"]).exits(0);
    assert!(both.stdout.contains("every signer is trusted"));
    verify(&["--trust-key", &export_key[..12]]).exits(2);
    assert!(verify(&["--trust-file", "absent.txt"]).exits(1).stderr.contains("absent.txt"));
}

#[test]
fn a_limit_is_named_as_its_flag_is() {
    let sandbox = with_bundles(&["pass/honest.zip"]);
    for limit in ["manifest-bytes", "line-bytes", "nesting", "entries", "total-bytes", "values"] {
        let run = sandbox.run(&["evidence", "verify", "honest.zip", &format!("--max-{limit}=2")]);
        assert!(run.exits(1).stdout.contains(&format!("({})", limit.replace('-', " "))), "{limit}");
    }
}

#[test]
fn a_long_job_passes_until_one_line_changes_or_it_stands_in_for_another() {
    let sandbox = Sandbox::new();
    let result = |n: u32| {
        let text = format!("row {n}\n").repeat(400);
        json!({"type": "tool.result", "toolCallId": "c", "name": "read", "result": text})
    };
    let start = json!({"type": "job.start", "agent": "a", "jobId": "long"});
    let end = json!({"type": "job.end", "status": "succeeded"});
    let steps = [start].into_iter().chain((0..300).map(result)).chain([end]);
    let script: String = steps.map(|step| format!("{step}\n")).collect();
    sandbox.run_with_input(&["evidence", "record", "--out", "job.zip"], script).exits(0);
    sandbox.run(&["evidence", "verify", "job.zip", "long"]).exits(0);

    std::fs::rename(sandbox.path("home/evidence/long"), sandbox.path("home/evidence/other"))
        .unwrap();
    let run = sandbox.run(&["evidence", "verify", "other", "--json"]).exits(1).json();
    assert_eq!(run["findings"][0]["defect"], "wrong-job-id");

    let log = "home/evidence/other/events.jsonl";
    sandbox.write(log, sandbox.read(log).replacen("row 250", "row 999", 1));
    let run = sandbox.run(&["evidence", "verify", "home/evidence/other", "--json"]).exits(1).json();
    assert_eq!((&run["firstBreak"], &run["events"]), (&json!(251), &json!(302)));
}
