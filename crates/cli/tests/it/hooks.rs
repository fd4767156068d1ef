//! `hook` and `import`, with this test as the agent. `.ci/agents.sh` runs the real ones.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Runs `kurahi evidence` with the sandbox as the user's home and nothing else in its environment.
fn evidence(sandbox: &Sandbox, arguments: &[&str], input: &str) -> (Option<i32>, String) {
    let mut command = sandbox.command(&[&["evidence"], arguments].concat());
    command.env_clear().env("HOME", sandbox.path("")).env("KOLO_HOME", sandbox.path("home"));
    let mut child = command.spawn().unwrap();
    // A usage error ends it before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn hook(sandbox: &Sandbox, event: &str, mut input: Value) {
    input["hook_event_name"] = event.into();
    input["session_id"] = "s".into();
    input["cwd"] = json!(sandbox.path(""));
    input["transcript_path"] = json!(sandbox.path("log.jsonl"));
    let ran = evidence(sandbox, &["hook", "run", "claude-code"], &input.to_string());
    assert_eq!(ran, (Some(0), String::new()));
}

/// The summaries, once this many jobs are signed.
fn signed(sandbox: &Sandbox, count: usize) -> Vec<Value> {
    let folders = || std::fs::read_dir(sandbox.path("home/evidence")).into_iter().flatten();
    let jobs = || {
        let paths = folders().map(|entry| entry.unwrap().path());
        Vec::from_iter(paths.filter(|path| path.join("manifest.json").exists()))
    };
    (0..600)
        .take_while(|_| jobs().len() < count)
        .for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    assert_eq!(jobs().len(), count);
    let summary = |job: &std::path::PathBuf| {
        let verdict = sandbox.run(&["evidence", "verify", job.to_str().unwrap(), "--json"]);
        verdict.exits(0).json()["summary"].clone()
    };
    jobs().iter().map(summary).collect()
}

