//! One small run in each dialect.

use serde_json::json;

use crate::rig::{Rig, span, with_event};

#[test]
fn open_inference_with_langchains_envelopes() {
    let asked = "llm.output_messages.0.message.tool_calls.0.tool_call";
    let turn = json!({
        "openinference.span.kind": "LLM", "llm.token_count.prompt": 100, "llm.token_count.completion": 5,
        "llm.token_count.prompt_details.cache_read": 60, "metadata": {"user_id": "u1", "thread_id": "s1"},
        "llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Go.",
        format!("{asked}.id"): "c1", format!("{asked}.function.name"): "read", format!("{asked}.function.arguments"): {"path": "a"},
    });
    let output = json!({"type": "tool", "data": {"content": "gone", "tool_call_id": "c1", "status": "error"}});
    let call = json!({"openinference.span.kind": "TOOL", "tool.name": "read", "input.value": "a", "output.value": output});
    let root = span([1, 0], [0, 5], json!({"openinference.span.kind": "CHAIN"}));
    insta::assert_snapshot!(
        Rig::new().send(&[span([2, 1], [1, 2], turn), span([3, 1], [3, 4], call), root]).jobs()
    );
}

#[test]
fn vercels_own_names_with_a_client_span_inside() {
    let turn = json!({"ai.operationId": "ai.generateText.doGenerate", "ai.usage.inputTokens": 9, "ai.usage.outputTokens": 1, "ai.response.text": "[1]"});
    let client = json!({"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 9});
    let call = json!({"ai.operationId": "ai.toolCall", "ai.toolCall.name": "add", "ai.toolCall.id": "c1", "ai.toolCall.args": {"n": 1}, "ai.toolCall.result": "\"two\""});
    let root = json!({"ai.operationId": "ai.generateText", "ai.telemetry.functionId": "sums", "ai.prompt": {"prompt": "Add."}, "ai.usage.inputTokens": 9});
    let spans = [
        span([3, 2], [1, 2], client),
        span([4, 2], [2, 3], call),
        span([2, 1], [1, 4], turn),
        span([1, 0], [0, 5], root),
    ];
    insta::assert_snapshot!(Rig::new().send(&spans).jobs());
}

#[test]
fn content_in_events_or_hidden() {
    let run = |text: &str| {
        let turn = span([2, 1], [1, 2], json!({"gen_ai.operation.name": "chat"}));
        let turn = with_event(
            with_event(turn, "gen_ai.user.message", json!({"content": text})),
            "gen_ai.choice",
            json!({"message": text}),
        );
        let call = span(
            [3, 1],
            [3, 4],
            json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "t"}),
        );
        let mut root = span([1, 0], [0, 5], json!({"gen_ai.operation.name": "invoke_agent"}));
        root["status"] = json!({"code": 2, "message": "out of turns"});
        Rig::new()
            .send(&[turn, with_event(call, "gen_ai.choice", json!({"message": text})), root])
            .jobs()
    };
    insta::assert_snapshot!(run(r#"[{"text": "Hello"}]"#) + &run("[REDACTED]"));
}

#[test]
fn a_call_that_holds_turns_and_calls_is_a_sub_agent() {
    let turn = |ids, times| span(ids, times, json!({"gen_ai.operation.name": "chat"}));
    let call = |ids, times, name| {
        span(ids, times, json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}))
    };
    let root = json!({"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "outer"});
    let spans = [
        turn([2, 1], [1, 2]),
        turn([4, 3], [3, 4]),
        call([5, 3], [4, 5], "read"),
        call([3, 1], [2, 6], "ask"),
        turn([7, 6], [7, 8]),
        call([6, 1], [6, 9], "summarise"),
        span([1, 0], [0, 10], root),
    ];
    insta::assert_snapshot!(Rig::new().send(&spans).jobs());
}
