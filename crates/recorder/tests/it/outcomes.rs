//! Results, decisions and cost, as a log states them.

use evidence_hash_chain::Digest;
use evidence_recorder::Decision;
use serde_json::{Value, json};

use crate::home::{Home, script};

fn result(result: Value) -> Value {
    Home::new()
        .data_of(&[
            json!({"type": "tool.result", "toolCallId": "1", "name": "t", "result": result}),
        ])
        .remove(1)
}

#[test]
fn what_a_results_text_leaves_out_is_kept_beside_it() {
    let data = result(json!({"text": "Hi", "ok": false, "password": "Xk29fjq81Lm"}));
    assert_eq!((&data["result"], &data["resultDigest"]), (&json!("Hi"), &json!(Digest::of("Hi"))));
    assert_eq!(data["rest"], json!({"ok": false, "password": "[redacted]"}));

    let parts = json!([{"type": "text", "text": "a"}, {"type": "image", "data": "AA"}]);
    let data = result(json!({"content": parts, "structuredContent": {"n": 1}}));
    let rest =
        r#"{"content":[{"type":"text"},{"data":"AA","type":"image"}],"structuredContent":{"n":1}}"#;
    assert_eq!(
        (data["rest"].to_string(), &data["restDigest"]),
        (rest.into(), &json!(Digest::of(rest)))
    );

    for whole in [json!({"content": [{"type": "text", "text": "a"}]}), json!({"n": 1}), json!("a")]
    {
        assert_eq!(result(whole).get("rest"), None);
    }
}

#[test]
fn a_flag_inside_a_result_is_an_error() {
    for failure in [
        json!({"isError": true, "text": "x"}),
        json!({"is_error": true}),
        json!({"ok": false}),
        json!({"error": "gone"}),
    ] {
        assert_eq!(result(failure)["isError"], true);
    }
    for success in [
        json!({"isError": false}),
        json!({"error": null}),
        json!({"id": 3, "error": "its log"}),
        json!([{"ok": false}]),
    ] {
        assert_eq!(result(success)["isError"], false);
    }
}

#[test]
fn the_usual_words_are_decisions_and_no_others() {
    let words = |words: &'static str| words.split(',').map(Decision::named);
    assert!(
        words("allow,Approved,allow-once,allowAlways,approved_for_session, YES")
            .all(|it| it == Some(Decision::Allow))
    );
    assert!(
        words("deny,DENIED,reject_once,decline,blocked by policy")
            .all(|it| it == Some(Decision::Deny))
    );
    assert!(
        words(",ask,once,not allowed,allow-deny,!allow,approval-pending,timeout")
            .all(|it| it.is_none())
    );
}

#[test]
fn an_unknown_decision_is_recorded_with_a_warning() {
    let home = Home::new();
    let permission = |word| json!({"type": "permission", "tool": "exec", "decision": word});
    let steps = [
        json!({"type": "job.start", "agent": "a"}),
        permission("ask"),
        permission("ask"),
        permission("Blocked"),
    ];
    let (jobs, remarks) = home.play(script(&steps));
    assert_eq!(remarks, [r#"UnknownDecision(2, "ask")"#, "Unfinished"]);
    assert_eq!(
        (&jobs[0][1]["data"]["decision"], &jobs[0][4]["data"]["decision"]),
        (&json!("ask"), &json!("deny"))
    );
    assert_eq!(home.audit_text().matches("agent.permission_denied").count(), 1);
}

#[test]
fn a_cost_is_complete_only_if_every_token_has_a_rate() {
    let cost = |usages: &[Value]| {
        let home = Home::with_settings("priceCatalogue: 'prices.json'");
        let price = json!({"input": 2, "output": 10, "cacheRead": 0.5, "currency": "EUR"});
        home.write(
            "home/prices.json",
            json!({"version": 1, "models": [{"provider": "p", "model": "m", "price": price}]})
                .to_string(),
        );
        let turns = usages.iter().map(
            |usage| json!({"type": "model.turn", "provider": "p", "model": "m", "usage": usage}),
        );
        let cost = home.data_of(&Vec::from_iter(turns)).pop().unwrap()["cost"].take();
        (
            cost["totals"]["EUR"].as_f64(),
            cost["complete"] == true,
            cost["lines"][0]["total"].as_u64(),
        )
    };
    let plain = json!({"input": 1_000_000, "output": 0});
    let cached = json!({"input": 0, "output": 0, "cacheRead": 2_000_000, "total": 5});
    assert_eq!(cost(&[plain.clone(), cached]), (Some(3.0), true, Some(3_000_000)));
    assert_eq!(
        cost(&[plain.clone(), json!({"input": 0, "output": 0, "cacheWrite": 1})]),
        (Some(2.0), false, Some(1_000_001))
    );
    assert_eq!(
        cost(&[json!({"input": 0, "output": 100_000, "total": 150_000})]),
        (Some(1.0), false, Some(150_000))
    );
    assert_eq!(cost(&[plain, json!(null)]), (Some(2.0), false, Some(1_000_000)));
    assert_eq!(cost(&[json!(null)]), (None, false, None));
}
