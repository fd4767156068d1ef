//! The folds, fed with logs that are made up on the spot.
#![cfg(test)]

mod figures;
mod files;
mod report;
mod states;

use evidence_bundle_format::Event;
use evidence_canonical_json::Document;
use evidence_replay::Replay;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

type Step = (&'static str, Value);

/// A replay of these events, one a second.
fn replay(steps: &[Step]) -> Replay {
    let mut replay = Replay::default();
    for (index, (kind, data)) in steps.iter().enumerate() {
        let ts = format!("2027-01-02T03:{:02}:{:02}.000Z", index / 60 % 60, index % 60);
        observe(&mut replay, &ts, kind, &data.to_string());
    }
    replay
}

fn summary(steps: &[Step]) -> Value {
    serde_json::to_value(&replay(steps).account().summary).unwrap()
}

fn observe(replay: &mut Replay, ts: &str, kind: &str, data: &str) {
    let (seq, zeros) = (replay.total() + 1, "0".repeat(64));
    let line = format!(
        r#"{{"seq":{seq},"ts":"{ts}","type":"{kind}","jobId":"j","data":{data},"prev":"{zeros}","hash":"{zeros}"}}"#
    );
    replay.observe(&Event::read(Document::parse(line).unwrap().root()).unwrap());
}

fn call(id: impl ToString, name: &str, args: Value) -> Step {
    ("tool.call", json!({"toolCallId": id.to_string(), "name": name, "args": args}))
}

fn result(id: impl ToString, mut data: Value) -> Step {
    data["toolCallId"] = id.to_string().into();
    ("tool.result", data)
}

fn seeded() -> Config {
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}
