//! A kept verdict must not outlive the files that it is about.

use std::fs;
use std::path::Path;

use evidence_bundle_format::Event;
use evidence_hash_chain::EventHasher;
use evidence_recorder::{Document, Job, JobEnd};
use serde_json::{Value, json};

use crate::site::{Site, add_results, append, edit, job_routes, settle};

#[track_caller]
fn assert_verdict(site: &Site, id: &str, expected: &str) {
    for (method, path) in job_routes(id) {
        assert_eq!(site.call(&site.admin, method, &path).verdict(), expected, "{path}");
    }
}

/// A running job that is large enough to be extended, and that the server has read.
fn large_job(site: &Site, id: &str) -> Job {
    let job = site.start(id, "agent:atlas:main");
    add_results(&job, 150, &" and more".repeat(800));
    settle();
    assert_eq!(summary(site, id), json!(["UNSIGNED", 151]));
    job
}

fn summary(site: &Site, id: &str) -> Value {
    let answer = site.get(&format!("/api/jobs/{id}/evidence"));
    json!([answer.verdict(), answer.json()["summary"]["events"]])
}

/// Appends an event that is sound but for what `change` does before it is hashed.
fn forge(log: &Path, change: impl FnOnce(&mut Value)) {
    let text = fs::read_to_string(log).unwrap();
    let mut line: Value = text.lines().last().unwrap().parse().unwrap();
    (line["seq"], line["prev"]) = (json!(line["seq"].as_u64().unwrap() + 1), line["hash"].clone());
    line["type"] = json!("tool.result");
    change(&mut line);
    let document = Document::of(&line).unwrap();
    let event = Event::read(document.root()).unwrap();
    line["hash"] = json!(event.computed_hash(&mut EventHasher::default()));
    append(log, &format!("{line}\n"));
}

#[test]
fn every_change_to_a_finished_job_shows_at_once() {
    let site = Site::new();
    site.record("other", "agent:atlas:main");
    let folder = |log: &Path| log.parent().unwrap().to_owned();
    let changes: [&dyn Fn(&Path); 6] = [
        &|log| edit(log, "result 2", "result X"),
        &|log| edit(&log.with_file_name("manifest.json"), "succeeded", "cancelled"),
        &|log| append(log, "\n"),
        &|log| fs::write(log.with_file_name("notes.txt"), "").unwrap(),
        &|log| fs::remove_file(log).unwrap(),
        &|log| {
            fs::remove_dir_all(folder(log)).unwrap();
            fs::rename(folder(&site.log("other")), folder(log)).unwrap();
        },
    ];
    for (n, change) in changes.into_iter().enumerate() {
        let id = format!("job-{n}");
        site.record(&id, "agent:atlas:main");
        settle();
        assert_verdict(&site, &id, "PASS");
        change(&site.log(&id));
        assert_verdict(&site, &id, "FAIL");
    }
}

#[test]
fn a_repaired_job_passes_again_and_a_removed_one_is_unknown() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    for (from, to, verdict) in [("result 2", "result X", "FAIL"), ("result X", "result 2", "PASS")]
    {
        edit(&site.log("job"), from, to);
        settle();
        assert_verdict(&site, "job", verdict);
    }
    fs::remove_dir_all(site.log("job").parent().unwrap()).unwrap();
    for (method, path) in job_routes("job") {
        site.call(&site.admin, method, &path).is(404);
    }
}

#[test]
fn a_large_running_job_is_followed_to_its_end() {
    let site = Site::new();
    let job = large_job(&site, "job");
    for total in [153, 155] {
        add_results(&job, 2, "");
        let page = site.get("/api/jobs/job/evidence/events?from=151").json();
        assert_eq!(
            (&page["total"], &page["events"][total - 151]["seq"]),
            (&json!(total), &json!(total))
        );
        assert_eq!(summary(&site, "job"), json!(["UNSIGNED", total]));
    }
    job.finish(JobEnd::new("succeeded")).unwrap();
    assert_eq!(summary(&site, "job"), json!(["PASS", 156]));
}

