//! Listing real stores.
#![cfg(test)]

mod search;

use std::fs;

use evidence_index::{Entry, Filter, IndexError, ListedJob, list, list_entries};
use evidence_recorder::{JobStart, Recorder, ScriptEvent, Settings, Store, Timestamp};

struct Home {
    store: Store,
    _folder: tempfile::TempDir,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: Store::at(folder.path()), _folder: folder }
    }

    /// Records a job of at most six events, this many days ago.
    fn record(&self, id: &str, days_ago: i64, steps: &str) {
        let store = self
            .store
            .clone()
            .with_clock(move || Timestamp::now().plus_millis(-days_ago * 86_400_000));
        let mut settings = Settings::default();
        (settings.max_events, settings.retention_days) = (6, 1000);
        settings.max_linked_jobs = 0;
        let script = format!(
            "{{\"type\":\"job.start\",\"agent\":\"atlas\",\"jobId\":\"{id}\",\"workspaceDir\":\"/srv/billing\"}}
            {steps}\n{{\"type\":\"job.end\",\"status\":\"succeeded\",\"outputs\":{{\"o\":\"out/{id}.txt\"}}}}"
        );
        let recorder = Recorder::builder(store).settings(settings).open().unwrap();
        recorder
            .record_script(script.as_bytes(), |event| {
                assert!(!matches!(event, ScriptEvent::BadLine(..)))
            })
            .unwrap();
    }

    fn ids(&self, filter: &Filter) -> [String; 2] {
        let listing = list(&self.store, filter, |_, _| ()).unwrap();
        let ids = |jobs: Vec<ListedJob>| {
            jobs.iter().map(|job| job.job_id.as_str()).collect::<Vec<_>>().join(" ")
        };
        [listing.jobs, listing.may_hide_a_match].map(ids)
    }

    fn statuses(&self) -> Vec<String> {
        list(&self.store, &Filter::default(), |_, _| ())
            .unwrap()
            .jobs
            .into_iter()
            .map(|job| job.status)
            .collect()
    }
}

fn call(args: &str) -> String {
    format!("{{\"type\":\"tool.call\",\"toolCallId\":\"1\",\"name\":\"any\",\"args\":{args}}}\n")
}

fn file(pattern: &str) -> Filter {
    Filter { file: pattern.parse().ok(), ..Filter::default() }
}

const DENIED: &str = r#"{"type":"approval","tool":"deploy","decision":"deny"}"#;

#[test]
fn files_match_by_whole_trailing_parts_or_by_glob() {
    let home = Home::new();
    home.record("relative", 1, &call(r#"{"filePath":"./config.yaml"}"#));
    home.record("windows", 2, &call(r#"{"edits":[{"paths":["C:\\billing\\config.yaml"]}]}"#));
    home.record(
        "near",
        3,
        &call(r#"{"path":"/srv/rebilling/config.yaml","note":"billing/config.yaml"}"#),
    );
    home.record(
        "target",
        4,
        r#"{"type":"permission","tool":"t","decision":"allow","target":"/x/billing/config.yaml"}"#,
    );
    home.record("cut", 5, &call(r#""{\"path\":\"app/[id].ts\",\"content\":\"ab""#));
    assert_eq!(home.ids(&file("billing/config.yaml"))[0], "relative windows target");
    assert_eq!(home.ids(&file("/srv/billing/config.yaml"))[0], "relative");
    assert_eq!(home.ids(&file("*billing/*.yaml"))[0], "relative windows near target");
    assert_eq!(home.ids(&file("app/[id].ts"))[0], "cut");
    assert_eq!(home.ids(&file("out/near.txt"))[0], "near");
    assert_eq!(home.ids(&file("fig.yaml"))[0], "");
    assert_eq!(home.ids(&file("' OR 1 --"))[0], "");
}

#[test]
fn filters_combine() {
    let home = Home::new();
    home.record("new", 1, &call(r#"{"path":"a"}"#));
    home.record("denied", 2, DENIED);
    home.record("old", 20, DENIED);
    let denied = Filter { denied: true, ..Filter::default() };
    assert_eq!(home.ids(&denied)[0], "denied old");
    assert_eq!(home.ids(&Filter { since: "7d".parse().ok(), ..denied.clone() })[0], "denied");
    let day = Timestamp::now().plus_millis(-20 * 86_400_000).day();
    assert_eq!(home.ids(&Filter { until: day.parse().ok(), ..denied.clone() })[0], "old");
    assert_eq!(home.ids(&Filter { tool: Some("any".into()), ..Filter::default() })[0], "new");
    assert_eq!(
        home.ids(&Filter { session: Some("AGENT:atlas:*".into()), limit: Some(1), ..denied })[0],
        "denied"
    );
    assert_eq!(home.ids(&Filter { agent: Some("other".into()), ..Filter::default() })[0], "");
}

#[test]
fn a_truncated_job_that_may_hide_a_match_is_pointed_out() {
    let home = Home::new();
    home.record("quiet", 1, &(call("{}").repeat(5) + &call(r#"{"path":"late.txt"}"#)));
    home.record("denied", 2, &(call("{}").repeat(5) + DENIED));
    assert_eq!(home.ids(&file("late.txt")), ["", "quiet denied"]);
    assert_eq!(home.ids(&Filter { denied: true, ..Filter::default() }), ["denied", ""]);
    assert_eq!(home.ids(&Filter { agent: Some("other".into()), ..file("late.txt") }), ["", ""]);
}

#[test]
fn so_is_one_whose_clipped_arguments_may() {
    let (home, long) = (Home::new(), r"a line\n".repeat(2000));
    home.record(
        "patch",
        1,
        &call(&format!(r#"{{"input":"*** Add File: a\n{long}*** Add File: late.txt"}}"#)),
    );
    home.record("write", 2, &call(&format!(r#"{{"path":"a","content":"{long}"}}"#)));
    home.record("quoted", 3, &call(r#""{\"path\": \"late.txt\"}""#));
    assert_eq!(home.ids(&file("late.txt")), ["quoted", "patch"]);
    assert_eq!(home.ids(&Filter { tool: Some("other".into()), ..Filter::default() }), ["", ""]);
}

#[test]
fn the_index_follows_the_files_and_is_disposable() {
    let home = Home::new();
    home.record("a", 2, "");
    home.record("b", 1, "");
    let running =
        Recorder::open(home.store.clone()).unwrap().start(JobStart::new("atlas")).unwrap();
    fs::create_dir(home.store.jobs_folder().join("somebody-elses")).unwrap();
    assert_eq!(home.statuses(), ["running", "succeeded", "succeeded"]);

    drop(running);
    let log = home.store.find_job("b").unwrap().log_path();
    fs::write(&log, fs::read_to_string(&log).unwrap().replace("atlas", "other")).unwrap();
    assert_eq!(home.statuses(), ["failed", "damaged", "succeeded"]);

    fs::remove_dir_all(home.store.find_job("a").unwrap().folder()).unwrap();
    assert_eq!(home.statuses(), ["failed", "damaged"]);
    fs::write(
        home.store.state_path("index-3.sqlite"),
        "not a database, but long enough to be read as one".repeat(99),
    )
    .unwrap();
    assert_eq!(home.statuses(), ["failed", "damaged"]);
}

#[test]
fn a_gap_or_an_interruption_may_hide_a_match_whatever_an_older_index_says() {
    let home = Home::new();
    home.record("whole", 1, "");
    home.record("gap", 2, r#"{"type":"gap","reason":"a full queue"}"#);
    let start = JobStart { job_id: "dropped".parse().ok(), ..JobStart::new("atlas") };
    drop(Recorder::open(home.store.clone()).unwrap().start(start));
    let older = home.store.state_path("index-1.sqlite");
    fs::write(&older, "what an earlier release knew").unwrap();

    assert_eq!(home.ids(&file("a.txt")), ["", "dropped gap"]);
    assert_eq!(home.ids(&Filter { denied: true, ..Filter::default() }), ["", "dropped gap"]);
    assert!(!older.exists());
}

#[test]
fn a_limit_gives_the_start_of_the_whole_list_when_jobs_start_together() {
    let (home, now) = (Home::new(), Timestamp::now());
    let recorder = Recorder::open(home.store.clone().with_clock(move || now)).unwrap();
    for id in "hcafbged".chars() {
        drop(
            recorder.start(JobStart { job_id: id.to_string().parse().ok(), ..JobStart::new("a") }),
        );
    }
    assert_eq!(home.ids(&Filter { limit: Some(3), ..Filter::default() })[0], "a b c");
}

#[test]
fn two_common_filters_give_just_the_jobs_that_pass_both() {
    let home = Home::new();
    home.record("job", 0, "");
    let first = Entry::of_stored(&home.store.job("job".parse().unwrap()));
    let entries = (0..5000).map(|number| {
        let mut entry = first.clone();
        entry.listed.job_id = format!("job-{number}").parse().unwrap();
        entry.listed.agent = Some(if number < 2502 { "early" } else { "late" }.into());
        entry.listed.status = if number < 2500 { "succeeded" } else { "failed" }.into();
        entry
    });
    let found = |agent: &str, status: &str| {
        let filter =
            Filter { agent: Some(agent.into()), status: Some(status.into()), ..Filter::default() };
        let no_text = |_: &str, _: &_| Ok::<_, IndexError>(Default::default());
        let listing = list_entries(entries.clone(), &filter, home.store.now(), 1, no_text).unwrap();
        Vec::from_iter(listing.jobs.iter().map(|job| job.job_id.to_string()))
    };
    assert_eq!(found("early", "failed"), ["job-2500", "job-2501"]);
    assert_eq!(found("late", "succeeded"), [""; 0]);
    assert_eq!(found("late", "failed").len(), 2498);
}
