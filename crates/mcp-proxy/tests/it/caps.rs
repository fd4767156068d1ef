//! A connection that outgrows the caps.

use evidence_mcp_proxy::{Ending, Passage};
use serde_json::json;

use crate::rig::{Job, Rig, call, text};

const CALLS: usize = 12;

#[test]
fn calls_and_their_files_go_on_in_linked_jobs() {
    for (max_events, max_bytes, in_flight) in [(10, 1 << 20, 1), (11, 1 << 20, 5), (999, 60_000, 3)]
    {
        let mut rig = Rig::with(|_, settings| {
            (settings.max_events, settings.max_bytes_per_job) = (max_events, max_bytes);
        });
        for ids in Vec::from_iter(0..CALLS).chunks(in_flight) {
            for &id in ids {
                let path = rig.write(&format!("work/{id}"), &format!("old {id}"));
                rig.client(call(id, "edit", json!({ "path": path })));
                rig.write(&format!("work/{id}"), &format!("new {id}"));
            }
            ids.iter().rev().for_each(|&id| rig.server(text(id, &"word ".repeat(2000))));
        }
        let jobs = rig.end(&Ending::Closed);
        let total = |count: fn(&Job) -> usize| jobs.iter().map(count).sum::<usize>();
        assert!(jobs.len() > 1);
        assert_eq!(jobs[0].end()["status"], "succeeded");
        assert_eq!(total(|job| job.data("tool.call").len()), CALLS);
        assert_eq!(total(|job| job.data("tool.result").len()), CALLS);
        assert_eq!((total(|job| job.kept.len()), total(|job| job.made.len())), (CALLS, CALLS));
    }
}

#[test]
fn once_the_linked_jobs_are_full_the_job_fails_and_strict_refuses() {
    let mut rig = Rig::with(|options, settings| {
        (options.strict, settings.max_events, settings.max_linked_jobs) = (true, 3, 1);
    });
    let passed =
        (0..9).filter(|&id| rig.offer(call(id, "a", json!({}))) == Passage::Forward).count();
    assert!(rig.warnings.lock().unwrap()[0].contains("evidence.maxEvents"));
    let jobs = rig.end(&Ending::Closed);
    assert!((1..9).contains(&passed));
    assert_eq!(jobs.iter().map(|job| job.data("tool.call").len()).sum::<usize>(), passed);
    assert_eq!(jobs[0].end()["status"], "failed");
}
