//! Secrets that only a job's earlier events give away, and calls that cannot be read.

use evidence_hash_chain::Digest;
use serde_json::{Value, json};

use crate::home::Home;

fn password() -> String {
    ["Otter", "lamp!47"].join("-")
}

fn call(id: &str, command: &str) -> Value {
    json!({"type": "tool.call", "toolCallId": id, "name": "exec", "args": {"command": command}})
}

fn result(id: &str, result: impl Into<Value>) -> Value {
    json!({"type": "tool.result", "toolCallId": id, "name": "exec", "result": result.into()})
}

fn script(steps: impl IntoIterator<Item = Value>) -> String {
    steps.into_iter().map(|step| format!("{step}\n")).collect()
}

#[test]
fn a_secret_of_a_prompt_that_is_not_stored_is_masked_everywhere() {
    let (home, secret) = (Home::new(), password());
    let (jobs, remarks) = home.play(script([
        json!({"type": "job.start", "agent": "atlas", "prompt": format!("The password is {secret}")}),
        json!({"type": "model.turn", "text": secret, "error": secret}),
        json!({"type": "user.turn", "text": secret}),
        json!({"type": "tool.call", "toolCallId": "1", "name": "t", "args": [secret], "meta": [secret]}),
        json!({"type": "tool.result", "toolCallId": "1", "name": "t", "result": {"a": secret}, "error": secret}),
        json!({"type": "permission", "tool": "t", "decision": "deny", "target": secret, "reason": secret}),
        json!({"type": "loop_guard", "reason": secret, "summary": secret, "limits": [secret]}),
        json!({"type": "file.change", "path": format!("a/{secret}"), "before": null, "after": "1"}),
        json!({"type": "snapshot", "tool": "t", "paths": [format!("b/{secret}")]}),
        json!({"type": "audit", "action": "a", "outcome": "ok", "detail": {"a": secret}}),
        json!({"type": "job.end", "status": "failed", "summary": secret, "error": secret}),
        json!({"type": "job.start", "agent": "atlas"}),
        json!({"type": "model.turn", "text": secret}),
        json!({"type": "job.end", "status": "succeeded"}),
    ]));
    assert_eq!(remarks, [""; 0]);
    let stored = json!(jobs[0]).to_string() + &home.audit_text();
    assert!(
        !stored.contains("Otter") && !stored.contains(&Digest::of(&secret).to_string()),
        "{stored}"
    );
    assert_eq!(jobs[1][1]["data"]["excerpt"], secret, "each job has its own memory");
}

#[test]
fn no_digest_confirms_a_password_that_its_context_gave_away() {
    let typed = json!({"chars": "swordfish\n"});
    let data = Home::new().data_of(&[
        call("1", "printenv DB_PASSWORD"),
        result("1", password() + "\n"),
        json!({"type": "model.turn", "text": format!("Using {}.", password())}),
        call("2", &format!("login {}", password())),
        result("2", "Password: "),
        json!({"type": "tool.call", "toolCallId": "3", "name": "write_stdin", "args": typed}),
        json!({"type": "approval", "tool": "write_stdin", "decision": "allow", "args": typed}),
        json!({"type": "approval", "tool": "write_stdin", "decision": "allow", "toolCallId": "3"}),
    ]);
    let expected = [
        (2, "resultDigest", "[redacted]\n"),
        (3, "textDigest", "Using [redacted]."),
        (4, "argsDigest", r#"{"command":"login [redacted]"}"#),
        (6, "argsDigest", r#"{"chars":"[redacted]\n"}"#),
        (7, "argsDigest", r#"{"chars":"[redacted]\n"}"#),
        (8, "argsDigest", r#"{"chars":"[redacted]\n"}"#),
    ];
    for (index, field, masked) in expected {
        assert_eq!(
            (&data[index][field], &data[index]["digestMasked"]),
            (&json!(Digest::of(masked)), &json!(true)),
            "{index}"
        );
    }
    assert_eq!((&data[2]["resultChars"], &data[3]["textChars"]), (&json!(11), &json!(17)));
}

#[test]
fn a_clipped_text_keeps_its_raw_digest() {
    let text = format!("{} {}", password(), "and more ".repeat(100));
    let data = Home::new().data_of(&[
        result("1", format!("PASSWORD={}", password())),
        json!({"type": "model.turn", "text": text}),
    ]);
    assert!(data[2]["excerpt"].as_str().unwrap().starts_with("[redacted] and"));
    assert_eq!(
        (&data[2]["textDigest"], &data[2]["digestMasked"]),
        (&json!(Digest::of(&text)), &Value::Null)
    );
}

/// The script is long enough to be redacted on several threads.
#[test]
fn a_secret_is_masked_from_the_event_that_shows_it_and_not_before() {
    let steps = (0..400).flat_map(|index| {
        let (value, padding) = (format!("Zq8Xw{index}Lm5Tr"), "filler ".repeat(500));
        [format!("{value} {padding}"), format!("PASSWORD={value}"), format!("{value} {padding}")]
            .map(|text| result("1", text))
    });
    let data = Home::new().data_of(&Vec::from_iter(steps));
    for three in data[1..1201].chunks(3) {
        let is_masked =
            |index: usize| three[index]["result"].as_str().unwrap().contains("[redacted]");
        assert_eq!([0, 1, 2].map(is_masked), [false, true, true]);
    }
}

#[test]
fn an_id_with_a_prefix_is_no_secret() {
    let id = "zork_Zq8Xw3Lm5Tr7Kd2Vb9Nc4Hs6";
    let data = Home::new().data_of(&[call(id, "ls"), result(id, id)]);
    assert_eq!((&data[2]["toolCallId"], &data[2]["result"]), (&json!(id), &json!("[redacted]")));
}

#[test]
fn a_call_says_whether_its_command_can_be_read() {
    let padded = format!("PASSWORD=abc1 ls{};reboot", " ".repeat(20_000));
    let data = Home::new().data_of(&[
        call("1", "ls"),
        call("2", "PASSWORD=x1;reboot"),
        call("3", "password='touch marker'; eval \"$password\""),
        call("4", &padded),
    ]);
    let obscured = Vec::from_iter(data[1..5].iter().map(|call| call["obscured"].as_bool()));
    assert_eq!(obscured, [None, Some(false), Some(true), Some(false)]);
    assert_eq!(data[2]["args"]["command"], "PASSWORD=[redacted];reboot");
    assert_eq!(
        data[4]["args"]["command"],
        "PASSWORD=[redacted] ls [20000 bytes of white space] ;reboot"
    );
    assert_eq!(data[4]["digestMasked"], true, "all but the password can be read back");
}
