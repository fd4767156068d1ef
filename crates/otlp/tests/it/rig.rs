use std::sync::Arc;
use std::time::Duration;

use evidence_otlp::{Encoding, Request, Traces};
use evidence_recorder::{Intake, Recorder, Sender, Store};
use evidence_verify::{Source, Verifier};
use serde_json::{Value, json};

pub(crate) struct Rig {
    pub(crate) store: Store,
    pub(crate) traces: Traces,
    home: tempfile::TempDir,
}

fn attributes(attributes: &Value) -> Value {
    let value = |value: &Value| match value {
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        other => json!({"stringValue": other.to_string()}),
    };
    attributes
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, it)| json!({"key": key, "value": value(it)}))
        .collect()
}

/// A span that lasts from one second to another. The parent 0 is none.
pub(crate) fn span([id, parent]: [u64; 2], [start, end]: [u64; 2], fields: Value) -> Value {
    let nanos = |second: u64| ((1_800_000_000 + second) * 1_000_000_000_u64).to_string();
    json!({
        "traceId": "ab".repeat(16), "spanId": format!("{id:016x}"), "name": format!("span {id}"),
        "parentSpanId": if parent == 0 { String::new() } else { format!("{parent:016x}") },
        "startTimeUnixNano": nanos(start), "endTimeUnixNano": nanos(end), "attributes": attributes(&fields),
    })
}

pub(crate) fn with_event(mut span: Value, name: &str, fields: Value) -> Value {
    let event = json!({"name": name, "attributes": attributes(&fields)});
    span["events"] =
        span["events"].as_array().into_iter().flatten().cloned().chain([event]).collect();
    span
}

pub(crate) fn request(spans: &[Value]) -> Request {
    let body = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]});
    Request::decode(body.to_string().as_bytes(), Encoding::Json).unwrap()
}

fn open(store: &Store) -> Traces {
    let traces = Traces::new(Arc::new(Intake::new(Recorder::open(store.clone()).unwrap(), 2)));
    traces.resume(true).unwrap();
    traces
}

impl Rig {
    pub(crate) fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path());
        Self { traces: open(&store), store, home }
    }

    pub(crate) fn restarted(self) -> Self {
        drop(self.traces);
        Self { traces: open(&self.store), store: self.store, home: self.home }
    }

    pub(crate) fn send(&self, spans: &[Value]) -> &Self {
        self.traces.receive(&Sender::named("tester", "otlp"), &request(spans)).unwrap();
        self
    }

    pub(crate) fn close(&self) -> &Self {
        assert!(self.traces.close_idle(Duration::ZERO).is_empty());
        self
    }

    /// Each job, with a line for each event.
    pub(crate) fn jobs(&self) -> String {
        const SHOWN: &str = "agent sessionKey user promptChars usage excerpt toolCallId name args result isError error reason status";
        let job = |job: evidence_store::StoredJob| {
            let mut text = String::new();
            let verdict =
                Verifier::default().verify_with(Source::StoredJob(&job.folder()), |event| {
                    text += &event.type_name;
                    text += if event.data.field("parentJobId").is_null() { "" } else { " (child)" };
                    for name in SHOWN.split(' ').filter(|name| !event.data.field(name).is_null()) {
                        text += &format!(" {name}={}", event.data.field(name).source());
                    }
                    text += "\n";
                });
            assert!(verdict.passed(), "{verdict}");
            text
        };
        let mut jobs = Vec::from_iter(self.store.jobs().unwrap().into_iter().map(job));
        jobs.sort();
        jobs.join("\n")
    }
}
