//! What the server asks of the client's user and model.

use std::sync::atomic::Ordering;

use evidence_mcp_proxy::Passage;
use serde_json::{Value, json};

use crate::rig::{Job, Rig, call, reply, request, text};

fn form(message: &str, properties: Value) -> Value {
    let params = json!({ "message": message, "requestedSchema": { "properties": properties } });
    request(0, "elicitation/create", params)
}

pub(crate) fn which_region() -> Value {
    form("Which region?", json!({ "region": { "type": "string" } }))
}

pub(crate) fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

fn needs(id: u32, question: Value, state: Value) -> Value {
    let requests = json!({ "q": question });
    reply(
        id,
        json!({ "resultType": "input_required", "inputRequests": requests, "requestState": state }),
    )
}

fn retry(mut call: Value, answer: Value, state: Value) -> Value {
    call["params"]["inputResponses"] = json!({ "q": answer });
    call["params"]["requestState"] = state;
    call
}

/// One call, during which the server asks and the client answers.
fn asked(question: Value, answer: Value) -> Job {
    let mut rig = Rig::new();
    rig.client(call(0, "deploy", json!({ "app": "shop" })));
    rig.server(question);
    rig.client(reply(0, answer));
    rig.server(text(0, "done"));
    rig.one_job()
}

#[test]
fn an_answer_is_an_approval_of_its_call_in_either_revision() {
    let (answer, arguments) = (accept(json!({ "region": "north" })), json!({ "app": "shop" }));
    let mut rig = Rig::new();
    rig.client(call(0, "deploy", arguments.clone()));
    rig.server(needs(0, which_region(), json!("s")));
    rig.client(retry(call(1, "deploy", arguments), answer.clone(), json!("s")));
    rig.server(text(1, "done"));

    for job in [rig.one_job(), asked(which_region(), answer)] {
        let field = json!({ "name": "region", "formLabel": "Which region?", "value": "north" });
        let answer = json!({ "question": "Which region?", "fields": [field] });
        let digest = &job.data("tool.call")[0]["argsDigest"];
        assert_eq!(
            job.fields("approval", &["tool", "toolCallId", "argsDigest", "decision", "answer"]),
            json!([["deploy", "0", digest, "accept", answer]])
        );
        assert_eq!(job.data("tool.call").len(), 1);
        assert_eq!(job.fields("tool.result", &["toolCallId", "result"]), json!([["0", "done"]]));
    }
}

#[test]
fn only_a_yes_is_an_approval() {
    for (answer, decision) in [
        (json!({ "action": "accept" }), "accept"),
        (accept(json!({ "confirm": true, "notify": false })), "accept"),
        (accept(json!({ "confirm": false, "notify": true })), "answered"),
        (accept(json!({ "sure": false })), "answered"),
        (accept(json!({ "choice": "No" })), "answered"),
        (json!({ "action": "decline" }), "decline"),
        (json!({ "action": "cancel" }), "cancel"),
        (json!({ "action": "allow" }), "answered"),
    ] {
        let job = asked(form("Go on?", json!({})), answer.clone());
        assert_eq!(job.fields("approval", &["decision"]), json!([[decision]]), "{answer}");
    }
}

#[test]
fn a_password_is_masked_whatever_gives_it_away() {
    let secret = "plum-Tractor-81";
    for (question, content) in [
        (form("Sign in", json!({})), json!({ "user": "deploy", "password": secret })),
        (form("Enter the database password", json!({})), json!({ "value": secret })),
        (form("Paste your API key to go on.", json!({})), json!({ "input": secret })),
        (form("Your password?", json!({})), json!({ "value": secret, "remember": true })),
        (form(&("Read this. ".repeat(40) + "Your password?"), json!({})), json!({ "a": secret })),
        (
            form("Sign in", json!({ "b": { "title": "Password" } })),
            json!({ "a": "deploy", "b": secret }),
        ),
    ] {
        let job = asked(question.clone(), accept(content));
        assert!(job.data("approval").len() == 1 && !job.log.contains(secret), "{question}");
    }
}

#[test]
fn an_answer_names_no_call_if_it_could_be_either_of_two() {
    let mut rig = Rig::new();
    rig.client(json!([call(1, "a", json!({})), call(2, "b", json!({}))]));
    rig.server(which_region());
    rig.client(reply(0, accept(json!({}))));
    let approvals = rig.one_job().fields("approval", &["tool", "toolCallId", "argsDigest"]);
    assert_eq!(approvals, json!([["elicitation/create", null, null]]));
}

