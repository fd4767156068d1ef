//! A run that went on in linked jobs, through the commands.

use serde_json::json;

use crate::sandbox::Sandbox;

/// Records the run `long`, whose last steps deploy and change a file.
fn long_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", "{evidence: {maxEvents: 4}}");
    let turn = json!({"type": "model.turn", "usage": {"input": 10, "output": 1}});
    let mut steps = vec![json!({"type": "job.start", "agent": "atlas", "jobId": "long"})];
    steps.extend(vec![turn; 6]);
    steps.extend([
        json!({"type": "tool.call", "toolCallId": "1", "name": "deploy", "args": {"to": "production"}}),
        json!({"type": "file.change", "path": "a.txt", "before": "one\n", "after": "two\n"}),
        json!({"type": "job.end", "status": "succeeded"}),
    ]);
    let script: String = steps.iter().map(|step| format!("{step}\n")).collect();
    let recorded =
        sandbox.run_with_input(&["evidence", "record", "--json"], script).exits(0).json();
    assert_eq!(recorded["linked"].as_array().unwrap().len(), 2);
    sandbox
}

#[test]
fn the_job_and_its_bundle_hold_the_whole_run() {
    let sandbox = long_run();
    sandbox.run(&["evidence", "export", "long", "--out", "long.zip"]).exits(0);
    sandbox.write("after.txt", "two\n");
    for target in ["long", "long.zip"] {
        let verdict = sandbox.run(&["evidence", "verify", target, "--json"]).exits(0).json();
        assert_eq!((&verdict["completeness"], &verdict["notes"]), (&json!("complete"), &json!([])));
        let summary = &verdict["summary"];
        assert_eq!(
            (&summary["usage"]["input"], &summary["tools"]),
            (&json!(60), &json!({"deploy": 1}))
        );
        let found = sandbox.run(&["evidence", "confirm", target, "after.txt"]).exits(0).stdout;
        assert!(found.contains("of linked job") && found.contains("after an edit"), "{found}");
    }
    let listed = sandbox.run(&["evidence", "list", "--tool", "deploy", "--json"]).exits(0).json();
    assert!(listed["jobs"].as_array().unwrap().iter().any(|job| job["jobId"] == "long"));
    sandbox.run(&["evidence", "verify", "--all"]).exits(0);
}

#[test]
fn an_export_is_not_replaced_by_one_that_lacks_what_the_store_has_lost() {
    for loses_a_job in [true, false] {
        let sandbox = long_run();
        let export = |out| sandbox.run(&["evidence", "export", "long", "--json", "--out", out]);
        let linked = export("long.zip").exits(0).json()["linked"][1].as_str().unwrap().to_owned();
        let lost =
            if loses_a_job { format!("evidence/{linked}") } else { "evidence-objects".into() };
        let before = std::fs::read(sandbox.path("long.zip")).unwrap();
        std::fs::remove_dir_all(sandbox.path("home").join(lost)).unwrap();
        assert!(export("long.zip").exits(1).stderr.contains("no longer has"));
        assert_eq!(std::fs::read(sandbox.path("long.zip")).unwrap(), before);
        export("rest.zip").exits(0);
        export("rest.zip").exits(0);
    }
}

#[cfg(feature = "archive")]
#[test]
fn a_run_that_is_let_go_despite_a_secret_is_archived_whole() {
    let sandbox = long_run();
    sandbox.write("home/kolo.json", "{evidence: {redactPatterns: ['production']}}");
    let url = format!("file://{}", sandbox.path("archive").display());
    sandbox.run(&["evidence", "archive", "--to", &url]).exits(1);
    sandbox.run(&["evidence", "archive", "--to", &url, "--despite-secret", "long"]).exits(0);
}
