//! `hook` and `import`, with this test as the agent. `.ci/agents.sh` runs the real ones.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::serving::Server;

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

fn wait_until(holds: impl Fn() -> bool) {
    (0..600).take_while(|_| !holds()).for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(holds());
}

/// The summaries, once this many jobs are signed.
fn signed(sandbox: &Sandbox, count: usize) -> Vec<Value> {
    let folders = || std::fs::read_dir(sandbox.path("home/evidence")).into_iter().flatten();
    let jobs = || {
        let paths = folders().map(|entry| entry.unwrap().path());
        Vec::from_iter(paths.filter(|path| path.join("manifest.json").exists()))
    };
    wait_until(|| jobs().len() >= count);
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

    for broken in ["{ broken", r#"{"a": 1 "b": 2}"#] {
        sandbox.write(".gemini/settings.json", broken);
        let (code, said) = evidence(&sandbox, &["hook", "install", "gemini"], "");
        assert!(code == Some(1) && said.contains("settings.json"), "{said}");
        assert_eq!(sandbox.read(".gemini/settings.json"), broken);
    }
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
    answer(&sandbox, 1);
    hook(&sandbox, "SessionEnd", json!({}));
    assert_eq!(figures(&signed(&sandbox, 1)[0]), json!(["hook", 2, 20, 1, 1]));
    assert!(evidence(&sandbox, &["import", "log.jsonl"], "").1.contains("0 new jobs"));
}

/// The hooks of the transcript's last prompt.
fn answer(sandbox: &Sandbox, prompts: usize) {
    hook(sandbox, "UserPromptSubmit", json!({ "prompt": "Build it." }));
    sandbox.write("log.jsonl", transcript("s", prompts));
    hook(sandbox, "Stop", json!({ "last_assistant_message": "It fails." }));
}

#[test]
fn the_same_prompt_again_is_another_job() {
    let sandbox = Sandbox::new();
    for prompts in 1..=2 {
        answer(&sandbox, prompts);
        let jobs = signed(&sandbox, prompts);
        jobs.iter().for_each(|job| assert_eq!(figures(job), json!(["hook", 2, 20, 1, 1])));
    }
    hook(&sandbox, "SessionEnd", json!({}));
}

#[test]
fn a_recorder_that_starts_within_a_run_counts_nothing_twice() {
    let (sandbox, whole) = (Sandbox::new(), transcript("s", 1));
    hook(&sandbox, "UserPromptSubmit", json!({ "prompt": "Build it." }));
    sandbox.write("log.jsonl", String::from_iter(whole.split_inclusive('\n').take(4)));
    hook(&sandbox, "SessionEnd", json!({}));
    wait_until(|| evidence(&sandbox, &["hook", "status"], "").1.contains("last recorded"));
    sandbox.write("log.jsonl", whole);
    hook(&sandbox, "Stop", json!({ "last_assistant_message": "It fails." }));
    hook(&sandbox, "SessionEnd", json!({}));
    let jobs = signed(&sandbox, 2);
    assert!(jobs.iter().all(|job| job["usage"]["input"] == 10), "{jobs:?}");
    assert!(jobs.iter().any(|job| job["gaps"]["uncountedGaps"] == 1));
}

#[test]
fn steps_wait_for_a_teams_server_and_leave_nothing_here() {
    let (sandbox, team) = (Sandbox::new(), Sandbox::new());
    let serve = |address: &str| {
        let options = ["evidence", "serve", "--listen", address, "--max-body-bytes", "600000"];
        Server::of(&mut team.command(&options))
    };
    let token = team.run(&["evidence", "token", "create", "--scope", "record"]).exits(0).stdout;
    let address = serve("127.0.0.1:0").address().to_owned();
    let server = json!({ "url": format!("http://{address}"), "token": token });
    sandbox.write("home/kolo.json", json!({ "evidence": { "server": server } }).to_string());

    answer(&sandbox, 1);
    let unsent = || std::fs::read_dir(sandbox.path("home/evidence-state/hooks/unsent"));
    let admissions = || {
        let files = unsent().into_iter().flatten().flatten();
        String::from_iter(files.filter_map(|file| std::fs::read_to_string(file.path()).ok()))
    };
    wait_until(|| admissions().contains("could not be reached"));
    assert!(!admissions().contains("Build it."));
    let _server = serve(&address);
    assert_eq!(figures(&signed(&team, 1)[0]), json!(["hook", 2, 20, 1, 1]));

    // A step that the server will never take does not hold up the others.
    hook(&sandbox, "UserPromptSubmit", json!({ "prompt": "Build it." }));
    let (first, both) = (transcript("s", 1), transcript("s", 2));
    let second = both[first.len()..].replace("Building.", &"long ".repeat(200_000));
    sandbox.write("log.jsonl", first + &second);
    hook(&sandbox, "Stop", json!({ "last_assistant_message": "It fails." }));
    hook(&sandbox, "SessionEnd", json!({}));
    assert!(signed(&team, 2).iter().any(|job| job["gaps"]["missedSteps"] == 1));
    assert_eq!(admissions(), "");
    let here = std::fs::read_dir(sandbox.path("home/evidence-state")).unwrap();
    assert!(here.map(|entry| entry.unwrap().file_name()).eq(["hooks"]));
    assert!(!sandbox.path("home/evidence").exists());
}

#[test]
fn the_diff_of_a_run_in_a_subfolder_starts_from_the_top_of_the_work_tree() {
    let sandbox = Sandbox::new();
    let start = json!({ "type": "job.start", "jobId": "j", "agent": "a", "workspaceDir": "/repo/app", "workTree": "/repo" });
    let change = |path| json!({ "type": "file.change", "path": path, "before": null, "after": { "base64": "YQo=" } });
    let steps = [
        start,
        change("a"),
        change("/repo/b"),
        json!({ "type": "job.end", "status": "succeeded" }),
    ];
    sandbox
        .run_with_input(&["evidence", "record"], steps.map(|step| step.to_string()).join("\n"))
        .exits(0);
    let patch = sandbox.run(&["evidence", "diff", "j", "--json"]).exits(0).json();
    assert_eq!(json!([patch["root"], patch["files"]]), json!(["/repo", ["b", "app/a"]]));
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

#[test]
fn a_codex_turn_that_is_imported_before_its_usage_is_not_counted_again() {
    let sandbox = Sandbox::new();
    let lines = [
        json!({ "type": "task_started", "turn_id": "00000000-0000-7000-8000-000000000001" }),
        json!({ "type": "message", "role": "user", "content": "Hello." }),
        json!({ "type": "message", "role": "assistant", "content": "Hello." }),
        json!({ "type": "token_usage_record", "response_id": "r", "usage": { "input_tokens": 5 } }),
    ]
    .map(|it| {
        json!({ "timestamp": "2027-01-01T00:00:00Z", "type": "item", "payload": it }).to_string()
    });
    for count in [3, 4] {
        sandbox.write("log.jsonl", lines[..count].join("\n"));
        assert_eq!(evidence(&sandbox, &["import", "log.jsonl"], "").0, Some(0));
    }
    assert_eq!(signed(&sandbox, 1)[0]["modelTurns"], 1);
}