/// A prompt, a failed call and an answer. The first reply's two blocks repeat its usage.
fn transcript(session: &str, prompts: usize) -> String {
    let run = |n| {
        let reply = |id, block| {
            let (id, usage) =
                (format!("{id}{n}"), json!({ "input_tokens": 10, "output_tokens": 2 }));
            ("assistant", json!({ "id": id, "model": "m", "content": [block], "usage": usage }))
        };
        let call = format!("call{n}");
        let result = json!({ "type": "tool_result", "tool_use_id": call, "content": "no", "is_error": true });
        let messages = [
            ("user", json!({ "content": "Build it." })),
            reply("a", json!({ "type": "text", "text": "Building." })),
            reply(
                "a",
                json!({ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": "make" } }),
            ),
            ("user", json!({ "content": [result] })),
            reply("b", json!({ "type": "text", "text": "It fails." })),
        ];
        messages.into_iter().enumerate().map(move |(place, (kind, message))| {
            let uuid = format!("{n}-{place}");
            format!(
                "{}\n",
                json!({ "type": kind, "uuid": uuid, "sessionId": session, "message": message })
            )
        })
    };
    (0..prompts).flat_map(run).collect()
}

fn figures(summary: &Value) -> Value {
    let names = ["/source", "/modelTurns", "/usage/input", "/toolCalls", "/toolErrors"];
    json!(names.map(|name| summary.pointer(name)))
}

#[test]
fn install_and_uninstall_leave_the_rest_of_the_file() {
    let sandbox = Sandbox::new();
    let own = "\u{feff}{\r\n\t// mine\r\n\t\"hooks\": {\r\n\t\t\"BeforeTool\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"lint\"}]}\r\n\t\t]\r\n\t},\r\n\t\"n\": 1.50\r\n}\r\n";
    sandbox.write(".gemini/settings.json", own);
    let run = |verb| {
        assert_eq!(evidence(&sandbox, &["hook", verb, "gemini"], "").0, Some(0));
        sandbox.read(".gemini/settings.json")
    };
    let installed = run("install");
    assert!(installed.contains("hook run gemini") && installed == run("install"));
    assert!(evidence(&sandbox, &["hook", "status"], "").1.contains("no hook has run yet"));
    assert_eq!([run("uninstall"), run("uninstall")], [own, own]);

    sandbox.write(".gemini/settings.json", "{ broken");
    let (code, said) = evidence(&sandbox, &["hook", "install", "gemini"], "");
    assert!(code == Some(1) && said.contains("settings.json"), "{said}");
    assert_eq!(sandbox.read(".gemini/settings.json"), "{ broken");
}

#[test]
fn a_hook_is_silent_whatever_goes_wrong() {
    let sandbox = Sandbox::new();
    for arguments in [&["claude-code"][..], &["nobody"], &["codex", "--wrong"], &[]] {
        let ran = evidence(&sandbox, &[&["hook", "run"], arguments].concat(), "not JSON");
        assert_eq!(ran, (Some(0), String::new()));
    }
    assert!(evidence(&sandbox, &["hook", "status"], "").1.contains("input was not understood"));
}

#[test]
fn a_prompt_becomes_a_job_that_import_does_not_repeat() {
    let sandbox = Sandbox::new();
    hook(&sandbox, "UserPromptSubmit", json!({ "prompt": "Build it." }));
    sandbox.write("log.jsonl", transcript("s", 1));
    hook(&sandbox, "Stop", json!({ "last_assistant_message": "It fails." }));
    hook(&sandbox, "SessionEnd", json!({}));
    assert_eq!(figures(&signed(&sandbox, 1)[0]), json!(["hook", 2, 20, 1, 1]));
    assert!(evidence(&sandbox, &["import", "log.jsonl"], "").1.contains("0 new jobs"));
}

#[test]
fn a_transcript_that_is_not_understood_is_a_gap_beside_the_hooks_events() {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", "a new format\n");
    let call = json!({ "tool_name": "Write", "tool_use_id": "1", "tool_input": { "file_path": "a", "content": "new" } });
    hook(&sandbox, "UserPromptSubmit", json!({ "prompt": "Write it." }));
    hook(&sandbox, "PreToolUse", call.clone());
    sandbox.write("a", "new");
    hook(&sandbox, "PostToolUse", call);
    hook(&sandbox, "Stop", json!({ "last_assistant_message": "Done." }));
    hook(&sandbox, "SessionEnd", json!({}));
    let job = &signed(&sandbox, 1)[0];
    assert_eq!(json!([job["toolCalls"], job["usageIncomplete"]]), json!([1, true]));
    assert_ne!(job["gaps"]["uncountedGaps"], 0);
    assert!(evidence(&sandbox, &["diff", job["jobId"].as_str().unwrap()], "").1.contains("+new"));
}

#[test]
fn an_agent_that_dies_leaves_a_signed_job() {
    let (sandbox, mut agent) = (Sandbox::new(), Command::new("sleep").arg("60").spawn().unwrap());
    let mut command = sandbox.command(&["evidence", "hook", "run", "claude-code"]);
    let mut hook = command.env("CLAUDE_PID", agent.id().to_string()).spawn().unwrap();
    let input =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Go." });
    write!(hook.stdin.take().unwrap(), "{input}").unwrap();
    hook.wait().and(agent.kill()).and(agent.wait()).unwrap();
    assert_eq!(signed(&sandbox, 1)[0]["error"], "interrupted: the agent's process died");
}

#[test]
fn import_records_a_forked_session_once() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/first.jsonl", transcript("first", 1));
    sandbox.write(
        "logs/fork.jsonl",
        format!("\u{feff}{}", transcript("fork", 2).replace('\n', "\r\n\r\n")),
    );
    (0..2).for_each(|_| assert_eq!(evidence(&sandbox, &["import", "logs"], "").0, Some(0)));
    signed(&sandbox, 2)
        .iter()
        .for_each(|job| assert_eq!(figures(job), json!(["import", 2, 20, 1, 1])));

    sandbox.write("notes.txt", "no transcript");
    assert_eq!(evidence(&sandbox, &["import", "notes.txt"], "").0, Some(1));
}
