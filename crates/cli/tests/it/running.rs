//! `run`, with this test as the program that sends a trace.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::sandbox::Sandbox;

/// A turn whose parent never comes.
const TRACE: &str = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{
    "traceId": "0123456789abcdef0123456789abcdef", "spanId": "0000000000000002", "parentSpanId": "0000000000000001",
    "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]}]}]}]}"#;

fn post(host: &str, path: &str, trace: &str) -> String {
    let mut stream = TcpStream::connect(host).unwrap();
    let head = format!("POST /{path} HTTP/1.1\r\nhost: {host}\r\ncontent-type: application/json");
    write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{trace}", trace.len()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn a_signal_goes_to_the_program_and_its_unfinished_run_is_signed() {
    let sandbox = Sandbox::new();
    let program = "trap 'exit 7' TERM; echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT; while :; do sleep 0.05; done";
    let mut run =
        sandbox.command(&["evidence", "run", "--json", "--", "sh", "-c", program]).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.next().unwrap();
    let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    assert!(
        post(host, "v1/traces", TRACE).contains("404") && post(host, path, TRACE).contains("200")
    );

    Command::new("sh").args(["-c", &format!("kill {}", run.id())]).status().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(7));
    let job: serde_json::Value = lines.next().unwrap().parse().unwrap();
    let verdict = sandbox
        .run(&["evidence", "verify", job["jobId"].as_str().unwrap(), "--json"])
        .exits(0)
        .json();
    assert_eq!(
        (verdict["completeness"].as_str(), verdict["summary"]["modelTurns"].as_u64()),
        (Some("interrupted"), Some(1))
    );
}

#[test]
#[ignore = "needs git"]
fn changes_go_to_the_run_that_was_going_or_else_to_a_job_of_their_own() {
    let sandbox = Sandbox::new();
    Command::new("git").args(["init", "-q"]).arg(sandbox.path("")).status().unwrap();
    let program =
        "echo 1 > during; echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT; read go; echo 2 > after";
    let mut run =
        sandbox.command(&["evidence", "run", "--json", "--", "sh", "-c", program]).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.next().unwrap();
    let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    assert!(post(host, path, &TRACE.replace("0000000000000001", "")).contains("200"));
    assert!(run.wait().unwrap().success());
    let changed = |line: String| {
        let job: serde_json::Value = line.parse().unwrap();
        let shown = sandbox.run(&["evidence", "show", job["jobId"].as_str().unwrap(), "--json"]);
        shown.json()["summary"]["filesChanged"].to_string()
    };
    assert_eq!(Vec::from_iter(lines.map(changed)), [r#"["during"]"#, r#"["after"]"#]);
}

#[test]
fn a_program_without_traces_is_told_what_it_lacks() {
    let run =
        Sandbox::new().run(&["evidence", "run", "--", "sh", "-c", "echo own; exit 3"]).exits(3);
    assert!(run.stdout == "own\n" && run.stderr.contains("OTLPSpanExporter()"), "{run:?}");
    Sandbox::new().run(&["evidence", "run", "--", "./absent"]).exits(127);
}

#[test]
fn the_users_own_exporter_is_replaced_only_on_request() {
    let sandbox = Sandbox::new();
    let run = |option: &[&str]| {
        let mut command =
            sandbox.command(&[&["evidence", "run"], option, &["--", "true"]].concat());
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9")
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!((run(&[]), run(&["--replace-exporter"])), (Some(2), Some(0)));
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_nohup_ignores_does_not_end_the_program() {
    let sandbox = Sandbox::new();
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_kurahi"), "evidence", "run", "--"]);
    nohup.args(["sh", "-c", "kill -HUP $PPID $$; exit 5"]).env("KOLO_HOME", sandbox.path("home"));
    assert_eq!(nohup.output().unwrap().status.code(), Some(5));
}
