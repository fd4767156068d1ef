//! What a host says about its own reports: the steps that it missed, and when things happened.

use std::sync::atomic::Ordering;

use evidence_recorder::{JobEnd, JobStart, Timestamp};
use evidence_verify::Completeness;
use serde_json::json;

use crate::home::Home;

#[test]
fn a_gap_that_meets_a_full_disk_is_written_later_and_counted_once() {
    let home = Home::new();
    let (recorder, is_full) = home.recorder_on_a_small_disk();
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    is_full.store(true, Ordering::Relaxed);
    (0..100).for_each(|_| drop(job.gap(Some(2), "a full queue").unwrap_err()));
    job.gap(None, "an overlong line").unwrap_err();
    is_full.store(false, Ordering::Relaxed);
    let id = job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id;

    let verdict = home.verdict(&id);
    let gaps = verdict.facts().gaps;
    assert_eq!(verdict.completeness(), Completeness::StepsLost);
    assert_eq!((gaps.missed_steps, gaps.uncounted_gaps, gaps.lost_events), (200, 1, 0));
    assert_eq!(home.events(&id)[1]["data"], json!({"count": 2, "reason": "a full queue"}));
}

#[test]
fn a_gap_outlives_a_crash() {
    let (home, crashed) = (Home::new(), Home::new());
    let job = home.recorder().start(JobStart::new("atlas")).unwrap();
    job.gap(Some(3), "a full queue").unwrap();
    let log = std::fs::read(home.store.job(job.id().clone()).log_path()).unwrap();
    crashed.write(&format!("home/evidence/{}/events.jsonl", job.id()), log);
    crashed.recorder().seal().unwrap();

    let verdict = crashed.verdict(job.id());
    assert_eq!(verdict.facts().gaps.missed_steps, 3);
    assert!(verdict.to_string().ends_with("missing, and some steps could not be recorded"));
}

#[test]
fn a_reported_time_stands_beside_the_recorders_own() {
    let home = Home::new();
    let at: Option<Timestamp> = "2020-01-02T04:04:05+01:00".parse().ok();
    let job = home.recorder().start(JobStart { at, user: Some("u1"), ..JobStart::new("a") });
    let job = job.unwrap();
    job.at(at).user_turn("one").unwrap();
    job.user_turn("two").unwrap();
    let end = job.finish(JobEnd { at, ..JobEnd::new("succeeded") });
    let events = home.events(&end.unwrap().unwrap().job_id);

    let times = Vec::from_iter(events.iter().map(|event| event["data"]["at"].as_str()));
    let reported = Some("2020-01-02T03:04:05.000Z");
    assert_eq!(times, [reported, reported, None, reported]);
    assert!(events.iter().all(|event| event["ts"].as_str() > Some("2021")));
    assert_eq!([&events[0]["data"]["user"], &events[0]["data"]["source"]], ["u1", "library"]);
    assert_eq!(home.data_of(&[])[0]["source"], "script");
}
