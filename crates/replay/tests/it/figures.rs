//! Each figure is true, or says that it is not known.

use evidence_replay::Outcome::*;
use evidence_verify::Digest;
use serde_json::{Value, json};

use crate::{Step, call, replay, result, summary};

fn turn(usage: Value) -> Step {
    ("model.turn", json!({"model": "m", "usage": usage}))
}

/// An end as gateways write it, which prices only input and output, at 1 USD a token.
fn old_end(input: u64, output: u64) -> Step {
    let price = json!({"input": 1e6, "output": 1e6, "currency": "USD"});
    let line = json!({"model": "m", "input": input, "output": output, "price": price, "amount": input + output});
    let cost = json!({"lines": [line], "totals": {"USD": input + output}});
    ("job.end", json!({"status": "succeeded", "steps": 7, "toolCalls": 9, "cost": cost}))
}

fn cost(steps: &[Step]) -> String {
    replay(steps).account().summary.cost_in_words()
}

#[test]
fn a_cost_that_was_signed_too_low_is_incomplete() {
    let plain = || turn(json!({"input": 2, "output": 1}));
    assert_eq!(cost(&[plain(), old_end(2, 1)]), "3.00 USD");
    assert_eq!(
        summary(&[plain(), old_end(2, 1)])["cost"],
        json!({"totals": {"USD": 3.0}, "complete": true})
    );
    for usage in [
        json!({"input": 2, "output": 1, "cacheRead": 9}),
        json!({"input": 2, "output": 1, "total": 9}),
    ] {
        let expected = "at least 3.00 USD (incomplete: some tokens were not priced)";
        assert_eq!(cost(&[turn(usage), old_end(2, 1)]), expected);
    }
    let unmetered = [turn(Value::Null), old_end(0, 0)];
    assert_eq!(cost(&unmetered), "not known (some turns gave no usage)");
    assert_eq!(summary(&unmetered)["cost"], json!({"totals": {}, "complete": false}));
    assert_eq!(cost(&[plain()]), "not known until the job ends");
}

#[test]
fn the_total_has_every_turn() {
    let turns = [
        turn(json!({"input": 1000, "output": 100})),
        turn(json!({"input": 10, "output": 5, "total": 15})),
    ];
    assert_eq!(replay(&turns).state(2).tally.total_tokens().unwrap(), "1,115");
    let log = replay(&[&turns[..], &[turn(Value::Null)]].concat());
    assert_eq!(log.state(3).tally.total_tokens().unwrap(), "at least 1,115");
}

#[test]
fn past_a_cap_the_totals_come_from_the_end() {
    let log = replay(&[
        turn(json!({"input": 2, "output": 1, "cacheRead": 4})),
        ("truncated", json!({})),
        old_end(20, 10),
    ]);
    let summary = &log.account().summary;
    assert_eq!(summary.tally, log.state(3).tally);
    assert_eq!(
        summary.tally.activity(),
        "7 model turns (failures not known), 9 tool calls (failures not known)"
    );
    assert_eq!(
        summary.tally.tokens().unwrap(),
        "at least 20 input, 10 output, 4 cache read, 34 in all"
    );
    assert!(summary.cost_in_words().starts_with("at least 30.00 USD"));
    assert_eq!(summary.files_in_words(), "not known");
}

#[test]
fn denials_past_a_cap_are_counted() {
    let end = ("job.end", json!({"status": "succeeded", "dropped": {"denials": 2}}));
    let log = replay(&[("permission", json!({"decision": "deny"})), ("truncated", json!({})), end]);
    assert_eq!(log.account().summary.tally.decisions_in_words().unwrap(), "at least 3 denied");
}

#[test]
fn a_run_of_linked_jobs_is_one_job() {
    let linked = || ("job.start", json!({"firstJobId": "j", "parentJobId": "j"}));
    let plain = || turn(json!({"input": 2, "output": 1}));
    let cap = ("truncated", json!({"continuedIn": "k"}));
    let run = summary(&[
        ("job.start", json!({"agent": "atlas"})),
        plain(),
        cap,
        linked(),
        plain(),
        old_end(4, 2),
    ]);
    for (field, expected) in [
        ("agent", json!("atlas")),
        ("parentJobId", Value::Null),
        ("continuedIn", json!(["k"])),
        ("modelTurns", json!(2)),
        ("countsIncomplete", json!(false)),
        ("cost", json!({"totals": {"USD": 6.0}, "complete": true})),
    ] {
        assert_eq!(run[field], expected, "{field}");
    }
    assert_eq!(
        cost(&[linked(), plain(), ("job.end", json!({}))]),
        "counted in the run's first job"
    );
}

