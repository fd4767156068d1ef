//! The proxy as a process, with shell scripts for servers.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CALL: &str = "{\"id\":0,\"method\":\"tools/call\",\"params\":{\"name\":\"a\"}}\n";
const REPLY: &str = "{\"id\":0,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"done\"}]}}\n";
/// Ignores the end of its input and SIGTERM, as does its child.
const STUBBORN: &str = "trap '' TERM INT HUP; sleep 600 & read call; echo started; wait";

fn arguments<'a>(flags: &[&'a str], script: &'a str) -> Vec<&'a str> {
    [&["evidence", "mcp"], flags, &["--", "sh", "-c", script, "server", REPLY]].concat()
}

/// A call of 1 MiB with its id last, as the official SDK writes it.
fn long_call() -> String {
    let arguments = "x".repeat(1 << 20);
    format!("{{\"method\":\"tools/call\",\"params\":{{\"arguments\":\"{arguments}\"}},\"id\":0}}\n")
}

/// Starts the proxy, sends it a call and reads one line.
fn start(sandbox: &Sandbox, script: &str) -> Child {
    let mut proxy = sandbox.command(&arguments(&[], script)).spawn().unwrap();
    proxy.stdin.as_mut().unwrap().write_all(CALL.as_bytes()).unwrap();
    BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    proxy
}

fn signal(name: &str, process: impl ToString) {
    let kill = format!("kill -{name} {}", process.to_string());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// The proxy's exit code. Every descendant holds its standard error, so all of them have gone.
fn exit_of_all(mut proxy: Child) -> Option<i32> {
    proxy.stderr.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    proxy.wait().unwrap().code()
}

/// The `data` of each event of the one job, which must pass.
fn events(sandbox: &Sandbox) -> Vec<Value> {
    let jobs = sandbox.run(&["evidence", "list", "--json"]).json()["jobs"].take();
    assert_eq!(jobs.as_array().unwrap().len(), 1);
    let folder = format!("home/evidence/{}", jobs[0]["jobId"].as_str().unwrap());
    sandbox.run(&["evidence", "verify", &folder]).exits(0);
    let log = sandbox.read(&format!("{folder}/events.jsonl"));
    log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["data"].take()).collect()
}

#[test]
fn bytes_pass_unchanged_both_ways() {
    let long = format!("{{\"id\":1,\"method\":\"x\",\"params\":\"{}\"}}\n", "é".repeat(1 << 20));
    let odd: &[u8] = b"junk\r\n\n\xff\0\n{ \"method\" : \"\\ud83d\", \"id\": 1.0 }\n";
    let input = [odd, CALL.as_bytes(), long.as_bytes(), b"no newline"].concat();
    for flags in [&["--json"][..], &["--strict"], &["--max-line-bytes", "1000"]] {
        let sandbox = Sandbox::new();
        sandbox.write("input", &input);
        let mut proxy = sandbox.command(&arguments(flags, "cat"));
        let output = proxy.stdin(std::fs::File::open(sandbox.path("input")).unwrap()).output();
        assert!(output.unwrap().stdout == input, "{flags:?}");
    }
}

#[test]
fn standard_error_and_the_exit_code_pass_through() {
    for (script, code) in [("echo oops >&2; exit 7", 7), ("echo oops >&2; kill -KILL $$", 137)] {
        let sandbox = Sandbox::new();
        let run =
            sandbox.run(&arguments(&["--agent", "atlas", "--session", "s"], script)).exits(code);
        assert_eq!((&*run.stdout, &*run.stderr), ("", "oops\n"));
        let events = events(&sandbox);
        assert_eq!([&events[0]["agent"], &events[0]["sessionKey"]], ["atlas", "s"]);
        assert_eq!(events[1]["status"], "failed");
    }
}

#[test]
fn a_call_is_in_the_log_when_the_server_sees_it_and_its_reply_may_follow_the_end_of_input() {
    let sandbox = Sandbox::new();
    let script = r#"read call; cat home/evidence/*/events.jsonl >&2; cat; printf %s "$1""#;
    let run = sandbox.run_with_input(&arguments(&[], script), CALL).exits(0);
    assert!(run.stderr.contains("tool.call"));
    assert_eq!(run.stdout, REPLY);
    let events = events(&sandbox);
    assert_eq!([&events[2]["result"], &events[3]["status"]], ["done", "succeeded"]);
}

