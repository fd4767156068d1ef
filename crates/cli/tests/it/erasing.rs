//! `erase`, judged by what is left in the state folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PERSONAL: &str = "quokka-lane";

fn record(sandbox: &Sandbox, id: &str, text: &str, extra: &[Value]) {
    let path = format!("{text}/notes.txt");
    let mut steps = vec![
        json!({"type": "job.start", "agent": "atlas", "jobId": id, "sessionKey": id, "user": text}),
        json!({"type": "tool.call", "toolCallId": "1", "name": "read", "args": {"path": path}}),
        json!({"type": "permission", "tool": "exec", "decision": "deny", "target": text, "reason": text, "rule": format!("Bash(cat {text})")}),
        json!({"type": "loop_guard", "reason": text, "summary": text, "steps": 3}),
        json!({"type": "file.change", "path": path, "before": text, "after": ""}),
    ];
    steps.extend_from_slice(extra);
    steps.push(json!({"type": "job.end", "status": "succeeded", "summary": text}));
    let script: String = steps.iter().map(|step| format!("{step}\n")).collect();
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
}

fn files_with(folder: &Path, text: &str) -> Vec<PathBuf> {
    let within = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => Vec::from_iter(String::from_utf8_lossy(&bytes).contains(text).then_some(path)),
        Err(_) => files_with(&path, text),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| within(entry.unwrap().path())).collect()
}

fn erase(sandbox: &Sandbox, more: &[&str]) -> crate::sandbox::Run {
    sandbox.run(&[&["evidence", "erase", "--json", "--reason", "request 14"], more].concat())
}

#[test]
fn nothing_of_a_run_is_left_but_its_tombstones() {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", "{evidence: {maxEvents: 5}}");
    record(&sandbox, "a", PERSONAL, &[]);
    record(&sandbox, "a-2027", "somebody-else", &[]);
    for id in ["a", "a-2027"] {
        let out = format!("home/evidence-exports/{id}-2027-01-02T03-04-05-678Z");
        sandbox.run(&["evidence", "export", id, "--out", &out]).exits(0);
    }
    sandbox.run(&["evidence", "export", "a", "--out", "handed-over.zip"]).exits(0);
    sandbox.run(&["evidence", "list"]).exits(0);
    let home = sandbox.path("home");
    let before = files_with(&home, PERSONAL);

    let planned = erase(&sandbox, &["a", "--dry-run"]).exits(0).json();
    assert_eq!(files_with(&home, PERSONAL), before);
    let done = erase(&sandbox, &["a"]).exits(0).json();
    assert_eq!(done["erased"], planned["erased"]);
    let first = done["erased"].as_array().unwrap().iter().find(|job| job["jobId"] == "a").unwrap();
    assert_eq!(first["otherCopies"], json!([{"kind": "exports", "exports": 1}]));
    assert_eq!(files_with(&home, PERSONAL), Vec::<PathBuf>::new());
    assert_eq!(fs::read_dir(home.join("evidence-exports")).unwrap().count(), 1);

    let all = sandbox.run(&["evidence", "verify", "--all", "--json"]).exits(0).stdout;
    let erased = all.lines().filter(|line| line.contains(r#""standing":"erased""#)).count();
    assert!(erased > 1 && erased == done["erased"].as_array().unwrap().len(), "{all}");
    let gone = sandbox.run(&["evidence", "show", "a"]).exits(1).stderr;
    assert!(gone.contains("was erased at") && gone.contains("request 14"), "{gone}");

    let entries = || sandbox.run(&["audit", "tail", "-n", "99", "--json"]).stdout;
    let log = entries();
    erase(&sandbox, &["a"]).exits(0);
    assert_eq!(entries(), log);
}

#[test]
fn a_hold_or_a_running_job_stops_the_whole_erasure() {
    let sandbox = Sandbox::new();
    record(&sandbox, "free", PERSONAL, &[]);
    record(&sandbox, "held", PERSONAL, &[]);
    sandbox.run(&["evidence", "hold", "held"]).exits(0);
    assert!(erase(&sandbox, &["free", "held"]).exits(1).stderr.contains("legal hold"));
    assert!(erase(&sandbox, &["free", "nobody"]).exits(1).stderr.contains("no job"));
    assert!(erase(&sandbox, &["fre"]).exits(1).stderr.contains("whole id"));

    let store = evidence_recorder::Store::at(sandbox.path("home"));
    let recorder = evidence_recorder::Recorder::open(store).unwrap();
    let running = recorder.start(evidence_recorder::JobStart::new("atlas")).unwrap();
    assert!(
        erase(&sandbox, &["free", running.id().as_str()]).exits(1).stderr.contains("has not ended")
    );
    sandbox.run(&["evidence", "verify", "free"]).exits(0);
}

#[test]
fn it_names_a_hosts_own_entry_and_an_archives_copy() {
    let sandbox = Sandbox::new();
    let own = json!({"type": "audit", "action": "crm.lookup", "outcome": "ok", "detail": {"street": PERSONAL}});
    record(&sandbox, "a", "other", &[own]);
    let child =
        json!({"type": "job.start", "agent": "atlas", "jobId": "child", "parentJobId": "a"});
    sandbox.run_with_input(&["evidence", "record"], format!("{child}\n")).exits(0);
    let (archive, is_built) =
        (format!("file://{}", sandbox.path("archive").display()), cfg!(feature = "archive"));
    if is_built {
        sandbox.run(&["evidence", "archive", "--to", &archive]).exits(0);
    }
    let done = erase(&sandbox, &["a"]).exits(0).json();
    assert_eq!(done["children"], json!(["child"]));
    let copies = done["erased"][0]["otherCopies"].as_array().unwrap();
    assert_eq!(copies.last().unwrap(), &json!({"kind": "auditEntries", "seqs": [4]}));
    assert_eq!(erase(&sandbox, &["a"]).exits(0).json()["erased"][0]["otherCopies"], json!(copies));
    if is_built {
        assert_eq!(copies[0]["kind"], "archive");
        sandbox.run(&["evidence", "archive", "--to", &archive]).exits(0);
        assert!(
            sandbox
                .run(&["evidence", "verify", &archive])
                .exits(0)
                .stdout
                .contains("but still here: a")
        );
        let zips = files_with(&sandbox.path("archive"), "events.jsonl");
        fs::remove_file(zips.iter().find(|zip| zip.ends_with("a.zip")).unwrap()).unwrap();
        assert!(
            sandbox
                .run(&["evidence", "verify", &archive])
                .exits(0)
                .stdout
                .contains("was erased at")
        );
    }
}
