//! `serve` and `token`. The routes themselves are tested in `evidence-http`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub(crate) struct Server {
    process: Child,
    first_line: String,
}

impl Server {
    fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::of(sandbox.command(&["evidence", "serve"]).args(options))
    }

    pub(crate) fn of(command: &mut std::process::Command) -> Self {
        let mut process = command.spawn().unwrap();
        let first_line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, first_line: first_line.unwrap().unwrap() }
    }

    pub(crate) fn address(&self) -> &str {
        self.first_line.strip_prefix("http://").unwrap()
    }

    fn status(&self, token: &str, path: &str) -> u16 {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n").unwrap();
        std::io::read_to_string(stream).unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// Sends SIGTERM, and gives the exit code and standard error.
    #[cfg(unix)]
    fn terminate(mut self) -> (Option<i32>, String) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let stderr = std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        (self.process.wait().unwrap().code(), stderr)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn token(sandbox: &Sandbox, arguments: &[&str]) -> crate::sandbox::Run {
    sandbox.run(&[&["evidence", "token"], arguments].concat())
}

#[cfg(unix)]
#[test]
fn a_server_that_gets_no_thread_serves_all_the_same() {
    let sandbox = Sandbox::new();
    crate::auditing::record(&sandbox, "job-one");
    let new = token(&sandbox, &["create", "--scope", "attach", "--json"]).exits(0).json();
    let mut command = sandbox.command(&["evidence", "serve", "--listen", "127.0.0.1:0"]);
    let server = Server::of(command.envs([crate::threadless::NO_THREADS]));
    for path in
        ["/api/audit/chain", "/api/jobs/job-one/evidence", "/api/jobs/job-one/evidence/events"]
    {
        assert_eq!(server.status(new["token"].as_str().unwrap(), path), 200, "{path}");
    }
    assert_eq!(server.terminate(), (Some(0), String::new()));
}

#[test]
fn a_running_server_follows_the_making_and_revoking_of_tokens() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &["--listen", "127.0.0.1:0"]);
    let new = token(&sandbox, &["create", "--scope", "attach", "--json"]).exits(0).json();
    let [id, secret] = ["id", "token"].map(|name| new[name].as_str().unwrap());
    assert_eq!(server.status(secret, "/api/audit/chain"), 200);
    token(&sandbox, &["revoke", id]).exits(0);
    assert_eq!(server.status(secret, "/api/audit/chain"), 401);

    let again = token(&sandbox, &["revoke", secret]).exits(1);
    assert!(!again.stderr.contains(secret));
    assert_eq!(token(&sandbox, &["list", "--json"]).json(), json!({ "tokens": [] }));
}

#[test]
fn a_token_is_printed_once_and_stored_nowhere() {
    let sandbox = Sandbox::new();
    let create = ["create", "--scope", "admin", "--session", "atlas", "--label", "a\u{1b}[2Jb"];
    let printed = token(&sandbox, &create).exits(0).stdout;
    let [_, id, secret] = printed.trim_end().split('_').collect::<Vec<_>>()[..] else { panic!() };

    let listed = token(&sandbox, &["list", "--json"]).json()["tokens"][0].take();
    assert_eq!(
        json!([listed["id"], listed["scope"], listed["sessions"]]),
        json!([id, "admin", ["atlas"]])
    );
    let table = token(&sandbox, &["list"]).exits(0).stdout;
    assert!(table.contains(id) && !table.contains('\u{1b}'), "{table}");
    let month = &listed["createdAt"].as_str().unwrap()[..7];
    let files = [format!("evidence-state/tokens/{id}"), format!("audit/audit-{month}.jsonl")];
    for text in files.map(|name| sandbox.read(&format!("home/{name}"))) {
        assert!(text.contains(id) && !text.contains(secret));
    }
}

#[test]
fn bad_arguments_are_usage_errors() {
    let sandbox = Sandbox::new();
    token(&sandbox, &["create"]).exits(2);
    token(&sandbox, &["create", "--scope", "root"]).exits(2);
    // An unset shell variable must not make a token that sees everything.
    token(&sandbox, &["create", "--scope", "attach", "--session", ""]).exits(2);
    sandbox.run(&["evidence", "serve", "--listen", "127.0.0.1"]).exits(2);
}

#[test]
fn a_port_in_use_is_named() {
    let sandbox = Sandbox::new();
    let first = Server::start(&sandbox, &["--listen", "0"]);
    let second = sandbox.run(&["evidence", "serve", "--listen", first.address()]).exits(1);
    assert!(second.stderr.contains(&format!("cannot listen on {}", first.address())));
}

#[test]
#[cfg(unix)]
fn the_server_stops_cleanly_and_warns_if_there_is_no_token() {
    let sandbox = Sandbox::new();
    token(&sandbox, &["create", "--scope", "attach"]).exits(0);
    let server = Server::start(&sandbox, &["--listen", "0", "--json"]);
    let first: Value = server.first_line.parse().unwrap();
    assert!(first["url"].as_str().unwrap().starts_with("http://127.0.0.1:"));
    assert_eq!(server.terminate(), (Some(0), String::new()));

    let (code, stderr) = Server::start(&Sandbox::new(), &["--listen", "0"]).terminate();
    assert_eq!(code, Some(0));
    assert!(stderr.contains("no token yet"), "{stderr}");
}

#[test]
#[cfg(target_os = "linux")]
fn paging_reads_only_its_pages() {
    let sandbox = Sandbox::new();
    let step = json!({ "type": "tool.result", "toolCallId": "c", "name": "read", "result": "ok" });
    let script = [
        r#"{"type":"job.start","agent":"atlas","jobId":"job"}"#,
        &format!("\n{step}").repeat(1000),
        "\n{\"type\":\"job.end\",\"status\":\"succeeded\"}\n",
    ];
    sandbox.run_with_input(&["evidence", "record"], script.concat()).exits(0);
    let secret = token(&sandbox, &["create", "--scope", "attach"]).stdout;
    let server = Server::start(&sandbox, &["--listen", "0"]);
    let bytes_read_by_pages = |starts: &[u32]| -> usize {
        for from in starts {
            let path = format!("/api/jobs/job/evidence/events?from={from}&limit=10");
            assert_eq!(server.status(secret.trim(), &path), 200);
        }
        let counts = std::fs::read_to_string(format!("/proc/{}/io", server.process.id())).unwrap();
        counts.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    // A reading of files that have only just been written is not kept.
    std::thread::sleep(std::time::Duration::from_millis(40));
    let (first, all) = (bytes_read_by_pages(&[1]), bytes_read_by_pages(&[11, 500, 990]));
    let log = sandbox.read("home/evidence/job/events.jsonl").len();
    assert!(first > log && all - first < log / 10, "{first}, {all}, {log}");
}
