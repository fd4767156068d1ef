//! What is recorded of a reply, and of blobs.

use evidence_hash_chain::Digest;
use serde_json::{Value, json};

use crate::rig::{Rig, call, reply, request};

const BYTES: &[u8] = b"\x89PNG and some more";
const BASE64: &str = "iVBORyBhbmQgc29tZSBtb3Jl";

fn described() -> Value {
    json!({ "sha256": Digest::of(BYTES), "size": BYTES.len() })
}

fn recorded(reply: Value) -> Value {
    let mut rig = Rig::new();
    rig.client(call(0, "tool", json!({})));
    rig.server(reply);
    rig.one_job().data("tool.result")[0].clone()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_tool_fails_in_either_way() {
    let content = json!([{ "type": "text", "text": "no such file" }]);
    let error = json!({ "id": 0, "error": { "code": -32602, "message": "no such file" } });
    for failure in [reply(0, json!({ "content": content, "isError": true })), error] {
        let result = recorded(failure);
        assert_eq!((&result["isError"], &result["error"]), (&json!(true), &json!("no such file")));
    }
}

#[test]
fn a_request_for_more_input_is_no_success() {
    let result = recorded(reply(0, json!({ "resultType": "input_required" })));
    assert_eq!(result["outcome"], "unknown");
}

#[test]
fn structured_content_is_kept_with_or_without_a_text() {
    let alone = json!({ "content": [], "structuredContent": { "rows": 3 } });
    assert_eq!(parsed(recorded(reply(0, alone.clone()))["result"].as_str().unwrap()), alone);

    let parts = ["one", "two"].map(|text| json!({ "type": "text", "text": text }));
    let result = recorded(reply(0, json!({ "content": parts, "structuredContent": { "n": 1 } })));
    assert_eq!(result["resultDigest"], json!(Digest::of("one\ntwo")));
    assert_eq!(result["rest"]["structuredContent"], json!({ "n": 1 }));
    assert!(result["restDigest"].is_string());
}

#[test]
fn blobs_beside_a_long_text_survive_its_clipping() {
    let parts = |blob: Value| {
        let resource =
            json!({ "uri": "file:///a.pdf", "mimeType": "application/pdf", "blob": blob });
        [
            json!({ "type": "image", "mimeType": "image/png", "data": blob }),
            json!({ "type": "audio", "mimeType": "audio/wav", "data": blob }),
            json!({ "type": "resource", "resource": resource }),
        ]
    };
    let link = json!({ "type": "resource_link", "uri": "file:///b.txt" });
    let mut content = vec![link.clone(), json!({ "type": "text", "text": "word ".repeat(5000) })];
    content.extend(parts(json!(BASE64)));
    let result = recorded(reply(0, json!({ "content": content })));
    assert_eq!(
        result["rest"]["content"],
        json!([&[link, json!({ "type": "text" })][..], &parts(described())].concat())
    );
}

#[test]
fn a_blob_repeated_under_another_key_is_not_stored() {
    let blob = BASE64.repeat(20);
    let content = json!([{ "type": "image", "mimeType": "image/png", "data": blob }]);
    let result =
        recorded(reply(0, json!({ "content": content, "structuredContent": { "png": blob } })));
    let result = parsed(result["result"].as_str().unwrap());
    assert_eq!(result["structuredContent"]["png"]["size"], BYTES.len() * 20);
}

#[test]
fn blobs_in_arguments_are_described_however_they_are_spelt() {
    let mut rig = Rig::new();
    let wrapped = format!("{}\r\n{}", &BASE64[..8], &BASE64[8..]);
    let url = format!("data:image/png;base64,{BASE64}");
    let arguments = json!([{ "type": "image", "data": wrapped }, url, { "type": "image", "data": "?" }, "data: 1,2"]);
    rig.client(call(0, "look", arguments));
    let mut typed = described();
    typed["mimeType"] = json!("image/png");
    let broken = json!({ "notBase64": { "sha256": Digest::of("?"), "size": 1 } });
    let expected = json!([{ "type": "image", "data": described() }, typed, { "type": "image", "data": broken }, "data: 1,2"]);
    assert_eq!(rig.one_job().data("tool.call")[0]["args"], expected);
}

#[test]
fn secrets_are_masked_and_the_servers_arguments_are_left_out() {
    let token = format!("ghp_{}", "aB3dE5fG7hJ9".repeat(3));
    let mut rig = Rig::new();
    rig.connection.server_is(std::process::Command::new("/opt/issues").arg("plain-credential"));
    rig.client(call(0, "login", json!({ "note": token })));
    let resource =
        json!({ "type": "resource", "resource": { "uri": "a", "text": format!("\n{token}") } });
    rig.server(reply(0, json!({ "content": [{ "type": "text", "text": token }, resource] })));
    let job = rig.one_job();
    assert!(!job.log.contains(&token) && !job.log.contains("plain-credential"));
    assert_eq!(job.end()["summary"], "An MCP connection to issues. It has ended.");
}

#[test]
fn a_key_file_is_masked_when_it_is_read_as_a_resource() {
    let (uri, secret) = ("file:///run/secrets/db_password", "Zk81qPw7mTr4vXa2");
    let mut rig = Rig::new();
    rig.client(request(0, "resources/read", json!({ "uri": uri })));
    rig.server(reply(0, json!({ "contents": [{ "uri": uri, "text": secret }] })));
    assert!(!rig.one_job().log.contains(secret));
}
