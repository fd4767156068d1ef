//! A run that reaches a cap goes on in linked jobs.

use std::sync::atomic::Ordering;

use evidence_recorder::{JobEnd, JobId, JobStart, ModelTurn, Recorded, Unsealable, Usage};
use evidence_verify::{Completeness, Note};
use serde_json::json;

use crate::home::{Home, of_type};

/// A run of this many turns, each with its number as its text and one token.
fn run(home: &Home, turns: u64) -> JobId {
    let job = home.recorder().start(JobStart::new("atlas")).unwrap();
    for turn in 0..turns {
        let usage = Some(Usage { input: Some(1), output: Some(0), ..Usage::default() });
        job.model_turn(ModelTurn { text: &turn.to_string(), usage, ..ModelTurn::default() })
            .unwrap();
    }
    job.finish(JobEnd::new("failed")).unwrap().unwrap().job_id
}

#[test]
fn every_step_is_read_back_in_order_whatever_the_cap() {
    for cap in ["maxEvents: 2", "maxEvents: 7", "maxBytesPerJob: 1", "maxBytesPerJob: 3000"] {
        let home = Home::with_settings(cap);
        let id = run(&home, 20);
        let (events, verdict) = (home.events(&id), home.verdict(&id));
        let turns = of_type(&events, "model.turn");
        assert!(
            turns
                .iter()
                .map(|turn| &turn["excerpt"])
                .eq(&Vec::from_iter((0..20).map(|n| json!(n.to_string()))))
        );
        assert_eq!(verdict.completeness(), Completeness::Complete, "{cap}");

        let end = &events.last().unwrap()["data"];
        assert_eq!([&end["steps"], &end["cost"]["lines"][0]["input"]], [20, 20]);
        assert_eq!(end["linked"].as_array().unwrap().len(), verdict.linked_jobs().len());
        let (last, middle) = verdict.linked_jobs().split_last().unwrap();
        let status = |id| home.verdict(id).manifest().unwrap().status.to_string();
        assert_eq!((status(last), status(&middle[0])), ("failed".into(), "continued".into()));
        assert_eq!(home.verdict(last).completeness(), Completeness::Part);
    }
}

#[test]
fn past_the_last_linked_job_steps_are_counted() {
    let home = Home::with_settings("maxEvents: 3, maxLinkedJobs: 2");
    let id = run(&home, 10);
    let end = &home.events(&id).pop().unwrap()["data"];
    assert_eq!((&end["steps"], &end["dropped"]["events"]), (&json!(10), &json!({"model.turn": 4})));
    assert_eq!(home.verdict(&id).completeness(), Completeness::Truncated);
}

