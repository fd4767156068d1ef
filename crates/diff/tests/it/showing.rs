//! The diffs that pages and terminals show.

use evidence_recorder::{JobHandle, ToolCall};
use serde_json::json;

use crate::{record, report};

fn shown(act: impl FnOnce(&JobHandle)) -> String {
    let job = record(|job, _| act(job));
    let job = evidence_diff::with_stored_diffs(job.inspect(), &job.stored);
    let lines = job.diffs().iter().flat_map(|change| {
        let lines = change.lines.iter().map(|(kind, line)| format!("{}{line}", kind.sign()));
        lines.chain(change.note.clone())
    });
    Vec::from_iter(lines).join("\n")
}

#[test]
fn secrets_are_masked_in_every_file_and_escapes_are_spelt_out() {
    let text = shown(|job| {
        report(job, "notes", None, Some("try k8Qz2vLp0xWm\u{1b}[2J\n"));
        let env = |port| format!("DB_PASSWORD=k8Qz2vLp0xWm\nPORT={port}\n");
        report(job, ".env", Some(&env(1)), Some(&env(2)));
        report(job, "api.key", None, Some("plainlooking\n"));
    });
    assert!(
        text.contains(" DB_PASSWORD=[redacted]\n-PORT=1\n+PORT=2\nSecrets are masked"),
        "{text}"
    );
    assert!(text.contains(r"+try [redacted]\u{1b}[2J"), "{text}");
    assert!(!text.contains("k8Qz") && !text.contains("plainlooking"), "{text}");
}

#[test]
fn a_secret_that_only_the_recorder_knew_is_not_shown() {
    let text = shown(|job| {
        let args = json!({"password": "k8Qz2vLp0xWm", "read": " 1\tport=1\n 2\tkey=", "new": "2"});
        job.tool_call(ToolCall::new("1", "login", &args)).unwrap();
        report(
            job,
            "notes",
            Some("k8Qz2vLp0xWm\n"),
            Some("k8Qz2vLp0xWm\nport=2\nkey=k8Qz2vLp0xWm\n"),
        );
    });
    assert!(
        text.contains(" [redacted]\n+port=2\n+key=[redacted]\n") && !text.contains("k8Qz"),
        "{text}"
    );
}

#[test]
fn a_secret_that_was_learnt_later_costs_only_its_own_line() {
    let act = |job: &JobHandle| {
        let notes = |port| format!("use k8Qz2vLp0xWm\nport {port}\n");
        report(job, "notes", Some(&notes(1)), Some(&notes(2)));
        job.tool_call(ToolCall::new("1", "login", &json!({"password": "k8Qz2vLp0xWm"}))).unwrap();
    };
    let text = shown(act);
    assert!(text.contains(" [redacted]\n-port 1\n+port 2\n") && !text.contains("k8Qz"), "{text}");
    let job = record(|job, _| act(job));
    assert!(job.in_bundle(|changes| changes.earlier("notes").is_err()));
}

#[test]
fn what_is_left_out_is_named() {
    let text = shown(|job| {
        report(job, "logo", None, Some("\0"));
        report(job, "ends", Some("a\n"), Some("a\r\n"));
        report(job, "long", None, Some(&"line\n".repeat(9000)));
    });
    assert!(
        text.starts_with("Not shown: it is not UTF-8 text.\n@@ -1 +1 @@\n-a\n+a\\r\n"),
        "{text}"
    );
    assert!(text.lines().count() < 600 && text.ends_with("has it all."), "{text}");
}
