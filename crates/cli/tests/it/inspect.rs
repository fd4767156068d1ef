//! `show`, `replay`, `view` and `tui`.

use std::io::{ErrorKind, Write};
use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, testdata};

const SCRIPT: &str = r#"
{"type":"job.start","jobId":"demo","agent":"atlas","model":"large","prompt":"Raise the port."}
{"type":"model.turn","text":"Editing.","usage":{"input":1200,"output":30}}
{"type":"tool.call","toolCallId":"1","name":"edit","args":{"path":"app.toml","new":"port = 2\ntls = true"}}
{"type":"approval","tool":"edit","decision":"deny","toolCallId":"1","approver":"on-call"}
{"type":"tool.result","toolCallId":"1","name":"edit","isError":true,"error":"not approved"}
{"type":"job.end","status":"failed"}
"#;
const LOG: &str = "home/evidence/demo/events.jsonl";

fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run_with_input(&["evidence", "record", "--out", "demo.zip"], SCRIPT).exits(0);
    sandbox
}

/// Each command that shows a job, run on `target`.
fn surfaces(sandbox: &Sandbox, target: &str, options: &[&str]) -> [Run; 3] {
    [&["show"][..], &["replay", "--all"], &["view", "--out", "page.html"]]
        .map(|command| sandbox.run(&[&["evidence"], command, &[target], options].concat()))
}

fn steps(run: &Run) -> Vec<u64> {
    let step = |line| serde_json::from_str::<Value>(line).unwrap()["step"].as_u64().unwrap();
    run.stdout.lines().map(step).collect()
}

#[test]
fn show_and_the_stepper_read_well() {
    let sandbox = recorded();
    let show = sandbox.run(&["evidence", "show", "dem"]).exits(0);
    let input = "\u{feff}j 3\r\n\r\nwhat\nq\nn\n";
    let stepper = sandbox.run_with_input(&["evidence", "replay", "demo"], input).exits(0);
    assert!(stepper.stderr.contains("`what` is no command"));
    let filters = [("[0-9a-f]{64}", "KEY"), (r"\d{4}-\S+Z", "TIME"), (r"[\d.]+ m?s\n", "SPAN\n")];
    insta::with_settings!({filters => filters}, {
        insta::assert_snapshot!("show", show.stdout);
        insta::assert_snapshot!("stepper", stepper.stdout);
    });
}

#[test]
fn a_bundle_and_its_stored_job_have_one_summary() {
    let sandbox = recorded();
    let [zip, stored] = ["demo.zip", "demo"]
        .map(|target| sandbox.run(&["evidence", "info", target, "--json"]).exits(0).json());
    assert_eq!(zip["summary"], stored["summary"]);
    assert_eq!(zip["summary"]["filesChanged"], serde_json::json!([]));
    assert_eq!(zip["manifest"]["jobId"], "demo");
    assert_eq!(zip["verified"], true);
}

#[test]
fn replay_prints_one_state_a_line() {
    let sandbox = recorded();
    let replay = |options: &[&str], input| {
        sandbox.run_with_input(
            &[&["evidence", "replay", "demo.zip", "--json"], options].concat(),
            input,
        )
    };
    let state = replay(&["--step", "3"], "").exits(0).json();
    assert_eq!(state["openTools"][0]["name"], "edit");
    assert_eq!(
        steps(&replay(&[], "").exits(0)),
        Vec::from_iter(0..=state["total"].as_u64().unwrap())
    );
    assert_eq!(steps(&replay(&[], "n\n\nj 5\np\nj 99\nq\nn").exits(0)), [1, 2, 5, 4, 4]);
    assert!(replay(&["--step", "99"], "").exits(2).stderr.contains("there is no step 99"));
}

