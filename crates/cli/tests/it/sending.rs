//! `record` at the end of a live pipe.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const START: &str = r#"{"type":"job.start","agent":"atlas","jobId":"j"}"#;
const TURN: &str = r#"{"type":"user.turn","text":"hello"}"#;
const END: &str = r#"{"type":"job.end","status":"cancelled"}"#;

#[test]
fn only_a_stored_step_is_acknowledged_as_ok() {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", "{evidence: {maxEvents: 2, maxLinkedJobs: 0}}");
    let script = [TURN, START, "oops", TURN, TURN, END].join("\n");
    let run =
        sandbox.run_with_input(&["evidence", "record", "--ack", "--out", "j.zip"], script).exits(1);
    let lines = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let acks = Vec::from_iter(lines.filter(|line| line["done"].is_u64()));
    assert!(acks.iter().map(|ack| &ack["ok"]).eq(&[false, true, false, true, false, true]));
    assert!(acks.iter().all(|ack| ack["error"].is_string() == (ack["ok"] == false)));
}

#[cfg(unix)]
#[test]
fn the_first_signal_lets_the_input_end_and_the_second_stops() {
    for (signals, code, status) in
        [(&["-INT"][..], 0, "cancelled"), (&["-INT", "-TERM"], 130, "failed")]
    {
        let sandbox = Sandbox::new();
        let mut child = sandbox.command(&["evidence", "record", "--ack"]).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        writeln!(stdin, "{START}").unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        answers.next().unwrap().unwrap();
        let mut warnings = BufReader::new(child.stderr.take().unwrap()).lines();
        for signal in signals {
            let kill = format!("kill {signal} {}", child.id());
            assert!(
                std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success()
            );
            warnings.next().unwrap().unwrap();
        }
        if code == 0 {
            writeln!(stdin, "{END}").unwrap();
            drop(stdin);
        }
        assert_eq!(child.wait().unwrap().code(), Some(code));
        let verdict = sandbox.run(&["evidence", "verify", "j", "--json"]).exits(0).json();
        assert_eq!(verdict["manifest"]["status"], json!(status));
    }
}

#[test]
fn no_step_is_acknowledged_while_recording_is_switched_off() {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", "{evidence: {enabled: false}}");
    let script = [START, TURN, END].join("\n");
    let answers = sandbox.run_with_input(&["evidence", "record", "--ack"], script).exits(0).stdout;
    assert_eq!(answers.matches(r#""ok":false"#).count(), 3, "{answers}");
}

#[test]
fn a_script_that_is_not_there_makes_no_key() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["evidence", "record", "gone.jsonl"]).exits(1).stderr.contains("gone"));
    assert!(!sandbox.path("home/identity").exists());
}
