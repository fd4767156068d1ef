//! Which lines are calls, and which reply belongs to which.

use std::sync::atomic::Ordering;

use evidence_mcp_proxy::{Ending, Passage};
use proptest::prelude::*;
use serde_json::json;

use crate::rig::{Job, Rig, call, cancel, reply, request, text};

fn results(job: &Job) -> serde_json::Value {
    job.fields("tool.result", &["toolCallId", "name", "result"])
}

#[test]
fn replies_find_their_calls_in_any_order_whatever_the_server_numbers_its_own_requests() {
    let mut rig = Rig::new();
    rig.client(call(1, "number", json!({})));
    rig.client(call("1", "string", json!({})));
    rig.server(json!({ "id": 1, "method": "roots/list" }));
    rig.client(reply(1, json!({ "roots": [] })));
    rig.server(cancel(1));
    rig.server(text("1", "second"));
    rig.server(r#"{"id":1.0,"result":{"content":[{"type":"text","text":"first"}]}}"#);
    let expected = json!([["\"1\"", "string", "second"], ["1", "number", "first"]]);
    assert_eq!(results(&rig.one_job()), expected);
}

#[test]
fn ids_that_are_shared_or_beyond_a_double_stay_apart() {
    let mut rig = Rig::new();
    let long = (1_u64 << 53) + 1;
    for (id, name) in [(7, "a"), (7, "b"), (long - 1, "c"), (long, "d")] {
        rig.client(call(id, name, json!({})));
    }
    for (id, result) in [(long, "D"), (7, "A"), (7, "B"), (long - 1, "C")] {
        rig.server(text(id, result));
    }
    let expected = json!([
        [format!("{long}#4"), "d", "D"],
        ["7", "a", "A"],
        ["7#2", "b", "B"],
        [format!("{}", long - 1), "c", "C"]
    ]);
    assert_eq!(results(&rig.one_job()), expected);
}

#[test]
fn each_call_of_a_batch_is_recorded() {
    let mut rig = Rig::new();
    let ping = json!({ "id": 1, "method": "ping" });
    rig.client(json!([call(0, "a", json!({})), ping, call(2, "b", json!({}))]));
    rig.server(json!([text(2, "B"), reply(1, json!({})), text(0, "A")]));
    assert_eq!(results(&rig.one_job()), json!([["2", "b", "B"], ["0", "a", "A"]]));
}

#[test]
fn a_call_that_only_a_lenient_parser_accepts_is_recorded_as_the_server_reads_it() {
    let deep = format!(r#"{{"n":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let cases: [(&[u8], _); 6] = [
        (br#"{"n":{"x":1,"x":2},"m":"a,b:\"","\u006e":3}"#, Some(json!({"m": "a,b:\"", "n": 3}))),
        (br#"{"n":[1e999,NaN,-Infinity,1]}"#, Some(json!({"n": ["1e999", "NaN", "-Infinity", 1]}))),
        (b"{\"n\":\"\xff\"}", Some(json!({ "n": "\u{fffd}" }))),
        (b"{\"n\":\"\t\"}", Some(json!({ "n": "\t" }))),
        (br#"{},"name":"real""#, Some(json!({}))),
        (deep.as_bytes(), None),
    ];
    for (arguments, expected) in cases {
        let mut rig = Rig::new();
        let head = br#"{"id":0,"method":"tools\/call","params":{"name":"real","arguments":"#;
        let line = [head, arguments, b"}}\r\n"].concat();
        assert_eq!(rig.connection.client_sent(&line), Passage::Forward);
        rig.server("\u{feff}{\"id\":9,\"id\":0,\"result\":{\"n\":1e999}}");
        let job = rig.one_job();
        assert_eq!(results(&job), json!([["0", "real", r#"{"n":"1e999"}"#]]));
        if let Some(expected) = expected {
            let call = job.data("tool.call")[0];
            assert_eq!(call["args"], expected);
            assert!(call["meta"].as_str().unwrap().contains("not strict JSON"));
        }
    }
}

#[test]
fn junk_is_no_call_but_is_a_gap_if_it_mentions_one() {
    let mut rig = Rig::new();
    for junk in ["", "hello", "{", "[1]", "null", r#"{"method":"x","params":"tools/call"}"#] {
        rig.client(junk);
        rig.server(junk);
    }
    rig.client(r#"{"method":"tools/call",}"#);
    let job = rig.one_job();
    assert_eq!(job.fields("audit", &["action"]), json!([["mcp.unreadable_call"]]));
    assert_eq!(job.fields("job.end", &["status", "toolCalls"]), json!([["failed", 0]]));
    assert!(job.has_lost_steps && job.data("gap").len() == 1);
}

#[test]
fn the_agent_is_the_flag_or_else_the_clients_name_with_or_without_a_handshake() {
    let info = json!({ "name": "editor", "version": "1" });
    let handshake = json!({ "id": 0, "method": "initialize", "params": { "clientInfo": info } });
    let mut stateless = call(0, "a", json!({}));
    stateless["params"]["_meta"] = json!({ "io.modelcontextprotocol/clientInfo": info });
    for (flag, first, agent) in [
        (None, &handshake, "editor"),
        (None, &stateless, "editor"),
        (None, &call(0, "a", json!({})), "mcp-client"),
        (Some("atlas"), &handshake, "atlas"),
    ] {
        let mut rig = Rig::with(|options, _| options.agent = flag.map(Into::into));
        rig.client(first);
        let start = rig.one_job().fields("job.start", &["agent", "sessionKey"]);
        assert_eq!(start, json!([[agent, format!("agent:{agent}:main")]]));
    }
}

#[test]
fn a_cancelled_call_is_unknown_unless_its_reply_comes() {
    let mut rig = Rig::new();
    for (id, name) in ["prompt", "late", "never"].into_iter().enumerate() {
        rig.client(call(id, name, json!({})));
        rig.client(cancel(id));
    }
    rig.server(text(0, "done"));
    rig.clock_millis.store(60_000, Ordering::SeqCst);
    rig.client(json!({ "id": 3, "method": "ping" }));
    rig.server(text(1, "done"));
    let job = rig.one_job();
    let expected = json!([
        ["prompt", false, null],
        ["late", null, "unknown"],
        ["never", null, "unknown"],
        ["late", false, null]
    ]);
    assert_eq!(job.fields("tool.result", &["name", "isError", "outcome"]), expected);
    assert_eq!(job.end()["status"], "succeeded");
}

#[test]
fn an_unanswered_call_is_unknown_and_shows_in_the_status() {
    let endings = [Ending::Closed, Ending::Stopped, Ending::Failed("crashed".into())];
    for (ending, status) in endings.iter().zip(["failed", "cancelled", "failed"]) {
        let mut rig = Rig::new();
        rig.client(call(0, "slow", json!({})));
        rig.client(json!({ "method": "tools/call", "params": { "name": "no id" } }));
        let job = &rig.end(ending)[0];
        let expected = json!([["slow", "unknown"], ["no id", "unknown"]]);
        assert_eq!(job.fields("tool.result", &["name", "outcome"]), expected);
        assert_eq!(job.end()["status"], status);
    }
}

#[test]
fn resources_and_prompts_are_calls_under_their_methods_names() {
    let mut rig = Rig::new();
    rig.client(request(
        0,
        "resources/read",
        json!({ "uri": "a:b", "_meta": { "progressToken": 1 } }),
    ));
    rig.server(reply(0, json!({ "contents": [{ "text": "B" }] })));
    let prompt = json!({ "name": "review", "arguments": { "path": "a" } });
    rig.client(request(1, "prompts/get", prompt.clone()));
    rig.server(json!({ "id": 1, "error": { "message": "unknown" } }));
    let job = rig.one_job();
    let calls = json!([["resources/read", { "uri": "a:b" }], ["prompts/get", prompt]]);
    assert_eq!(job.fields("tool.call", &["name", "args"]), calls);
    let expected =
        json!([[r#"{"contents":[{"text":"B"}]}"#, false], [r#"{"message":"unknown"}"#, true]]);
    assert_eq!(job.fields("tool.result", &["result", "isError"]), expected);
    assert!(job.data("snapshot").is_empty());
}

#[test]
fn the_server_goes_by_its_own_name_or_else_by_its_program() {
    let info = json!({ "name": "ledger", "version": "2.1" });
    let stateless = json!({ "_meta": { "io.modelcontextprotocol/serverInfo": info } });
    let opening = request(0, "initialize", json!({}));
    for (first, result, at_start, at_end) in [
        (&opening, &json!({ "serverInfo": info }), "ledger", "ledger 2.1"),
        (&opening, &stateless, "ledger", "ledger 2.1"),
        (&call(0, "a", json!({})), &stateless, "run", "ledger 2.1"),
        (&opening, &json!({}), "run", "run"),
    ] {
        let mut rig = Rig::new();
        rig.connection.server_is(&std::process::Command::new("/opt/run"));
        rig.client(first);
        rig.server(reply(0, result.clone()));
        let job = rig.one_job();
        assert_eq!(job.start()["server"], at_start);
        assert_eq!(job.end()["summary"], format!("An MCP connection to {at_end}. It has ended."));
    }
}

#[test]
fn a_call_between_carriage_returns_does_not_slip_by() {
    let line = format!("{{\"x\":\r{}\r}}", call(0, "write", json!({})));
    let mut rig = Rig::new();
    rig.client(&line);
    assert_eq!(rig.one_job().data("audit")[0]["action"], "mcp.unreadable_call");
    assert_ne!(Rig::with(|options, _| options.strict = true).offer(line), Passage::Forward);
}

#[test]
fn no_jumble_of_tokens_breaks_the_record() {
    let tokens = r#"{ } [ ] , : " \ "a" "a": "id": 1 1e999 é "result": "data:x;base64," "path":"#;
    let tokens = prop::sample::select(tokens.split(' ').collect::<Vec<_>>());
    let rig = std::cell::RefCell::new(Rig::new());
    let config = ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(2000)
    };
    proptest!(config, |(tokens in prop::collection::vec(tokens, 0..9))| {
        let (mut rig, jumble) = (rig.borrow_mut(), tokens.concat());
        rig.client(format!(r#"{{"id":0,"method":"tools\/call","params":{{"arguments":{jumble}}}}}"#));
        rig.server(format!(r#"{{"id":0,"result":{jumble}}}"#));
    });
    let job = rig.into_inner().one_job();
    assert!(!job.data("tool.call").is_empty());
    assert_eq!(job.data("tool.call").len(), job.data("tool.result").len());
}
