//! Policies held against jobs that the real recorder has written.
#![cfg(test)]

mod approvals;
mod calls;
mod files;
mod reading;

use evidence_policy::{Compliance, Judge, Policy};
use evidence_recorder::{Recorder, Store};
use evidence_replay::Account;
use evidence_verify::{Source, Verifier};
use serde_json::{Value, json};

fn policy(text: &str) -> Policy {
    Policy::from_bytes(text.as_bytes()).unwrap()
}

/// Records the steps as a job in `/srv/app`, and gives the outcome as JSON.
fn outcome_with(settings: &str, text: &str, steps: &[Value]) -> Value {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("kolo.json"), format!("{{evidence: {{{settings}}}}}")).unwrap();
    let start =
        json!({"type": "job.start", "agent": "a", "jobId": "j", "workspaceDir": "/srv/app"});
    let end = json!({"type": "job.end", "status": "succeeded"});
    let script: String =
        [&[start], steps, &[end]].concat().iter().map(|it| format!("{it}\n")).collect();
    let recorder = Recorder::open(Store::at(home.path())).unwrap();
    _ = recorder.record_script(script.as_bytes(), |_| {});

    let policy = policy(text);
    let (mut account, mut judge) = (Account::default(), Judge::new(&policy));
    let folder = home.path().join("evidence/j");
    let verdict = Verifier::default().verify_with(Source::StoredJob(&folder), |event| {
        account.observe(event);
        judge.observe(event, &account);
    });
    assert!(verdict.passed(), "{verdict}");
    let mut compliance = Compliance::new(&policy);
    compliance.add("j", judge.finish(&account));
    with(serde_json::to_value(&compliance).unwrap(), "verdict", compliance.reason())
}

/// The findings in brief, such as `breach 2, undecided 5`, or `pass`.
fn brief(outcome: &Value) -> String {
    let findings = outcome["findings"].as_array().unwrap().iter();
    let findings = findings.map(|it| format!("{} {}", it["outcome"].as_str().unwrap(), it["step"]));
    findings.reduce(|all, next| format!("{all}, {next}")).unwrap_or("pass".into())
}

/// Holds each job against one rule. The job's start is step 1.
#[track_caller]
fn check(rule: &str, cases: &[(&str, &[Value], &str)]) {
    let wrong = cases.iter().filter_map(|(name, steps, expected)| {
        let outcome = outcome_with("", &format!("{{rules: [{{{rule}}}]}}"), steps);
        (brief(&outcome) != *expected).then(|| format!("{name}: expected {expected}: {outcome}"))
    });
    assert_eq!(Vec::from_iter(wrong).join("\n"), "");
}

fn call(id: &str, tool: &str, args: Value) -> Value {
    json!({"type": "tool.call", "toolCallId": id, "name": tool, "args": args})
}

fn exec(id: &str, command: &str) -> Value {
    call(id, "exec", json!({"command": command}))
}

fn result(id: &str, tool: &str) -> Value {
    json!({"type": "tool.result", "toolCallId": id, "name": tool, "result": "done"})
}

fn done(id: &str) -> Value {
    result(id, "exec")
}

fn failed(id: &str) -> Value {
    with(done(id), "isError", true)
}

fn answer(id: &str, decision: &str) -> Value {
    json!({"type": "approval", "tool": "exec", "toolCallId": id, "decision": decision})
}

fn with(mut step: Value, key: &str, value: impl Into<Value>) -> Value {
    step[key] = value.into();
    step
}
