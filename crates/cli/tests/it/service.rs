//! `serve` as a service: under a user of its own, and killed while senders are at work.
//!
//! Only root can take on other users. Without it, the key's mode is checked instead.

use std::fs::{self, Permissions};
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};

use evidence_store::Store;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::serving::Server;

const SERVER_USER: u32 = 61_001;
const SENDER_USER: u32 = 61_002;
/// Half of them send steps, and half traces.
const SENDERS: usize = 6;
const CALLS: usize = 40;
const KILLS: usize = 8;

struct Service {
    sandbox: Sandbox,
    is_root: bool,
}

impl Service {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let [folder, home] = ["", "home"].map(|name| sandbox.path(name));
        // Another user may not be able to reach the build folder.
        fs::copy(env!("CARGO_BIN_EXE_kurahi"), sandbox.path("kurahi")).unwrap();
        fs::create_dir(&home).unwrap();
        for open in [&folder, &home] {
            fs::set_permissions(open, Permissions::from_mode(0o755)).unwrap();
        }
        let is_root = home.metadata().unwrap().uid() == 0;
        chown(&home, is_root.then_some(SERVER_USER), None).unwrap();
        Self { sandbox, is_root }
    }

    fn shell(&self, user: u32, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(self.sandbox.path(""));
        command.env("KOLO_HOME", self.sandbox.path("home")).stdout(Stdio::piped());
        if self.is_root {
            command.uid(user).gid(user);
        }
        command
    }

    fn kurahi(&self, arguments: &str) -> Command {
        self.shell(SERVER_USER, &format!("exec ./kurahi evidence {arguments}"))
    }

    fn ask(&self, arguments: &str) -> Value {
        let output = self.kurahi(&format!("{arguments} --json")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

/// The status of the answer, or `None` if the server is gone.
fn post(address: &str, token: &str, (path, body): &(&str, String)) -> Option<u16> {
    let mut stream = TcpStream::connect(address).ok()?;
    let head = format!("POST {path} HTTP/1.0\r\nauthorization: Bearer {token}");
    let rest = format!("content-type: application/json\r\ncontent-length: {}", body.len());
    stream.write_all(format!("{head}\r\n{rest}\r\n\r\n{body}").as_bytes()).ok()?;
    std::io::read_to_string(stream).ok()?.split(' ').nth(1)?.parse().ok()
}

fn steps(sender: usize) -> Vec<(&'static str, String)> {
    let call = |call| {
        ["tool.call", "tool.result"]
            .map(|kind| json!({"type": kind, "toolCallId": format!("c{call}"), "name": "read"}))
    };
    let start = json!({"type": "job.start", "agent": "atlas"});
    let end = json!({"type": "job.end", "status": "succeeded"});
    let steps = [start].into_iter().chain((0..CALLS).flat_map(call)).chain([end]);
    let lines = Vec::from_iter(steps.enumerate().map(|(place, mut step)| {
        (step["jobId"], step["stepId"]) = (json!(format!("job-{sender}")), json!(place));
        format!("{step}\n")
    }));
    lines.chunks(2).map(|lines| ("/api/steps", lines.concat())).collect()
}

fn traces(sender: usize) -> Vec<(&'static str, String)> {
    let span = |id: usize, parent: &str, operation: &str, call: usize| {
        let attributes = [("operation.name", operation), ("tool.call.id", &format!("c{call}"))]
            .map(|(key, it)| json!({"key": format!("gen_ai.{key}"), "value": {"stringValue": it}}));
        let span = json!({
            "traceId": format!("{sender:032x}"), "spanId": format!("{id:016x}"), "parentSpanId": parent,
            "startTimeUnixNano": id, "endTimeUnixNano": id, "attributes": attributes,
        });
        ("/v1/traces", json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).to_string())
    };
    let root = format!("{:016x}", 1);
    let calls = (0..CALLS).map(|call| span(call + 3, &root, "execute_tool", call));
    calls.chain([span(2, &root, "chat", 0), span(1, "", "invoke_agent", 0)]).collect()
}

#[test]
fn a_killed_server_loses_and_doubles_nothing_and_keeps_its_key() {
    let service = Service::new();
    let token = service.ask("token create --scope record");
    let (id, secret) = (token["id"].as_str().unwrap(), token["token"].as_str().unwrap());
    let start = || Server::of(&mut service.kurahi("serve --listen 0"));
    let (server, (progress, answers)) = (Mutex::new(Some(start())), mpsc::sync_channel(0));

    std::thread::scope(|scope| {
        for sender in 0..SENDERS {
            let (server, progress) = (&server, progress.clone());
            let address = move || server.lock().unwrap().as_ref().unwrap().address().to_owned();
            scope.spawn(move || {
                for request in if sender % 2 == 0 { steps(sender) } else { traces(sender) } {
                    // Only what was not answered is sent again.
                    let status = (0..=KILLS).find_map(|_| post(&address(), secret, &request));
                    assert_eq!(status, Some(200), "{request:?}");
                    progress.send(()).unwrap();
                }
            });
        }
        drop(progress);
        for _ in answers.iter().step_by(SENDERS * CALLS / KILLS).skip(1) {
            let mut server = server.lock().unwrap();
            // This sends SIGKILL.
            drop(server.take());
            *server = Some(start());
        }
    });

    let store = Store::at(service.sandbox.path("home"));
    assert_eq!(store.jobs().unwrap().len(), SENDERS);
    for job in store.jobs().unwrap() {
        let verdict = service.ask(&format!("verify {}", job.id()));
        assert_eq!(verdict["completeness"], "complete", "{verdict}");
        assert_eq!(verdict["summary"]["sender"], format!("token:{id}"));
        let log = fs::read_to_string(job.log_path()).unwrap();
        let events = log.lines().map(|line| line.parse::<Value>().unwrap());
        let calls = events.filter_map(|it| it["data"]["toolCallId"].as_str().map(str::to_owned));
        let sent = (0..2 * CALLS).map(|step| format!("c{}", step / 2));
        assert_eq!(Vec::from_iter(calls), Vec::from_iter(sent));
    }

    assert_eq!(store.key_path().metadata().unwrap().mode() & 0o077, 0);
    let can_read_key = |user| {
        let mut cat = service.shell(user, "cat \"$0\"");
        cat.arg(store.key_path()).output().unwrap().status.success()
    };
    assert!(can_read_key(SERVER_USER) && !(service.is_root && can_read_key(SENDER_USER)));
}
