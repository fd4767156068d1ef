//! When recording fails.

use std::sync::atomic::Ordering;

use evidence_mcp_proxy::Passage;
use serde_json::{Value, json};

use crate::rig::{Rig, call, text};

fn refusal(passage: Passage) -> Value {
    let Passage::Refuse(line) = passage else { panic!("the line was forwarded") };
    serde_json::from_str(&line).unwrap()
}

#[test]
fn calls_go_on_and_the_job_says_what_happened_even_if_it_could_not_start_at_first() {
    for failing in [0, 1] {
        let mut rig = Rig::new();
        for id in 0..3 {
            rig.disk_is_full.store(id == failing, Ordering::SeqCst);
            rig.client(call(id, "a", json!({})));
            rig.server(text(id, "done"));
        }
        assert!(rig.warnings.lock().unwrap()[0].contains("disk full"));
        let job = rig.one_job();
        assert_eq!(job.fields("job.end", &["status"]), json!([["failed"]]));
        assert!(job.end()["error"].as_str().unwrap().starts_with("recording failed (failures: 2;"));
        assert_eq!(job.data("tool.result").len(), 2);
        assert!(job.has_lost_steps);
    }
}

#[test]
fn a_lasting_failure_does_not_flood_standard_error() {
    let mut rig = Rig::new();
    rig.client(call("first", "a", json!({})));
    rig.disk_is_full.store(true, Ordering::SeqCst);
    (0..500).for_each(|id| rig.client(call(id, "a", json!({}))));
    assert!((1..20).contains(&rig.warnings.lock().unwrap().len()));
}

#[test]
fn strict_refuses_every_request_of_the_line_until_recording_works_again() {
    let mut rig = Rig::with(|options, _| options.strict = true);
    rig.client(call(0, "a", json!({})));
    rig.disk_is_full.store(true, Ordering::SeqCst);
    let ping = json!({ "id": 2, "method": "ping" });
    rig.client(&ping);

    let single = refusal(rig.offer(call("1", "b", json!({}))));
    assert_eq!((&single["id"], &single["error"]["code"]), (&json!("1"), &json!(-32603)));
    let batch = refusal(rig.offer(json!([call(1, "b", json!({})), ping, { "method": "note" }])));
    assert_eq!([&batch[0]["id"], &batch[1]["id"], &batch[2]], [&json!(1), &json!(2), &Value::Null]);
    assert_eq!(refusal(rig.offer(r#"{"method":"tools/call",}"#))["id"], Value::Null);

    rig.disk_is_full.store(false, Ordering::SeqCst);
    rig.client(call(1, "c", json!({})));
    rig.server(json!([text(1, "C"), text(0, "A")]));
    let results = rig.one_job().fields("tool.result", &["name", "result"]);
    assert_eq!(results, json!([["c", "C"], ["a", "A"]]));
}

#[test]
fn strict_refuses_calls_while_recording_is_switched_off() {
    let mut rig = Rig::with(|options, settings| (options.strict, settings.enabled) = (true, false));
    assert_eq!(refusal(rig.offer(call(0, "a", json!({}))))["id"], 0);
}

#[test]
fn a_job_that_starts_only_at_the_end_admits_the_calls_before_it() {
    let mut rig = Rig::new();
    rig.disk_is_full.store(true, Ordering::SeqCst);
    rig.client(call(0, "a", json!({})));
    rig.server(text(0, "done"));
    rig.disk_is_full.store(false, Ordering::SeqCst);
    let job = rig.one_job();
    assert!(job.data("gap")[0]["reason"].as_str().unwrap().contains("disk full"));
    assert!(job.has_lost_steps);
}

#[test]
fn the_refusal_of_a_broken_call_has_its_id_wherever_that_stands() {
    for (line, id) in [
        (r#"{"id":7,"method":"tools/call","params":{"id":1,}}"#, json!(7)),
        (r#"{"method":"tools/call","params":{"id":1,"a":"}\"",},"id":"x"}"#, json!("x")),
        (r#"{"id":7,"method":"resources/read","params":{"uri":"#, json!(7)),
    ] {
        let mut rig = Rig::with(|options, _| options.strict = true);
        assert_eq!(refusal(rig.offer(line))["id"], id, "{line}");
    }
}
