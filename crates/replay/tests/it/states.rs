use evidence_replay::{Details, Headline, Move, MoveError, Outcome, Replay, Tone};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Step, call, observe, replay, result, seeded};

fn state(replay: &Replay, step: usize) -> Value {
    serde_json::to_value(replay.state(step)).unwrap()
}

fn any_step() -> impl Strategy<Value = Step> {
    (0..8_u8, 0..5_u8).prop_map(|(kind, n)| match kind {
        0 | 1 => call(n, "edit", json!({"path": format!("file{n}")})),
        2 | 3 => result(n, json!({"isError": n == 0})),
        4 => ("model.turn", json!({"excerpt": "x".repeat(n.into()), "usage": {"input": n}})),
        5 => ("audit", json!({"seq": n})),
        6 => ("job.end", json!({"status": format!("status{n}")})),
        _ => ("permission", json!({"decision": "deny"})),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_jump_gives_the_state_of_a_log_that_stops_there(steps in prop::collection::vec(any_step(), 0..30)) {
        let whole = replay(&steps);
        let mut open = Vec::new();
        for (step, (kind, data)) in (1..).zip(&steps) {
            let mut expected = state(&replay(&steps[..step]), step);
            expected["total"] = steps.len().into();
            let is_answered = |(id, _): &(Value, _)| *kind == "tool.result" && *id == data["toolCallId"];
            // The oldest of the newest turn's calls is the one that a result closes.
            let turn = open.iter().filter(|call| is_answered(call)).map(|(_, turn)| *turn).max();
            let closed = open.iter().position(|call| is_answered(call) && Some(call.1) == turn);
            closed.map(|place| open.remove(place));
            if *kind == "tool.call" {
                open.push((data["toolCallId"].clone(), expected["modelTurns"].as_u64()));
            }
            expected["openTools"] = open.iter().map(|(id, _)| json!({"toolCallId": id, "name": "edit"})).collect();
            prop_assert_eq!(state(&whole, step), expected);
        }
    }
}

#[test]
fn the_last_text_outlasts_a_silent_turn_and_the_summary_does_not() {
    let log =
        replay(&[("model.turn", json!({"text": "Hello"})), ("model.turn", json!({"excerpt": ""}))]);
    assert_eq!(state(&log, 0)["status"], "not started");
    assert_eq!(state(&log, 2)["status"], "running");
    assert_eq!(state(&log, 2)["lastText"], "Hello");
    assert_eq!(log.account().summary.final_text_excerpt.as_deref(), Some(""));
}

#[test]
fn lone_surrogates_survive_and_time_never_runs_backwards() {
    let mut log = Replay::default();
    observe(
        &mut log,
        "2027-01-02T03:00:05.000Z",
        "job.start",
        r#"{"startedAt":"2027-01-02T03:00:04.000Z"}"#,
    );
    observe(&mut log, "2027-01-02T02:00:00.000Z", "model.turn", r#"{"excerpt":"cut \ud83d"}"#);
    observe(&mut log, "no time", "job.end", "null");
    assert_eq!([1, 2, 3].map(|step| log.elapsed_ms(step)), [Some(1000), Some(0), None]);
    assert!(serde_json::to_string(&log.state(2)).unwrap().contains(r#""lastText":"cut \ud83d""#));
}

#[test]
fn an_unknown_outcome_is_neither_a_failure_nor_a_success() {
    let log = replay(&[
        call(1, "pay", json!({})),
        result(1, json!({"isError": true, "outcome": "unknown", "error": "cancelled"})),
        call(2, "pay", json!({})),
    ]);
    let outcomes: Vec<_> = log.account().calls.iter().map(|call| call.outcome).collect();
    assert_eq!(outcomes, [Outcome::Unknown, Outcome::Unanswered]);
    assert_eq!(
        log.state(3).tally.activity(),
        "0 model turns, 2 tool calls (1 outcome unknown, 1 without a result)"
    );
    let headline = log.read(2, Headline::of).unwrap();
    assert_eq!((headline.label, headline.tone), ("unknown", Tone::Caution));
}

#[test]
fn an_event_of_an_unknown_type_is_shown_in_full() {
    let log = replay(&[("future.thing", json!({"size": 3, "text": "a\nb\u{1b}"}))]);
    assert_eq!(log.read(1, Headline::of).unwrap().name, "future.thing");
    let details = log.read(1, Details::of).unwrap();
    assert_eq!(details.content, [("text".into(), "a\nb\\u{1b}".into())]);
    assert_eq!(details.bookkeeping[0], ("size".into(), "3".into()));
}

#[test]
fn moves_stay_within_the_log_and_searches_wrap_round() {
    let log = replay(&[result(1, json!({"isError": true})), call(2, "read", json!({}))]);
    let moved = |from, command: &str| command.parse::<Move>()?.from_step(from, &log);
    for (from, command, to) in [(0, "", 1), (2, "n", 2), (0, "p", 0), (0, " J  2", 2), (2, "e", 1)]
    {
        assert_eq!(moved(from, command), Ok(to), "{command}");
    }
    assert_eq!(moved(0, "j 3"), Err(MoveError::NoSuchStep { step: 3, total: 2 }));
    assert_eq!(moved(0, "j -1"), Err(MoveError::NotAMove));
    assert_eq!(moved(0, "d"), Err(MoveError::NoDenial));
}

#[test]
fn content_that_was_not_sent_does_not_read_as_empty() {
    let replay = replay(&[
        ("job.start", json!({"agent": "atlas"})),
        ("model.turn", json!({})),
        call(1, "read", Value::Null),
        result(1, json!({})),
        ("model.turn", json!({"textChars": 0})),
        call(2, "read", json!({})),
        result(2, json!({"result": ""})),
    ]);
    let texts = [1, 2, 3, 4, 5, 6, 7].map(|step| replay.headline(step).unwrap().text);
    assert_eq!(
        texts[..4],
        ["prompt", "reply", "arguments", "result"].map(|it| format!("({it} not sent)"))
    );
    assert_eq!(texts[4..], ["(it wrote no text)", "", ""]);
}