#[test]
fn a_line_counts_once_it_is_whole() {
    let site = Site::new();
    let (job, log) = (large_job(&site, "job"), site.log("job"));
    add_results(&job, 1, "");
    let text = fs::read_to_string(&log).unwrap();
    let (start, rest) = text.split_at(text.len() - 9);
    fs::write(&log, start).unwrap();
    assert_eq!(summary(&site, "job"), json!(["UNSIGNED", 151]));
    append(&log, rest);
    assert_eq!(summary(&site, "job"), json!(["UNSIGNED", 152]));
}

#[test]
fn new_lines_are_judged_as_the_verifier_judges_them() {
    let site = Site::new();
    let set = |log: &Path, name: &str, value: Value| forge(log, |line| line[name] = value);
    let follows = |log: &Path, kind: &str| {
        set(log, "type", json!(kind));
        assert_eq!(
            summary(&site, &log.iter().nth_back(1).unwrap().to_string_lossy())[0],
            "UNSIGNED"
        );
        forge(log, |_| {});
    };
    let faults: [&dyn Fn(&Path); 8] = [
        &|log| append(log, "?\n"),
        &|log| set(log, "seq", json!(999)),
        &|log| set(log, "prev", json!("0".repeat(64))),
        &|log| set(log, "jobId", json!("another")),
        &|log| set(log, "type", json!("job.start")),
        &|log| {
            set(log, "data", json!("before"));
            edit(log, "before", "after");
        },
        &|log| follows(log, "truncated"),
        &|log| follows(log, "job.end"),
    ];
    for (n, fault) in faults.into_iter().enumerate() {
        let id = format!("job-{n}");
        let _job = large_job(&site, &id);
        fault(&site.log(&id));
        assert_eq!(summary(&site, &id)[0], "FAIL", "{id}");
    }
}

#[test]
fn an_edit_to_a_running_job_shows_at_once() {
    let site = Site::new();
    let (_large, small) = (large_job(&site, "large"), site.start("small", "agent:atlas:main"));
    edit(&site.log("large"), "result 2.", "result X.");
    assert_eq!(summary(&site, "large")[0], "FAIL");

    add_results(&small, 3, "");
    assert_eq!(summary(&site, "small")[0], "UNSIGNED");
    edit(&site.log("small"), "result 2.", "result X.");
    add_results(&small, 1, "");
    assert_eq!(summary(&site, "small")[0], "FAIL");
}

#[test]
fn an_edit_behind_an_append_shows_when_its_line_is_served_or_after_30_seconds() {
    let site = Site::new();
    for id in ["paged", "left"] {
        let job = large_job(&site, id);
        edit(&site.log(id), "result 2.", "result X.");
        add_results(&job, 1, "");
        settle();
        // This is what shows that only the new line was read.
        assert_eq!(summary(&site, id), json!(["UNSIGNED", 152]));
    }
    assert_eq!(site.get("/api/jobs/paged/evidence/events?limit=5").is(200).verdict(), "FAIL");
    site.wait_seconds(30);
    assert_eq!(summary(&site, "left")[0], "FAIL");
}

#[test]
fn a_finished_job_that_was_cut_short_fails_on_every_route() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let log = site.log("job");
    fs::write(&log, fs::read_to_string(&log).unwrap().split_inclusive('\n').next().unwrap())
        .unwrap();
    fs::remove_file(log.with_file_name("manifest.json")).unwrap();
    assert_verdict(&site, "job", "FAIL");
}

#[test]
fn a_recorders_death_shows_although_no_file_changes() {
    let (site, elsewhere) = (Site::new(), Site::new());
    let _running = elsewhere.start("job", "agent:atlas:main");
    let mut job = site.store.create_job("job".parse().unwrap()).unwrap();
    job.append(&fs::read(elsewhere.log("job")).unwrap()).and_then(|()| job.begin()).unwrap();
    let shows = |status: &str| {
        settle();
        assert_eq!(site.get("/api/jobs/job/evidence").json()["summary"]["status"], status);
        let pages = job_routes("job").map(|(method, path)| site.call(&site.admin, method, &path));
        assert!(pages.iter().any(|page| page.text.contains(&format!(">{status}<"))));
    };
    shows("running");
    drop(job);
    shows("interrupted");
}
