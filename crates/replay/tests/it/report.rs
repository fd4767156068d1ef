use evidence_bundle_format::{FileEntry, JobFacts, Manifest, Timestamp, printable};
use evidence_replay::ExportFacts;
use evidence_signing::PrivateKey;
use evidence_verify::Digest;
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::{Step, call, replay, result, seeded};

fn report(steps: &[Step]) -> String {
    let (key, root) = (PrivateKey::from_seed(&[7; 32]), Digest::of(b"root"));
    let (id, log, now) = ("j".parse().unwrap(), FileEntry::of(b""), Timestamp::from_millis(0));
    let facts = JobFacts { count: 1, root: Some(root), ..JobFacts::default() };
    let manifest = Manifest::for_ended_job(id, facts, log, now, &key).unwrap();
    replay(steps).account().report(&ExportFacts {
        manifest: &manifest,
        export_key: manifest.signer.key_id,
        objects_included: 1,
        objects_missing: &[Digest::of(b"gone")],
        objects_withheld: &[Digest::of(b"secret")],
        audit_entries: 2,
    })
}

/// A job with every section of the report, and with `text` in every place that a caller fills.
fn job(text: &str) -> Vec<Step> {
    let file = |path: &str, contents: &[u8]| json!({"path": path, "existed": true, "hash": Digest::of(contents), "size": contents.len()});
    let cost = json!({"source": text, "totals": {text: 0.25}, "lines": [
        {"model": text, "input": 1200, "output": 80, "amount": 0.25, "price": {"currency": text}},
        {"model": "local", "input": 5, "output": 1},
    ]});
    vec![
        ("job.start", json!({"agent": text, "sessionKey": text, "model": text, "prompt": text})),
        ("model.turn", json!({"excerpt": text, "excerptClipped": true, "usage": {"input": 1205}})),
        ("user.turn", json!({"text": text})),
        call(1, text, json!({"command": text})),
        ("permission", json!({"tool": text, "decision": "deny", "target": text, "reason": text})),
        result(1, json!({"isError": true, "error": text, "durationMs": 1499.6})),
        call(2, "edit", json!({"path": format!("/srv/{text}")})),
        ("snapshot", json!({"files": [file("~.env", b"secret"), file("~old", b"gone")]})),
        result(2, json!({"outcome": "unknown"})),
        ("truncated", json!({})),
        (
            "job.end",
            json!({"status": text, "summary": text, "error": text, "cost": cost,
            "outputs": {text: {"path": text}}, "interrupted": true, "torn": {"size": 17},
            "badLines": 1, "lostEvents": 2, "dropped": {"events": {"permission": 3, text: 1}, "denials": 2}}),
        ),
    ]
}

/// What a Markdown parser makes of a document, but for the contents of its code.
fn structure(markdown: &str) -> Vec<String> {
    let mut in_code = false;
    let outside_code = Parser::new_ext(markdown, Options::all()).filter(|event| {
        in_code = (in_code || matches!(event, Event::Start(Tag::CodeBlock(_))))
            && !matches!(event, Event::End(TagEnd::CodeBlock));
        !in_code && !matches!(event, Event::Code(_) | Event::Text(_))
    });
    outside_code.map(|event| format!("{event:?}")).collect()
}

#[test]
fn a_report_says_what_happened_and_what_is_missing() {
    insta::assert_snapshot!(report(&job("text")));
}

#[test]
fn a_long_report_lists_only_what_went_wrong() {
    let calls = (0..2500).flat_map(|id| {
        [call(id, "read", json!({"path": id})), result(id, json!({"isError": id == 1234}))]
    });
    let report = report(&calls.collect::<Vec<_>>());
    assert!(report.contains("The 2,499 calls that succeeded are not listed"), "{report}");
    assert!(report.contains("| 2469 | `read` | `1234` | **failed** |"), "{report}");
    assert!(report.lines().count() < 100, "{report}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn recorded_text_stays_text(
        text in "(`|```|\\||\\\\|\n|\r|\t| |# PASS|<b>|\\*|\\[a\\]\\(b\\)|\u{1b}|\u{202e}){0,8}x(`|\\||\\\\|\n| ){0,4}"
    ) {
        let hostile = report(&job(&text));
        prop_assert_eq!(structure(&hostile), structure(&report(&job("text"))), "{}", hostile);
        let shown = Parser::new_ext(&hostile, Options::all()).filter_map(|event| match event {
            Event::Code(text) | Event::Text(text) => Some(text.to_string()),
            _ => None,
        });
        let agent = format!("Agent{}Session", printable(&text));
        prop_assert!(shown.collect::<String>().contains(&agent), "{}", hostile);
        prop_assert!(!hostile.contains(['\u{1b}', '\u{202e}', '\r']) && !hostile.contains("\n# PASS"), "{}", hostile);
    }
}
