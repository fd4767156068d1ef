//! A connection that outgrows the caps.

use evidence_mcp_proxy::Ending;
use serde_json::json;

use crate::rig::{Job, Rig, call, text};

const CALLS: usize = 12;

/// Edits a file with each call, `in_flight` at a time, and replies in reverse.
fn edit(max_events: u64, max_bytes: u64, in_flight: usize) -> Vec<Job> {
    let mut rig = Rig::with(|_, settings| {
        (settings.max_events, settings.max_bytes_per_job) = (max_events, max_bytes);
    });
    for ids in Vec::from_iter(0..CALLS).chunks(in_flight) {
        for &id in ids {
            let path = rig.write(&format!("work/{id}"), &format!("old {id}"));
            rig.client(call(id, "edit", json!({ "path": path })));
        }
        ids.iter().rev().for_each(|&id| rig.server(text(id, &"word ".repeat(2000))));
    }
    let jobs = rig.end(&Ending::Closed);
    let total = |count: fn(&Job) -> usize| jobs.iter().map(count).sum::<usize>();
    assert!(jobs.len() > 1);
    assert!(jobs.iter().all(|job| job.end()["status"] == "succeeded"));
    assert_eq!(total(|job| job.data("truncated").len()), 0);
    assert_eq!(total(|job| job.data("tool.call").len()), CALLS);
    assert_eq!(total(|job| job.data("tool.result").len()), CALLS);
    assert_eq!(total(|job| job.kept.len()), CALLS);
    jobs
}

#[test]
fn a_result_lands_in_the_job_of_its_call() {
    for (max_events, max_bytes, in_flight) in [(10, 1 << 20, 1), (11, 1 << 20, 5), (999, 60_000, 3)]
    {
        for job in edit(max_events, max_bytes, in_flight) {
            assert_eq!(job.data("tool.call").len(), job.data("tool.result").len());
        }
    }
}

#[test]
fn caps_too_small_for_one_call_still_lose_nothing() {
    edit(2, 1 << 20, 4);
    edit(999, 9000, 12);
}

#[test]
fn caps_too_small_for_one_event_fail_the_job() {
    let mut rig = Rig::with(|_, settings| settings.max_events = 1);
    rig.client(call(0, "a", json!({})));
    assert!(rig.warnings.lock().unwrap()[0].contains("evidence.maxEvents"));
    assert!(rig.end(&Ending::Closed).iter().all(|job| job.end()["status"] == "failed"));
}
