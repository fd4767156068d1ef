//! Calls that the server runs in the background.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::answers::{accept, which_region};
use crate::rig::{Job, Rig, call, cancel, reply, request, text};

/// A connection on which the call `build` has become the task `t`, in each revision's way.
fn started() -> [Rig; 2] {
    let task = json!({ "resultType": "task", "taskId": "t", "status": "working" });
    [json!({ "task": { "taskId": "t", "status": "working" } }), task].map(|task| {
        let mut rig = Rig::new();
        rig.client(call(0, "build", json!({})));
        rig.server(reply(0, task));
        rig
    })
}

fn about_task(id: u32, method: &str) -> Value {
    request(id, method, json!({ "taskId": "t" }))
}

fn notice(mut task: Value) -> Value {
    task["taskId"] = json!("t");
    json!({ "method": "notifications/tasks", "params": task })
}

fn completed(is_error: bool) -> Value {
    let content = json!([{ "type": "text", "text": "over" }]);
    json!({ "status": "completed", "result": { "content": content, "isError": is_error } })
}

fn outcomes(job: &Job) -> Value {
    job.fields("tool.result", &["name", "isError", "error"])
}

#[test]
fn the_result_of_a_task_is_that_of_its_call() {
    for mut rig in started() {
        rig.server(notice(json!({ "status": "completed", "result": null, "error": null })));
        rig.client(about_task(1, "tasks/result"));
        rig.server(text(1, "built"));
        let results = rig.one_job().fields("tool.result", &["toolCallId", "result", "isError"]);
        assert_eq!(results, json!([["0", "built", false]]));
    }
}

#[test]
fn a_status_says_the_same_whether_it_is_polled_listed_or_notified() {
    let error = json!({ "code": -32603, "message": "no disk" });
    let uncollected = "its task completed, but the client did not collect the result";
    let working = "it went on as a task, whose end this connection did not see";
    for (status, is_error, error) in [
        (completed(false), Some(false), None),
        (completed(true), Some(true), Some("over")),
        (json!({ "status": "failed", "error": error }), Some(true), Some("no disk")),
        (
            json!({ "status": "failed", "statusMessage": "slow" }),
            Some(true),
            Some("its task failed: slow"),
        ),
        (
            json!({ "status": "cancelled" }),
            None,
            Some("the server says that its task was cancelled"),
        ),
        (json!({ "status": "completed" }), None, Some(uncollected)),
        (json!({ "status": "working" }), None, Some(working)),
    ] {
        let notice = notice(status);
        let task = &notice["params"];
        for (asks, says) in [
            (about_task(1, "tasks/get"), reply(1, task.clone())),
            (request(1, "tasks/list", json!({})), reply(1, json!({ "tasks": [task] }))),
            (json!([]), notice.clone()),
            (json!([]), json!({ "method": "notifications/tasks/status", "params": task })),
        ] {
            for mut rig in started() {
                for _ in 0..2 {
                    rig.client(&asks);
                    rig.server(&says);
                }
                let job = rig.one_job();
                assert_eq!(outcomes(&job), json!([["build", is_error, error]]), "{says}");
                assert_eq!(job.end()["status"], "succeeded");
            }
        }
    }
}

#[test]
fn a_failed_task_has_one_result_even_if_the_client_collects_it() {
    for mut rig in started() {
        rig.server(notice(json!({ "status": "failed", "statusMessage": "slow" })));
        rig.client(about_task(1, "tasks/result"));
        rig.server(text(1, "half done"));
        let results = rig.one_job().fields("tool.result", &["result", "isError", "error"]);
        assert_eq!(results, json!([["half done", true, "slow"]]));
    }
}

#[test]
fn a_notification_may_overtake_the_reply_that_names_its_task() {
    let mut rig = Rig::new();
    rig.client(call(0, "build", json!({})));
    rig.server(notice(completed(false)));
    rig.server(reply(0, json!({ "resultType": "task", "taskId": "t", "status": "working" })));
    assert_eq!(outcomes(&rig.one_job()), json!([["build", false, null]]));
}

#[test]
fn only_a_request_to_cancel_the_task_is_the_clients_cancellation() {
    let stops_waiting = json!([about_task(1, "tasks/result"), cancel(1)]);
    for (line, is_cancelled) in [(about_task(1, "tasks/cancel"), true), (stops_waiting, false)] {
        for mut rig in started() {
            rig.client(&line);
            rig.clock_millis.store(60_000, Ordering::SeqCst);
            rig.client(request(2, "ping", json!({})));
            let job = rig.one_job();
            assert_eq!(job.fields("tool.result", &["outcome"]), json!([["unknown"]]));
            assert_eq!(job.log.contains("cancel"), is_cancelled);
        }
    }
}

#[test]
fn a_task_that_ends_on_a_new_connection_has_its_id_in_both_jobs() {
    let [first, _] = started();
    let first = first.one_job().fields("tool.result", &["outcome", "result"]);
    assert_eq!(first, json!([["unknown", r#"{"taskId":"t"}"#]]));

    let (mut polled, mut notified) = (Rig::new(), Rig::new());
    polled.client(about_task(0, "tasks/get"));
    polled.server(reply(0, completed(true)));
    notified.server(notice(completed(true)));
    for job in [polled.one_job(), notified.one_job()] {
        assert_eq!(job.fields("tool.call", &["args"]), json!([[{ "taskId": "t" }]]));
        assert_eq!(outcomes(&job), json!([["tasks/result", true, "over"]]));
    }
}

#[test]
fn an_answer_for_a_task_is_tied_to_its_call_while_another_call_runs() {
    let [mut old, mut new] = started();
    let (mut question, answer) = (which_region(), accept(json!({ "region": "north" })));
    question["params"]["_meta"] =
        json!({ "io.modelcontextprotocol/related-task": { "taskId": "t" } });
    old.client(call(1, "other", json!({})));
    old.server(question);
    old.client(reply(0, answer.clone()));

    new.client(call(1, "other", json!({})));
    new.server(notice(
        json!({ "status": "input_required", "inputRequests": { "q": which_region() } }),
    ));
    new.client(request(
        2,
        "tasks/update",
        json!({ "taskId": "t", "inputResponses": { "q": answer } }),
    ));
    for job in [old.one_job(), new.one_job()] {
        assert_eq!(job.fields("approval", &["tool", "toolCallId"]), json!([["build", "0"]]));
        assert_eq!(job.data("approval")[0]["answer"]["question"], "Which region?");
    }
}