#[test]
fn every_surface_says_so_when_verifying_fails() {
    let sandbox = recorded();
    sandbox.write(LOG, sandbox.read(LOG).replace("Editing.", "Reading."));
    let stranger = "0".repeat(64);
    for (target, options) in [("demo.zip", &["--trust-key", &stranger][..]), ("demo", &[])] {
        for run in surfaces(&sandbox, target, options) {
            assert!(run.exits(1).stdout.contains("FAIL: "));
        }
        assert!(sandbox.read("page.html").contains("It failed verification"));
    }
    assert!(!sandbox.read("page.html").contains("Signed by key"));
    for run in surfaces(&sandbox, "demo", &["--json"]) {
        assert!(run.exits(1).stdout.lines().all(|line| line.contains(r#""verified":false"#)));
    }
}

#[test]
fn an_unfinished_job_is_shown_as_unsigned() {
    let sandbox = recorded();
    for trace_of_its_end in ["home/audit", "home/evidence-state"] {
        std::fs::remove_dir_all(sandbox.path(trace_of_its_end)).unwrap();
    }
    std::fs::remove_file(sandbox.path("home/evidence/demo/manifest.json")).unwrap();
    let start: String = sandbox.read(LOG).split_inclusive('\n').take(3).collect();
    sandbox.write(LOG, start + r#"{"seq":4,"#);
    for run in surfaces(&sandbox, "demo", &[]) {
        assert!(run.exits(0).stdout.contains("UNSIGNED: "));
    }
    let streamed = sandbox.run(&["evidence", "replay", "demo", "--events"]).exits(0);
    assert!(streamed.stdout.lines().count() == 3 && streamed.stderr.contains("UNSIGNED: "));
    let shown = sandbox.run(&["evidence", "show", "demo", "--json"]).json();
    assert_eq!(shown["summary"]["status"], "interrupted");
    assert_eq!((&shown["summary"]["signed"], &shown["manifest"]), (&false.into(), &Value::Null));
}

#[test]
fn streamed_events_come_with_a_warning_if_the_log_is_incomplete() {
    let sandbox = recorded();
    let warning = |target: &str| {
        let run = sandbox.run(&["evidence", "replay", target, "--events"]).exits(0);
        assert!(run.stdout.starts_with('{'));
        run.stderr
    };
    assert_eq!(warning("demo"), "");
    for name in ["truncated", "interrupted", "linked-log-left-out"] {
        let bundle = testdata(&format!("conformance/pass/{name}.zip"));
        assert!(warning(&bundle).starts_with("warning: PASS"), "{name}");
    }
}

#[test]
fn recorded_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", "{evidence: {includePrompts: true, includeReasoning: true}}");
    sandbox
        .run(&["evidence", "record", &testdata("hostile-job.jsonl"), "--out", "bundle"])
        .exits(0);
    let [show, replay, _] = surfaces(&sandbox, "bundle", &[]).map(|run| run.exits(0).stdout);
    let page = sandbox.read("page.html");
    assert!(!page.contains("<img") && !page.contains("</script"));
    let report = sandbox.read("bundle/REPORT.md");
    for text in [&show, &replay, &report, &page] {
        assert!(
            text.contains(r"exec\n\u{1b}[32mPASS") && text.contains(r"\u{202e}gnp.exe"),
            "{text}"
        );
        assert!(
            !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}', '\u{2066}']),
            "{text}"
        );
    }
    for text in [show, replay, report] {
        assert!(!text.contains("\n# PASS") && !text.contains("\nPASS"), "{text}");
    }
}

#[test]
fn view_harms_no_evidence() {
    let sandbox = recorded();
    let view = |out| sandbox.run(&["evidence", "view", "demo.zip", "--out", out]);
    assert!(view("demo.zip").exits(1).stderr.contains("is not a web page"));
    assert!(view("home/evidence/demo/page.html").exits(1).stderr.contains("inside a bundle"));
    view("new/page.html").exits(0);
    view("new/page.html").exits(0);
    sandbox.run(&["evidence", "verify", "demo.zip", "demo"]).exits(0);
}

#[test]
fn the_stepper_stops_once_nobody_reads_its_output() {
    let sandbox = recorded();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(&["evidence", "replay", "demo"]);
    let mut stepper = command.stdin(Stdio::piped()).stdout(writer).spawn().unwrap();
    // This is far more than a pipe holds.
    let commands = format!("{:<1000}\n", "next").repeat(5000);
    let sent = stepper.stdin.take().unwrap().write_all(commands.as_bytes());
    assert!(stepper.wait().unwrap().success());
    assert_eq!(sent.unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn the_tui_refuses_a_pipe() {
    assert!(Sandbox::new().run(&["tui"]).exits(2).stderr.contains("needs a terminal"));
}

#[test]
fn changes_are_listed_shown_reversed_and_restored() {
    let sandbox = Sandbox::new();
    let script = r#"
{"type":"job.start","jobId":"edit","agent":"atlas","workspaceDir":"/srv/app","user":"on-call"}
{"type":"file.change","path":"/srv/app/a","before":"\u001b[1m<b>\r\n","after":null}
{"type":"tool.call","toolCallId":"1","name":"Write","args":{"file_path":"unseen"}}
{"type":"approval","tool":"Write","decision":"perhaps"}
{"type":"tool.result","toolCallId":"1","name":"Write"}
{"type":"job.end","status":"succeeded"}
{"type":"job.start","jobId":"child","agent":"atlas","parentJobId":"edit"}
{"type":"job.end","status":"succeeded"}
"#;
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
    let run =
        |line: &str| sandbox.run(&Vec::from_iter(["evidence"].into_iter().chain(line.split(' '))));
    run("export edit --out edit.zip").exits(0);
    for target in ["edit", "edit.zip"] {
        let diff = run(&format!("diff {target}")).exits(0);
        assert!(
            diff.stdout.ends_with("+++ /dev/null\n@@ -1 +0,0 @@\n-\u{1b}[1m<b>\r\n"),
            "{diff:?}"
        );
        assert!(
            diff.stderr.contains("cannot show unseen: its earlier contents were not"),
            "{diff:?}"
        );
        run(&format!("diff {target} unseen")).exits(1);
        run(&format!("restore {target} a --out {target}.a")).exits(0);
        run(&format!("restore {target} a --out {target}.a")).exits(1);
        assert_eq!(sandbox.read(&format!("{target}.a")), "\u{1b}[1m<b>\r\n");
        run(&format!("view {target} --out page.html")).exits(0);
        assert!(sandbox.read("page.html").contains(r"-\u{1b}[1m&lt;b&gt;"));
    }
    assert_eq!(run("show edit --json").json()["children"][0], "child");
    for (filter, list, job) in [
        ("--changed a", "jobs", "edit"),
        ("--user on-call", "jobs", "edit"),
        ("--parent edit", "jobs", "child"),
        ("--denied", "mayHideAMatch", "edit"),
    ] {
        let found = run(&format!("list {filter} --json")).exits(0).json();
        assert_eq!(found[list].as_array().map(Vec::len), Some(1), "{filter}: {found}");
        assert_eq!(found[list][0]["jobId"], job);
    }
}