#[test]
fn a_long_call_is_in_the_log_when_the_server_has_all_of_it() {
    let sandbox = Sandbox::new();
    let call = CALL.replace("\"a\"", &format!(r#""a","arguments":"{}""#, "word ".repeat(1 << 18)));
    let script = "head -n 1 > seen; cat home/evidence/*/events.jsonl";
    let run = sandbox.run_with_input(&arguments(&[], script), &call).exits(0);
    assert!(run.stdout.contains("tool.call") && sandbox.read("seen") == call);
}

#[test]
fn a_server_that_cannot_start_is_named_on_standard_error_alone() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["evidence", "mcp", "--json", "--", "./missing"]).exits(1);
    assert!(run.stdout.is_empty() && run.stderr.contains("cannot run `./missing`"), "{run:?}");
    assert_eq!(events(&sandbox)[1]["status"], "failed");
}

#[test]
fn with_no_recorder_the_agent_works_on_unless_strict() {
    let sandbox = Sandbox::new();
    sandbox.write("home", "a file, where the state folder should be");
    let run = sandbox.run_with_input(&arguments(&[], "cat"), CALL).exits(0);
    assert!(run.stdout == CALL && run.stderr.contains("nothing is recorded"), "{run:?}");

    let run = sandbox.run_with_input(&arguments(&["--strict"], "cat > seen"), CALL).exits(0);
    assert_eq!(run.json()["error"]["code"], -32603);
    assert_eq!(sandbox.read("seen"), "");
}

#[test]
fn strict_refuses_a_call_over_the_limit_by_its_id() {
    let sandbox = Sandbox::new();
    let flags = ["--strict", "--max-line-bytes", "100"];
    let run =
        sandbox.run_with_input(&arguments(&flags, "cat > seen"), long_call() + "short\n").exits(0);
    assert!(run.stderr.contains("raise --max-line-bytes"));
    assert_eq!((&run.json()["id"], &*sandbox.read("seen")), (&json!(0), "short\n"));
    assert_eq!(events(&sandbox)[2]["status"], "failed");
}

#[test]
fn a_call_or_a_reply_over_the_limit_is_a_gap() {
    let long_reply = r#"read call; printf '{"result":"%02000d","id":0}\n' 0"#;
    for (input, script) in [(long_call(), "cat > seen"), (CALL.into(), long_reply)] {
        let sandbox = Sandbox::new();
        sandbox.run_with_input(&arguments(&["--max-line-bytes", "1000"], script), input).exits(0);
        let events = events(&sandbox);
        assert!(events.iter().any(|data| data["reason"].to_string().contains("limit of 1000")));
        assert_eq!(events.last().unwrap()["missed"]["uncountedGaps"], 1);
    }
}

#[test]
fn a_server_that_outlives_its_client_is_ended() {
    // The server does not read the long call, which fills its pipe.
    let blocking = CALL.to_owned() + &long_call();
    for (input, status) in [("", "succeeded"), (CALL, "failed"), (&blocking, "failed")] {
        let sandbox = Sandbox::new();
        let mut proxy =
            sandbox.command(&arguments(&["--reply-wait", "1"], STUBBORN)).spawn().unwrap();
        proxy.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert_eq!(exit_of_all(proxy), Some(137));
        let end = events(&sandbox).pop().unwrap();
        assert_eq!(end["status"], status);
        assert!(end["summary"].as_str().unwrap().contains("outlived its client"));
    }
}