#[test]
fn results_are_paired_soundly_when_ids_repeat() {
    let outcomes =
        |steps: &[Step]| Vec::from_iter(replay(steps).account().calls.iter().map(|it| it.outcome));
    let ask = |name| call(0, name, json!({}));
    let answer = |name, failed| result(0, json!({"name": name, "isError": failed}));
    assert_eq!(
        outcomes(&[ask("a"), ask("b"), answer("a", true), answer("b", false)]),
        [Failed, Succeeded]
    );
    assert_eq!(
        outcomes(&[ask("a"), ask("a"), answer("a", false), answer("a", false)]),
        [Succeeded; 2]
    );
    assert_eq!(outcomes(&[ask("a"), ask("a"), answer("a", false)]), [Unpaired; 2]);
    assert_eq!(outcomes(&[ask("a"), ask("b"), answer("", true), answer("", false)]), [Unpaired; 2]);
    assert_eq!(
        outcomes(&[ask("a"), turn(json!({})), ask("a"), answer("a", true)]),
        [Unanswered, Failed]
    );
    let unclear = [ask("a"), ask("a"), answer("a", true), answer("a", false)];
    assert_eq!(outcomes(&unclear), [Unpaired; 2]);
    assert_eq!([&summary(&unclear)["toolErrors"], &summary(&unclear)["unpairedCalls"]], [1, 2]);
}

#[test]
fn the_headline_counts_what_went_wrong() {
    let log = replay(&[
        ("model.turn", json!({"error": "overloaded"})),
        call(1, "post", json!({})),
        result(1, json!({"result": r#"{"ok":false,"code":7}"#})),
        call(2, "post", json!({})),
    ]);
    let expected = "1 model turn (1 failed), 2 tool calls (1 failed, 1 without a result)";
    assert_eq!(log.state(4).tally.activity(), expected);
}

#[test]
fn an_approval_says_what_it_was_about() {
    let digest = Digest::of("wipe");
    let approval = |decision, digest| {
        ("approval", json!({"tool": "exec", "decision": decision, "argsDigest": digest}))
    };
    let args = json!({"command": "wipe"});
    let log = replay(&[
        approval("allow-once", digest),
        (
            "tool.call",
            json!({"name": "exec", "args": args, "argsDigest": digest, "argsClipped": true}),
        ),
        approval("later", Digest::of("other")),
    ]);
    assert_eq!(log.headline(1).unwrap().text, "exec: (clipped) wipe");
    assert!(log.headline(3).unwrap().text.contains("arguments that no call has"));
    assert_eq!(log.state(3).tally.decisions_in_words().unwrap(), "1 allowed, 1 unclear");
}

#[test]
fn time_goes_by_what_the_source_reported() {
    let log = replay(&[
        ("job.start", json!({"at": "2026-01-01T00:00:00Z"})),
        ("job.end", json!({"at": "2026-01-01T01:01:00+01:00", "durationMs": 3})),
    ]);
    assert_eq!([log.account().summary.duration_ms, log.elapsed_ms(2)], [Some(60_000); 2]);
}

#[test]
fn the_figures_of_a_job_whose_recorder_died_are_lower_bounds() {
    let summary = replay(&[turn(json!({"input": 2, "output": 1}))]).account().summary.clone();
    assert_eq!(summary.abandoned().tally.total_tokens().unwrap(), "at least 3");
}

#[test]
fn an_error_with_its_details_is_an_error_and_one_among_data_is_not() {
    for (inside, errors) in [
        (json!({"error": "Forbidden", "code": 403}), 1),
        (json!({"status": "error", "message": "No such flight."}), 1),
        (json!({"llmContent": "No match.", "error": {"message": "No match."}}), 1),
        (json!({"status": "ok", "error": ""}), 0),
        (json!({"build": 7, "status": "error", "error": "It timed out."}), 0),
    ] {
        let steps = [call(1, "tool", json!({})), result(1, json!({"result": inside.to_string()}))];
        assert_eq!(summary(&steps)["toolErrors"], errors, "{inside}");
    }
}