#[test]
fn a_linked_job_that_is_gone_is_a_gap_and_one_that_is_altered_fails() {
    let home = Home::with_settings("maxEvents: 3");
    let (id, other) = (run(&home, 6), run(&home, 6));
    let [linked, others] =
        [&id, &other].map(|id| home.store.job(home.verdict(id).linked_jobs()[1].clone()));
    let log = std::fs::read_to_string(linked.log_path()).unwrap();
    std::fs::write(linked.log_path(), log.replace(r#""excerpt":"5""#, r#""excerpt":"6""#)).unwrap();
    assert!(!home.verdict(&id).passed());

    std::fs::remove_dir_all(linked.folder()).unwrap();
    let verdict = home.verdict(&id);
    assert_eq!((verdict.passed(), verdict.completeness()), (true, Completeness::Truncated));
    assert_eq!(verdict.notes(), [Note::LinkedJobAbsent(linked.id().clone())]);

    std::fs::rename(others.folder(), linked.folder()).unwrap();
    assert!(!home.verdict(&id).passed());
}

#[test]
fn a_full_disk_at_the_cap_costs_one_event_and_no_more() {
    let home = Home::with_settings("maxEvents: 2");
    let (recorder, is_full) = home.recorder_on_a_small_disk();
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    job.user_turn("kept").unwrap();
    is_full.store(true, Ordering::Relaxed);
    job.user_turn("lost").unwrap_err();
    is_full.store(false, Ordering::Relaxed);
    assert_eq!(job.user_turn("kept").unwrap(), Recorded::Stored(2));
    let id = job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id;
    assert_eq!(of_type(&home.events(&id), "user.turn").len(), 2);
    assert_eq!(home.verdict(&id).gaps().lost_events, 1);
}

#[test]
fn a_secret_of_the_first_job_is_masked_in_a_linked_one() {
    let home = Home::with_settings("maxEvents: 2");
    let said = |text| json!({"type": "model.turn", "text": text});
    let data = home.data_of(&[
        said("DB_PASSWORD=Xk29fjq81LmQ7z"),
        said("next"),
        said("it is Xk29fjq81LmQ7z"),
    ]);
    assert_eq!(data[data.len() - 2]["excerpt"], "it is [redacted]");
}

#[test]
fn a_linked_job_that_lost_its_manifest_and_last_lines_fails_the_run() {
    let home = Home::with_settings("maxEvents: 3");
    let id = run(&home, 4);
    let linked = home.store.job(home.verdict(&id).linked_jobs()[0].clone());
    let log = std::fs::read_to_string(linked.log_path()).unwrap();
    std::fs::remove_file(linked.folder().join("manifest.json")).unwrap();
    std::fs::write(linked.log_path(), String::from_iter(log.split_inclusive('\n').take(2)))
        .unwrap();
    assert!(!home.verdict(&id).is_sound());
}

#[test]
fn sealing_a_run_signs_its_linked_jobs_and_adds_up_their_gaps() {
    let home = Home::with_settings("maxEvents: 2");
    let (recorder, is_full) = home.recorder_on_a_small_disk();
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    let first = home.store.job(job.id().clone());
    (1..=3).for_each(|count| _ = job.gap(Some(count), "missed").unwrap());
    is_full.store(true, Ordering::Relaxed);
    drop(job);
    // While the last job cannot be sealed, the first waits for it.
    let report = recorder.seal_jobs(vec![recorder.store().job(first.id().clone())], false);
    assert!(matches!(report.skipped[1].reason, Unsealable::AwaitsLinkedJob));
    drop(recorder);

    assert_eq!(home.recorder().seal_jobs(vec![first.clone()], false).sealed.len(), 2);
    let (verdict, end) = (home.verdict(first.id()), home.events(first.id()).pop().unwrap());
    let roots = verdict
        .linked_jobs()
        .iter()
        .map(|id| json!({"jobId": id, "root": home.verdict(id).manifest().unwrap().events.root}));
    assert_eq!(end["data"]["linked"], json!(Vec::from_iter(roots)));
    assert_eq!((verdict.linked_jobs().len(), verdict.gaps().missed_steps), (2, 6));
    assert_eq!((verdict.completeness(), verdict.notes()), (Completeness::Interrupted, &[][..]));
}

#[test]
fn a_linked_job_that_could_not_be_sealed_is_never_vouched_for() {
    let home = Home::with_settings("maxEvents: 2");
    let (recorder, is_full) = home.recorder_on_a_small_disk();
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    (0..2).for_each(|_| _ = job.user_turn("hello").unwrap());
    let run = home.store.job(job.id().clone()).with_linked_jobs();
    is_full.store(true, Ordering::Relaxed);
    drop((job, recorder));

    let log = std::fs::read_to_string(run[1].log_path()).unwrap();
    std::fs::write(run[1].log_path(), log.replace("user.turn", "user.burn")).unwrap();
    assert_eq!(home.recorder().seal().unwrap().sealed, [run[0].id().clone()]);
    assert!(!home.verdict(run[0].id()).is_sound());
    std::fs::write(run[1].log_path(), log).unwrap();
    assert!(!home.verdict(run[0].id()).is_sound());
}