#[test]
fn what_a_file_became_is_read_before_the_client_has_the_reply() {
    let sandbox = Sandbox::new();
    let script = r#"read call; echo made > notes; printf %s "$1"; cat"#;
    let mut proxy = sandbox.command(&arguments(&["--workspace", "."], script)).spawn().unwrap();
    let call = CALL.replace("\"a\"", r#""a","arguments":{"path":"notes"}"#);
    proxy.stdin.as_mut().unwrap().write_all(call.as_bytes()).unwrap();
    BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    sandbox.write("notes", "the client's own change");
    drop(proxy.stdin.take());
    assert_eq!(exit_of_all(proxy), Some(0));
    let change = events(&sandbox).into_iter().find(|data| data["after"].is_array()).unwrap();
    assert_eq!(change["after"][0]["size"], "made\n".len());
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn with_no_thread_to_be_had_the_server_is_not_started() {
    let sandbox = Sandbox::new();
    let mut proxy = sandbox.command(&arguments(&[], "echo started"));
    let output = proxy.env("RUST_MIN_STACK", (1_u64 << 60).to_string()).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &b""[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no thread could be started"));
}

#[test]
fn a_signal_ends_even_a_stubborn_server_and_the_job_is_signed() {
    for name in ["TERM", "INT", "HUP"] {
        let sandbox = Sandbox::new();
        let proxy = start(&sandbox, STUBBORN);
        signal(name, proxy.id());
        assert_eq!(exit_of_all(proxy), Some(137));
        let events = events(&sandbox);
        assert_eq!([&events[2]["outcome"], &events[3]["status"]], ["unknown", "cancelled"]);
    }
}

#[test]
fn a_server_gets_the_signal_and_may_still_reply() {
    let sandbox = Sandbox::new();
    let script = r#"trap 'printf %s "$1"; exit 3' TERM; sleep 600 & read call; echo started; wait"#;
    let proxy = start(&sandbox, script);
    signal("TERM", proxy.id());
    assert_eq!(exit_of_all(proxy), Some(3));
    assert_eq!(events(&sandbox)[2]["result"], "done");
}

#[test]
fn what_a_server_leaves_running_is_ended() {
    let sandbox = Sandbox::new();
    let proxy = start(&sandbox, r#"trap '' TERM; sleep 600 & read call; printf %s "$1""#);
    assert_eq!(exit_of_all(proxy), Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_that_keeps_the_pipe_does_not_keep_the_proxy() {
    let sandbox = Sandbox::new();
    let script = "setsid sh -c 'echo $$ > pid; exec sleep 600' 2>&- & until [ -s pid ]; do :; done";
    sandbox.run(&arguments(&[], script)).exits(0);
    signal("KILL", sandbox.read("pid"));
}

#[test]
fn a_client_that_stops_reading_cannot_keep_the_job_open() {
    let sandbox = Sandbox::new();
    let proxy = start(&sandbox, r#"read call; printf %s "$1"; yes"#);
    signal("TERM", proxy.id());
    assert_eq!(exit_of_all(proxy), Some(143));
    assert_eq!(events(&sandbox)[2]["result"], "done");
}

#[test]
fn a_reply_to_a_client_that_has_gone_is_recorded() {
    let sandbox = Sandbox::new();
    let mut proxy = start(&sandbox, r#"read call; echo started; cat; echo junk; printf %s "$1""#);
    drop((proxy.stdout.take(), proxy.stdin.take()));
    assert_eq!(exit_of_all(proxy), Some(0));
    assert_eq!(events(&sandbox)[2]["result"], "done");
}

#[test]
fn a_killed_proxy_leaves_no_server_and_a_job_that_can_be_sealed() {
    let sandbox = Sandbox::new();
    let proxy = start(&sandbox, STUBBORN);
    signal("KILL", proxy.id());
    assert_eq!(exit_of_all(proxy), None);
    sandbox.run(&["evidence", "seal"]).exits(0);
    let events = events(&sandbox);
    assert_eq!([&events[1]["name"], &events[2]["interrupted"]], [&json!("a"), &json!(true)]);
}

#[test]
fn a_tilde_is_the_home_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("user/notes", "before");
    sandbox.write("input", CALL.replace("\"a\"", r#""a","arguments":{"path":"~/notes"}"#));
    let mut proxy = sandbox.command(&arguments(&[], "cat"));
    proxy.env("HOME", sandbox.path("user"));
    proxy.stdin(std::fs::File::open(sandbox.path("input")).unwrap()).output().unwrap();
    let file = &events(&sandbox)[2]["files"][0];
    assert_eq!([&file["path"], &file["size"]], [&json!(sandbox.path("user/notes")), &json!(6)]);
}
