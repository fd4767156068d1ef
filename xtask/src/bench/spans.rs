//! Agent runs as an OpenTelemetry exporter sends them: protobuf, in the GenAI conventions.

use fastrand::Rng;
use prost::encoding::{bytes, fixed64, int64};
use serde_json::{Value, json};

use super::inputs::Shape;

const CALLS: usize = 9;
/// A turn before each call and one after the last, and the root.
pub(crate) const SPANS_IN_TRACE: usize = 2 * CALLS + 2;
/// An exporter's largest batch, by default.
const SPANS_IN_REQUEST: usize = 512;
const ROOT: u64 = 1 << 16;

/// The bodies in which one exporter sends this many runs.
pub(crate) fn requests(exporter: usize, traces: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(exporter as u64);
    let spans = Vec::from_iter((0..traces).flat_map(|_| trace(&mut rng)));
    spans.chunks(SPANS_IN_REQUEST).map(|spans| field(1, field(2, spans.concat()))).collect()
}

/// Each turn repeats the history, as frameworks do.
fn trace(rng: &mut Rng) -> Vec<Vec<u8>> {
    let (trace, mut spans) = (rng.u64(..), Vec::new());
    let message = |role: &str, part: Value| json!({"role": role, "parts": [part]});
    let text = |rng: &mut Rng| json!({"type": "text", "content": Shape::Code.text(rng, 300)});
    let mut history = vec![message("user", text(rng))];
    for place in 0..=CALLS {
        let (id, arguments) = (format!("call_{place}"), json!({"path": format!("{place}.py")}));
        let call = json!({"type": "tool_call", "id": id, "name": "read", "arguments": arguments});
        let reply = message("assistant", if place < CALLS { call } else { text(rng) });
        let turn = json!({
            "operation.name": "chat", "request.model": "m", "input.messages": history,
            "output.messages": [reply], "usage.input_tokens": 900, "usage.output_tokens": 80,
        });
        spans.push(span(trace, spans.len() as u64 + 1, &turn));
        if place < CALLS {
            let result = Shape::Code.text(rng, 2000);
            let call = json!({
                "operation.name": "execute_tool", "tool.name": "read", "tool.call.id": id,
                "tool.call.arguments": arguments, "tool.call.result": result,
            });
            spans.push(span(trace, spans.len() as u64 + 1, &call));
            let part = json!({"type": "tool_call_response", "id": id, "response": result});
            history.extend([reply, message("tool", part)]);
        }
    }
    spans.push(span(
        trace,
        ROOT,
        &json!({"operation.name": "invoke_agent", "agent.name": "bench"}),
    ));
    spans
}

/// A span whose attributes' names lack their `gen_ai.`. It ends at the millisecond `place`.
fn span(trace: u64, place: u64, attributes: &Value) -> Vec<u8> {
    let id = |place: u64| (trace ^ place).to_be_bytes();
    let nanos = |millis: u64| (1_800_000_000_000 + millis) * 1_000_000;
    let mut span =
        [field(1, trace.to_be_bytes().repeat(2)), field(2, id(place)), field(5, "span")].concat();
    if place != ROOT {
        span.extend(field(4, id(ROOT)));
    }
    fixed64::encode(7, &nanos(if place == ROOT { 0 } else { place - 1 }), &mut span);
    fixed64::encode(8, &nanos(place), &mut span);
    for (name, value) in attributes.as_object().into_iter().flatten() {
        let mut any = Vec::new();
        match value.as_i64() {
            Some(number) => int64::encode(3, &number, &mut any),
            None => any = field(1, value.as_str().map_or_else(|| value.to_string(), Into::into)),
        }
        span.extend(field(9, [field(1, format!("gen_ai.{name}")), field(2, any)].concat()));
    }
    field(2, span)
}

fn field(tag: u32, value: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut field = Vec::new();
    bytes::encode(tag, &value.into(), &mut field);
    field
}
