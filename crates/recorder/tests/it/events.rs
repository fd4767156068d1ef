use evidence_hash_chain::Digest;
use evidence_recorder::{
    Error, JobEnd, JobStart, ModelTurn, PrivateKey, Recorded, Recorder, Signer, Timestamp, ToolCall,
};
use serde_json::json;

use crate::home::Home;

#[test]
fn every_type_of_event() {
    let home = Home::with_settings(
        "includePrompts: true, includeReasoning: true, priceCatalogue: 'prices.json'",
    );
    let price = json!({"input": 2, "output": 10, "currency": "EUR"});
    let models = json!([{"provider": "p", "model": "priced", "price": price, "note": "ignored"}]);
    home.write("home/prices.json", json!({"version": 1, "models": models}).to_string());
    home.write("a.txt", "before");
    home.write("big.bin", vec![0; (2 << 20) + 1]);
    let data = home.data_of(&[
        json!({"type": "model.turn", "text": "😀 one", "reasoning": " why\n", "provider": "p", "model": "priced", "usage": {"input": 1000, "output": 100}}),
        json!({"type": "user.turn", "text": "go on"}),
        json!({"type": "tool.call", "toolCallId": "1", "name": "edit", "args": {"path": "a.txt"}, "meta": "a.txt"}),
        json!({"type": "approval", "tool": "edit", "decision": "allow-once", "toolCallId": "1"}),
        json!({"type": "snapshot", "tool": "edit", "paths": ["a.txt", "new.txt", "big.bin", "home"]}),
        json!({"type": "tool.result", "toolCallId": "1", "name": "edit", "result": {"content": [{"text": "a"}, {"data": 1}, {"text": "b"}]}}),
        json!({"type": "permission", "tool": "exec", "decision": "deny", "target": "rm x"}),
        json!({"type": "model.turn", "model": "free"}),
        json!({"type": "loop_guard", "reason": "identical_calls", "steps": 2, "limits": {"maxSteps": 9}}),
        json!({"type": "audit", "action": "note", "outcome": "ok", "detail": {"b": 1}}),
        json!({"type": "job.end", "status": "loop_stopped", "outputs": {"kept": "a.txt", "absent": "none"}}),
    ]);
    let text: String = data.iter().map(|data| format!("{data}\n")).collect();
    insta::with_settings!({filters => vec![
        (r#""(owner)":\{.*?\}"#, r#""$1":…"#),
        (r#""(startedAt|endedAt|ts|workspaceDir|snapshotId)":".*?""#, r#""$1":…"#),
        (r#""hash":"\w+","outcome""#, r#""hash":…,"outcome""#),
        (r#""durationMs":\d+"#, r#""durationMs":…"#),
    ]}, { insta::assert_snapshot!(text) });
}

#[test]
fn a_result_without_text_is_its_json_in_the_order_written() {
    let script = r#"{"type":"job.start","agent":"a"}
        {"type":"tool.result","toolCallId":"1","name":"t","result":{"z": 1.0, "a": [], "7": null}}
        {"type":"tool.call","toolCallId":"2","name":"t","args":{"id":9007199254740993,"__proto__":1}}"#;
    let events = Home::new().play(script).0.remove(0);
    let text = r#"{"7":null,"z":1,"a":[]}"#;
    assert_eq!(events[1]["data"]["result"], text);
    assert_eq!(events[1]["data"]["resultDigest"], json!(Digest::of(text)));
    assert_eq!(events[2]["data"]["args"], json!({"id": "9007199254740993", "__proto___": 1}));
}

#[test]
fn a_very_long_list_of_files_is_split() {
    let paths: Vec<_> =
        (0..1000).map(|index| format!("{}{index}", "absent/".repeat(400))).collect();
    let data = Home::new().data_of(&[json!({"type": "snapshot", "tool": "edit", "paths": paths})]);
    let counts: Vec<_> =
        data.iter().filter_map(|event| Some(event.get("files")?.as_array()?.len())).collect();
    assert_eq!((counts.len(), counts.iter().sum()), (2, 1000));
}

#[test]
fn the_event_cap_counts_what_it_leaves_out() {
    let call = json!({"type": "tool.call", "toolCallId": "1", "name": "t"});
    let deny = json!({"type": "permission", "tool": "t", "decision": "deny"});
    let home = Home::with_settings("maxEvents: 3, maxLinkedJobs: 0");
    let data = home.data_of(&[call.clone(), call.clone(), call.clone(), deny, call]);
    assert_eq!(data.len(), 5);
    assert_eq!((&data[3]["reason"], &data[3]["events"]), (&json!("max_events"), &json!(3)));
    assert_eq!(
        data[4]["dropped"],
        json!({"events": {"tool.call": 2, "audit": 1, "permission": 1}, "denials": 1})
    );
    assert_eq!(data[4]["toolCalls"], 4);
    assert!(home.audit_text().contains("agent.permission_denied"));
}

#[test]
fn a_job_that_just_fills_its_cap_is_not_truncated() {
    let data =
        Home::with_settings("maxEvents: 2").data_of(&[json!({"type": "user.turn", "text": ""})]);
    assert_eq!((data.len(), data[2].get("dropped")), (3, None));
}

#[test]
fn the_byte_cap_stops_the_log() {
    let result = json!({"type": "tool.result", "toolCallId": "1", "name": "t", "result": "word ".repeat(400)});
    let data =
        Home::with_settings("maxBytesPerJob: 4000, maxLinkedJobs: 0").data_of(&vec![result; 5]);
    assert_eq!(data[3]["reason"], "max_bytes");
    assert_eq!(data[4]["dropped"]["events"], json!({"tool.result": 3}));
}

#[test]
fn threads_share_a_job_and_lose_nothing() {
    let home = Home::new();
    let job = home.recorder().start(JobStart::new("atlas")).unwrap();
    let late = job.handle();
    std::thread::scope(|scope| {
        for handle in vec![job.handle(); 8] {
            scope.spawn(move || {
                (0..100).for_each(|_| _ = handle.model_turn(ModelTurn::default()).unwrap())
            });
        }
    });
    job.finish(JobEnd::new("succeeded")).unwrap();
    let events = home.events(late.id());
    assert!(events[1..801].iter().zip(1..).all(|(event, index)| event["data"]["index"] == index));
    assert!(matches!(late.user_turn("too late"), Err(Error::Ended(_))));
}

#[test]
fn the_clock_and_the_signer_are_the_hosts() {
    let (home, key) = (Home::new(), PrivateKey::from_seed(&[3; 32]));
    let store = home.store.clone().with_clock(|| Timestamp::from_millis(86_400_000));
    let job = Recorder::builder(store)
        .signer(key.clone())
        .open()
        .unwrap()
        .start(JobStart::new("a"))
        .unwrap();
    assert_eq!(job.tool_call(ToolCall::new("1", "t", "x")).unwrap(), Recorded::Stored(2));
    let manifest = job.finish(JobEnd::new("two\nlines")).unwrap().unwrap();
    assert_eq!(
        (&*manifest.ended_at, &*manifest.status),
        ("1970-01-02T00:00:00.000Z", r"two\nlines")
    );
    assert_eq!(manifest.signer.public_key, key.public_key());
    assert!(!home.store.key_path().exists());
    home.events(&manifest.job_id);
}
