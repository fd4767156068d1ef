use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// CRLF text pasted into an LF template.
const PROMPT: &str = "Fix this:\n\nThe total is wrong.\r\nSee 請求.\r\n\nThanks.\nBe brief.";

fn recorded(settings: &str, prompt: &str, steps: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/kolo.json", format!("{{evidence: {{{settings}}}}}"));
    sandbox.write("out.bin", b"\0\r\n\xff");
    let start = json!({"type": "job.start", "agent": "a", "jobId": "j", "prompt": prompt});
    let end = json!({"type": "job.end", "status": "succeeded", "outputs": {"data": "out.bin"}});
    let steps = [&start].into_iter().chain(steps).chain([&end]);
    let script: String = steps.map(|step| format!("{step}\n")).collect();
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
    sandbox
}

fn call(args: Value) -> Value {
    json!({"type": "tool.call", "toolCallId": "c", "name": "exec", "args": args})
}

fn result(result: Value) -> Value {
    json!({"type": "tool.result", "toolCallId": "c", "name": "exec", "result": result})
}

/// Each match as `SUBJECT LIKENESS`, followed by the ways in which the file was saved differently.
fn confirm(sandbox: &Sandbox, shown: impl AsRef<[u8]>) -> String {
    let run = sandbox.run_with_input(&["evidence", "confirm", "j", "-", "--json"], shown);
    let describe = |found: &Value| {
        let ways = found.as_object().unwrap().iter().filter(|(_, value)| **value == true);
        let mut ways: Vec<_> = ways.map(|(name, _)| name.as_str()).collect();
        ways.sort_unstable();
        let what = ["subject", "match"].map(|name| found[name].as_str().unwrap());
        [&what[..], &ways].concat().join(" ")
    };
    let matches: Vec<_> =
        run.json()["files"][0]["matches"].as_array().unwrap().iter().map(describe).collect();
    run.exits(matches.is_empty().into());
    matches.join(", ")
}

#[test]
fn a_text_saved_in_another_way_is_reported_as_exactly_that() {
    let sandbox = recorded("", PROMPT, &[json!({"type": "model.turn", "text": "Done.\nBye.\n"})]);
    let evened = PROMPT.replace('\r', "");
    for (shown, expected) in [
        (PROMPT, "prompt exact"),
        (&format!("{PROMPT}\n"), "prompt resaved finalNewline"),
        (&format!("\u{feff}{PROMPT}"), "prompt resaved byteOrderMark"),
        (&evened, "prompt resaved lineEnds"),
        (&(evened.replace('\n', "\r\n") + "\r\n"), "prompt resaved finalNewline lineEnds"),
        (&evened.replace("wrong", "right"), ""),
        (&evened.replace('\n', " "), ""),
        ("Done.\r\nBye.\r\n", "reply resaved lineEnds"),
        ("Done.\nBye.", "reply resaved finalNewline"),
        ("Done.\nBye. ", ""),
    ] {
        assert_eq!(confirm(&sandbox, shown), expected, "{shown:?}");
    }
    let utf16 = "\u{feff}Done.\nBye.\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(confirm(&sandbox, utf16.collect::<Vec<_>>()), "reply resaved utf16");
    assert_eq!(confirm(&sandbox, b"\0\r\n\xff"), "output exact");
    assert_eq!(confirm(&sandbox, b"\0\n\xff"), "");
}

#[test]
fn a_stored_prompt_is_recognised_however_its_line_ends_were_mixed() {
    let prompt = "a\r\nb\nc\r\nd\ne\r\nf";
    let sandbox = recorded("includePrompts: true", prompt, &[]);
    assert_eq!(confirm(&sandbox, prompt.replace('\r', "")), "prompt resaved lineEnds");
    assert_eq!(confirm(&sandbox, "a\nb\nc\nd\ne\ng"), "");
}

#[test]
fn json_matches_by_value_and_says_what_its_digest_leaves_out() {
    let text = json!({"content": [{"type": "text", "text": "3 rows"}]});
    let steps = [call(json!({"n": 1, "path": "a"})), result(text.clone()), result(json!([1, 2]))];
    let sandbox = recorded("", "p", &steps);
    for (shown, expected) in [
        ("\u{feff}{\r\n \"path\": \"a\", \"n\": 1.0\r\n}", "arguments same-json"),
        (r#"{"path": "a", "n": 1, "__proto__": {"force": true}}"#, "arguments partial"),
        (r#"{"path": "b", "path": "a", "n": 1}"#, ""),
        (r#"{"path": "a", "n": 2}"#, ""),
        ("3 rows", "result exact"),
        (&text.to_string(), "result partial"),
        ("[ 1, 2 ]", "result same-json"),
    ] {
        assert_eq!(confirm(&sandbox, shown), expected, "{shown:?}");
    }
}

#[test]
fn a_mask_stands_for_one_secret_and_no_more() {
    let [password, other] = [7, 8].map(|n| format!("Tr{n}ubadour{n}"));
    let args = |password: &str| json!({"user": "ops", "password": password});
    let env = |password: &str| format!("HOST=db\nDB_PASSWORD={password}");
    let approval = json!({"type": "approval", "tool": "exec", "decision": "allow",
        "args": args(&password)});
    let sandbox =
        recorded("", "p", &[approval, call(args(&password)), result(env(&password).into())]);
    let both = "approved-arguments masked, arguments masked";
    for (shown, expected) in [
        (args(&password).to_string(), both),
        (args(&other).to_string(), both),
        (args("[redacted]").to_string(), both),
        (json!({"user": "root", "password": password}).to_string(), ""),
        (json!({"user": "ops", "password": password, "sudo": true}).to_string(), ""),
        (env(&password).replace('\n', "\r\n"), "result masked"),
        (env(&password) + "\nDEBUG=1", ""),
        (env(&password).replace("db", "dc"), ""),
    ] {
        assert_eq!(confirm(&sandbox, &shown), expected, "{shown:?}");
    }
}

#[test]
fn every_file_must_match_and_a_changed_bundle_confirms_nothing() {
    let sandbox = recorded("", PROMPT, &[]);
    sandbox.write("prompt.txt", PROMPT.replace('\r', "") + "\n");
    sandbox.write("other.txt", "other");
    let run = sandbox.run(&["evidence", "confirm", "j", "prompt.txt", "out.bin", "other.txt"]);
    insta::assert_snapshot!(run.exits(1).stdout);

    let manifest = "home/evidence/j/manifest.json";
    sandbox.write(manifest, sandbox.read(manifest).replace("succeeded", "failed"));
    assert_eq!(confirm(&sandbox, PROMPT), "");
}
