//! Spans that come in any order, twice, late or never.

use evidence_otlp::{Encoding, Error, Request, Traces};
use evidence_recorder::Sender;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::rig::{Rig, request, span};

const PASSWORD: &str = "Xk29fjq81LmQ7z";

/// A run with a sub-agent, in the order in which its spans end.
fn run() -> Vec<Value> {
    let turn = |ids, times| {
        span(
            ids,
            times,
            json!({"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10, "unused": PASSWORD}),
        )
    };
    let agent = |ids, times, name, tokens| {
        span(
            ids,
            times,
            json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, "gen_ai.usage.input_tokens": tokens}),
        )
    };
    let call = json!({
        "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ask", "gen_ai.tool.call.id": "c1",
        "gen_ai.tool.call.result": format!("db_password={PASSWORD}"),
    });
    vec![
        turn([2, 1], [1, 2]),
        turn([5, 4], [4, 5]),
        agent([4, 3], [3, 6], "inner", 10),
        span([3, 1], [2, 7], call),
        turn([6, 1], [8, 9]),
        agent([1, 0], [0, 10], "outer", 30),
    ]
}

#[test]
fn a_run_is_signed_when_its_root_comes() {
    let rig = Rig::new();
    insta::assert_snapshot!(rig.send(&run()).jobs());
    assert!(!Traces::are_open_in(&rig.store));
}

#[test]
fn spans_that_are_sent_again_do_not_bring_an_erased_run_back() {
    let rig = Rig::new();
    let jobs = rig.send(&run()).store.jobs().unwrap();
    let ids = Vec::from_iter(jobs.iter().map(|job| job.id().to_string()));
    rig.store.erase(&ids, &evidence_store::Erase::because("request 14")).unwrap();
    assert_eq!(rig.restarted().send(&run()).close().jobs(), "");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn order_repeats_and_restarts_change_nothing(spans in Just(run()).prop_shuffle(), restart in 0..6usize) {
        let mut rig = Rig::new();
        for (place, span) in spans.chunks(1).enumerate() {
            rig = if place == restart { rig.restarted() } else { rig };
            rig.send(span).send(span);
        }
        let rig = rig.restarted();
        prop_assert_eq!(rig.send(&spans).close().jobs(), Rig::new().send(&run()).jobs());
    }

    #[test]
    fn no_body_is_a_panic(body in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert!(Request::decode(&[b"[".as_slice(), &body].concat(), Encoding::Json).is_err());
        drop(Request::decode(&body, Encoding::Protobuf));
    }
}

#[test]
fn what_waits_on_the_disk_is_redacted() {
    let rig = Rig::new();
    rig.send(&run()[..5]);
    let spool = std::fs::read_dir(rig.store.state_path("traces")).unwrap().next().unwrap().unwrap();
    let text = std::fs::read_to_string(spool.path()).unwrap();
    assert!(text.contains("db_password=[redacted]") && !text.contains(PASSWORD), "{text}");
}

#[test]
fn a_missing_root_and_a_late_span_are_admitted() {
    let (spans, rootless, late) = (run(), Rig::new(), Rig::new());
    rootless.send(&spans[..5]).close();
    late.send(&spans[1..]).close().send(&spans[..1]).close();
    insta::assert_snapshot!(format!("{}\n---\n{}", rootless.jobs(), late.jobs()));
}

#[test]
fn a_trace_without_an_agents_work_makes_no_job() {
    let spans = [
        span([2, 1], [1, 2], json!({"openinference.span.kind": "CHAIN"})),
        span([1, 0], [0, 3], json!({"http.route": "/"})),
    ];
    assert_eq!(Rig::new().send(&spans).close().jobs(), "");
}

#[test]
fn a_remote_parent_is_not_waited_for() {
    let mut spans = run();
    (spans[5]["parentSpanId"], spans[5]["flags"]) = (json!("00000000000000ff"), json!(0x301));
    assert_eq!(Rig::new().send(&spans).jobs(), Rig::new().send(&run()).jobs());
}

#[test]
fn a_trace_of_many_runs_reads_each_signed_job_only_once() {
    let rig = Rig::new();
    let send = |id| {
        let mut turn = span([id, 255], [1, 2], json!({"gen_ai.operation.name": "chat"}));
        turn["flags"] = json!(0x301);
        rig.traces.receive(&Sender::local("otlp"), &request(&[turn])).unwrap();
    };
    [1, 2, 3, 3].into_iter().for_each(send);
    // If these logs were read again, their spans would now seem new.
    for job in rig.store.jobs().unwrap() {
        std::fs::write(job.log_path(), "").unwrap();
    }
    [1, 2, 3, 4].into_iter().for_each(send);
    assert_eq!(rig.store.jobs().unwrap().len(), 4);
}

#[test]
fn spans_that_are_each_others_parents_are_still_recorded() {
    let turn = |ids| {
        span(ids, [1, 2], json!({"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 1}))
    };
    assert!(
        Rig::new()
            .send(&[turn([1, 2]), span([2, 1], [0, 3], json!({}))])
            .close()
            .jobs()
            .contains("model.turn")
    );
}

#[test]
fn each_sender_has_its_own_traces_up_to_the_limit() {
    let (rig, first) = (Rig::new(), request(&run()[..1]));
    let send = |name| rig.traces.receive(&Sender::named(name, "otlp"), &first);
    assert!(send("a").and(send("b")).and(send("a")).is_ok());
    assert!(matches!(send("c"), Err(Error::TooManyTraces(2))));
    assert_eq!(rig.close().store.jobs().unwrap().len(), 2);
}