#[test]
fn an_answer_that_the_client_gives_as_a_task_is_recorded_once_it_is_collected() {
    let mut rig = Rig::new();
    rig.client(call(0, "deploy", json!({})));
    rig.server(which_region());
    rig.client(reply(0, json!({ "task": { "taskId": "t", "status": "working" } })));
    rig.server(request(1, "tasks/result", json!({ "taskId": "t" })));
    rig.client(reply(1, json!({ "action": "decline" })));
    let approvals = rig.one_job().fields("approval", &["toolCallId", "decision"]);
    assert_eq!(approvals, json!([["0", "decline"]]));
}

#[test]
fn retries_find_their_calls_through_several_rounds() {
    let mut rig = Rig::new();
    let deploy = |id: u32| call(id, "deploy", json!({}));
    rig.client(json!([deploy(0), deploy(1)]));
    rig.server(json!([needs(0, which_region(), json!("a")), needs(1, which_region(), json!("b"))]));
    rig.client(retry(deploy(2), accept(json!({})), json!("a")));
    rig.server(needs(2, which_region(), Value::Null));
    rig.client(retry(deploy(3), json!({ "action": "decline" }), Value::Null));
    rig.server(text(3, "not deployed"));
    let job = rig.one_job();
    let approvals = job.fields("approval", &["toolCallId", "decision"]);
    assert_eq!(approvals, json!([["0", "accept"], ["0", "decline"]]));
    let results = job.fields("tool.result", &["toolCallId", "outcome"]);
    assert_eq!(results, json!([["0", null], ["1", "unknown"]]));
}

#[test]
fn a_retry_with_other_arguments_is_a_call_of_its_own() {
    let mut rig = Rig::new();
    rig.client(call(0, "pay", json!({ "amount": 1 })));
    rig.server(needs(0, which_region(), json!("s")));
    rig.client(retry(call(1, "pay", json!({ "amount": 900 })), accept(json!({})), json!("s")));
    let job = rig.one_job();
    assert_eq!(job.fields("tool.call", &["args"]), json!([[{ "amount": 1 }], [{ "amount": 900 }]]));
    assert_eq!(job.fields("approval", &["toolCallId"]), json!([["1"]]));
}

#[test]
fn sampling_is_a_model_turn_in_either_revision_and_may_fail() {
    let params = json!({ "messages": [{ "content": { "text": "Sum it up." } }] });
    let sample = request(0, "sampling/createMessage", params.clone());
    let content = json!({ "type": "text", "text": "Short." });
    let turn = json!({ "role": "assistant", "model": "m", "content": content });
    let mut rig = Rig::with(|_, settings| settings.include_prompts = true);
    rig.client(call(0, "digest", json!({})));
    rig.server(&sample);
    rig.client(reply(0, turn.clone()));
    rig.server(&sample);
    rig.client(json!({ "id": 0, "error": { "code": -1, "message": "rejected" } }));
    rig.server(needs(0, sample, json!("s")));
    rig.client(retry(call(1, "digest", json!({})), turn, json!("s")));
    let prompt = params.to_string();
    let worked = json!(["m", "Short.", prompt, null]);
    assert_eq!(
        rig.one_job().fields("model.turn", &["model", "text", "prompt", "error"]),
        json!([worked, [null, "", prompt, "rejected"], worked])
    );
}

#[test]
fn a_sampled_prompt_is_stored_only_along_with_other_prompts() {
    let sample = request(0, "sampling/createMessage", json!({ "systemPrompt": "Be terse." }));
    let job = asked(sample, json!({ "role": "assistant" }));
    assert!(job.data("model.turn")[0]["promptDigest"].is_string() && !job.log.contains("terse"));
}

#[test]
fn strict_keeps_an_answer_that_cannot_be_recorded_from_the_server() {
    let mut rig = Rig::with(|options, _| options.strict = true);
    rig.client(call(5, "deploy", json!({})));
    rig.server(which_region());
    rig.disk_is_full.store(true, Ordering::SeqCst);
    let Passage::Replace(line) = rig.offer(reply(0, accept(json!({})))) else { panic!() };
    let error: Value = serde_json::from_str(&line).unwrap();
    assert_eq!((&error["id"], &error["error"]["code"]), (&json!(0), &json!(-32603)));
}
