use std::fs;

use evidence_hash_chain::Digest;
use evidence_recorder::{Error, JobStart};
use serde_json::json;

use crate::home::Home;

fn token() -> String {
    format!("{}_{}", "ghp", "Zq8Xw3Lm5".repeat(4))
}

#[test]
fn no_field_lets_a_secret_through() {
    let home = Home::with_settings("includePrompts: true, includeReasoning: true");
    let fields_by_type = [
        (
            "job.start",
            "agent sessionKey kind prompt provider model runId workspaceDir parentJobId policyDigest inventoryDigest user",
        ),
        ("model.turn", "text reasoning provider model profileId stopReason error"),
        ("user.turn", "text"),
        ("tool.call", "toolCallId name args meta"),
        ("tool.result", "toolCallId name result error"),
        ("snapshot", "tool toolCallId"),
        ("file.change", "path toolCallId"),
        ("permission", "tool class target rule reason"),
        ("approval", "tool decision toolCallId ruleId approvalId approver answer stepId"),
        ("loop_guard", "reason summary limits"),
        ("audit", "action outcome detail"),
        ("job.end", "status summary error"),
    ];
    let mut script = String::new();
    for (kind, fields) in fields_by_type {
        let mut step = match kind {
            "snapshot" => json!({"paths": [token()]}),
            "permission" => json!({"decision": "deny"}),
            "job.end" => json!({"outputs": {token(): token()}}),
            _ => json!({}),
        };
        step["type"] = json!(kind);
        for field in fields.split(' ') {
            let is_free_form =
                ["args", "meta", "result", "limits", "detail", "answer"].contains(&field);
            step[field] = if is_free_form {
                json!({token(): [token()], "text": token()})
            } else {
                json!(token())
            };
        }
        script += &format!("{step}\n");
    }
    assert_eq!(home.play(script).1, [r#"UnknownDecision(9, "[redacted:github]")"#]);
    let folder = home.store.jobs().unwrap()[0].folder();
    let stored = ["events.jsonl", "manifest.json"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap());
    let stored = stored.concat() + &home.audit_text();
    assert!(stored.matches("[redacted").count() > 60);
    assert!(!stored.contains(&token()[4..12]), "{stored}");
}

#[test]
fn a_job_id_cannot_be_a_secret() {
    let start = JobStart { job_id: token().parse().ok(), ..JobStart::new("atlas") };
    assert!(matches!(Home::new().recorder().start(start), Err(Error::SecretJobId)));
}

#[test]
fn a_digest_cannot_confirm_a_guessed_password() {
    let args = json!({"user": "app", "password": "tiger".to_owned() + "lily7"});
    let data = Home::new().data_of(&[
        json!({"type": "approval", "tool": "t", "decision": "allow", "args": args}),
        json!({"type": "tool.call", "toolCallId": "1", "name": "t", "args": args}),
        json!({"type": "approval", "tool": "t", "decision": "allow", "toolCallId": "1"}),
        json!({"type": "tool.result", "toolCallId": "1", "name": "t", "result": args}),
        json!({"type": "model.turn", "text": args.to_string()}),
    ]);
    let masked = r#"{"password":"[redacted]","user":"app"}"#;
    for (event, digest) in data[1..].iter().zip([
        "argsDigest",
        "argsDigest",
        "argsDigest",
        "resultDigest",
        "textDigest",
    ]) {
        assert_eq!(
            (&event[digest], &event["digestMasked"]),
            (&json!(Digest::of(masked)), &json!(true))
        );
    }
    assert_eq!(data[4]["resultChars"], masked.len());
}

#[test]
fn other_digests_are_of_the_raw_value() {
    let long = format!("PASSWORD={}\n{}", "tigerlily7", "é ".repeat(9000));
    let results = [token(), long]
        .map(|text| json!({"type": "tool.result", "toolCallId": "1", "name": "t", "result": text}));
    let data = Home::new().data_of(&results);
    for (event, step) in data[1..].iter().zip(&results) {
        assert_eq!(event["resultDigest"], json!(Digest::of(step["result"].as_str().unwrap())));
        assert_eq!(event.get("digestMasked"), None);
    }
    assert_eq!(data[2]["resultClipped"], true);
    assert!((8190..=8192).contains(&data[2]["result"].as_str().unwrap().len()));
}

#[test]
fn by_default_prompts_and_reasoning_are_not_stored() {
    let turn = json!({"type": "model.turn", "text": "said ".repeat(200), "reasoning": "thought", "error": "no ".repeat(400)});
    let data = Home::new().data_of(&[json!({"type": "user.turn", "text": "asked"}), turn]);
    assert_eq!(data[1], json!({"textDigest": Digest::of("asked"), "textChars": 5}));
    assert_eq!(data[2]["excerpt"].as_str().unwrap().len(), 512);
    assert_eq!([&data[2]["excerptClipped"], &data[2]["errorClipped"]], [true, true]);
    assert!(!data[2].to_string().contains("reasoning") && data[0].get("prompt").is_none());
}
