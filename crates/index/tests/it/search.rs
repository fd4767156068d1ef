//! Text, paging, limited views, and the same rule outside a store.

use std::fs;

use evidence_index::{Filter, IndexError, Listing, Match, Matcher, Sessions, erase, list};
use evidence_recorder::{Recorder, ScriptEvent, Settings, Timestamp};
use evidence_replay::Inspection;
use evidence_verify::{Source, Verifier};
use serde_json::{Value, json};

use super::{DENIED, Home, call};

fn filter(query: &str) -> Filter {
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    Filter::parse(pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))).unwrap()
}

impl Home {
    /// Records a job that starts `second` seconds into one day, and is linked after 20 events.
    fn run(&self, second: i64, mut start: Value, steps: &str) {
        let day: Timestamp = "2027-01-02T00:00:00Z".parse().unwrap();
        let store = self.store.clone().with_clock(move || day.plus_millis(second * 1000));
        let mut settings = Settings::default();
        settings.max_events = 20;
        start["type"] = "job.start".into();
        start["agent"] = start["agent"].as_str().unwrap_or("atlas").into();
        let end = json!({"type": "job.end", "status": "succeeded", "summary": "All done."});
        let recorder = Recorder::builder(store).settings(settings).open().unwrap();
        let is_good = |event: ScriptEvent| assert!(!matches!(event, ScriptEvent::BadLine(..)));
        recorder.record_script(format!("{start}\n{steps}\n{end}").as_bytes(), is_good).unwrap();
    }

    fn list(&self, filter: &Filter) -> Listing {
        list(&self.store, filter, |_, _| ()).unwrap()
    }

    fn with_text(&self, text: &str) -> String {
        let [ids, _] = self.ids(&Filter::parse([("text", text)]).unwrap());
        ids
    }
}

#[test]
fn text_is_found_as_a_person_reads_it() {
    let home = Home::new();
    let command = "echo \"Grüße\" > C:\\tmp\\a\r\nΣΟΦΟΣ İZMİR cafe\u{301}";
    home.run(3, json!({"jobId": "plain"}), &call(&json!({"command": command}).to_string()));
    let quoted = json!({"command": "say \"hello\"", "port": 8080}).to_string();
    home.run(2, json!({"jobId": "quoted"}), &call(&json!(quoted).to_string()));
    home.run(1, json!({"jobId": "words"}), &call(r#"{"command":["rm","-rf","build"]}"#));
    for text in ["ECHO \"GRÜSSE\"", "c:\\TMP\\a\nσοφος", "izmir", "CAFÉ", "\\"] {
        assert_eq!(home.with_text(text), "plain", "{text}");
    }
    assert_eq!(home.with_text("SAY \"hello\""), "quoted");
    assert_eq!(home.with_text("8080"), "quoted");
    assert_eq!(home.with_text("rm -rf"), "words");
    let root = home.store.find_job("plain").unwrap().manifest().unwrap().unwrap().events.root;
    for text in ["command", "argsDigest", "\\n", "\\\"", "e.ho", &root.to_string()[..12]] {
        assert_eq!(home.with_text(text), "", "{text}");
    }
    let step = &home.list(&filter("text=TMP")).jobs[0].matches[0];
    assert_eq!((step.label().as_str(), step.parts()[1]), ("step 2, tool.call any", "tmp"));
}

#[test]
fn a_text_is_found_in_every_shape_that_hosts_give_it() {
    let in_a_string = |value: Value| json!(value.to_string());
    let cases = [
        ("rm -rf", json!({"command": "rm", "args": ["-rf", "/"]})),
        ("rm -rf", in_a_string(json!({"command": ["rm", "-rf"]}))),
        ("rm -rf", json!({"code": "subprocess.run(['rm', '-rf'])"})),
        ("rm -rf", json!({"command": "rm \t-rf"})),
        ("rm  -rf", json!({"command": "rm \\\n  -rf"})),
        ("sleep 5", json!({"command": ["sleep", 5]})),
        ("billing/config.yaml", json!({"files": {"billing/config.yaml": "rate: 1"}})),
        (
            "error: disk full",
            json!({"log": "\u{1b}[31mERROR\u{1b}[0m: di\u{1b}[1m\u{1b}[Ksk full"}),
        ),
        ("søren 😀 \"x\"", json!({"log": r#"HTTP 200 {"q": "S\u00f8ren \ud83d\ude00 \"x\""}"#})),
        ("say \"a\"", json!({"body": in_a_string(json!([in_a_string(json!(["say \"a\""]))]))})),
        ("say \"a\"", json!(r#"{"clipped":"say \"a\" \u00"#)),
        (r"C:\new\table", json!({"path": r"c:\new\table"})),
    ];
    for (text, value) in cases {
        let home = Home::new();
        let result =
            json!({"type": "tool.result", "toolCallId": "1", "name": "any", "result": value});
        home.run(2, json!({"jobId": "call"}), &call(&value.to_string()));
        home.run(1, json!({"jobId": "result"}), &result.to_string());
        home.run(0, json!({"jobId": "other"}), &call(r#"{"command":"rm -r f; sleep 6"}"#));
        // A result is stored as one text, in which a program does not stand before its arguments.
        let wanted =
            if value.get("args").is_some() || text == "sleep 5" { "call" } else { "call result" };
        assert_eq!(home.with_text(text), wanted, "{value}");
    }
    assert!(Filter::parse([("text", "ß i ".repeat(250))]).is_ok());
}

#[test]
fn an_imported_job_is_found_in_the_period_in_which_it_ran() {
    let home = Home::new();
    home.run(2, json!({"jobId": "november", "at": "2026-11-20T10:00:00Z"}), "");
    home.run(1, json!({"jobId": "december", "at": "2026-12-20T10:00:00Z"}), "");
    home.run(0, json!({"jobId": "live"}), "");
    assert_eq!(home.ids(&filter("until=2026-12-31"))[0], "november december");
    let listing = home.list(&filter("since=2026-12-01&until=2026-12-31"));
    let notes = Vec::from_iter(listing.jobs.iter().flat_map(|job| job.notes(false)));
    assert_eq!(notes, ["reported for 2026-12-20T10:00:00.000Z"]);
    assert_eq!(home.ids(&filter("since=2027-01-02&until=2027-01-02"))[0], "november december live");
}

#[test]
fn a_job_whose_start_was_rewritten_may_hide_a_match() {
    let home = Home::new();
    let start = json!({"jobId": "job", "agent": "mine", "user": "mine", "parentJobId": "mine", "sessionKey": "mine"});
    home.run(1, start, "");
    home.run(2, json!({"jobId": "gap"}), r#"{"type":"gap","reason":"a full queue"}"#);
    let log = home.store.find_job("job").unwrap().log_path();
    fs::write(&log, fs::read_to_string(&log).unwrap().replace("mine", "other")).unwrap();
    for name in ["agent", "user", "parent", "session"] {
        assert_eq!(home.ids(&filter(&format!("{name}=mine"))), ["", "job"], "{name}");
    }
}

#[test]
fn a_path_outside_any_known_workspace_may_be_the_one_asked_for() {
    let home = Home::new();
    let change = r#"{"type":"file.change","path":"config.yaml","before":"1","after":"2"}"#;
    home.run(3, json!({"jobId": "here", "workspaceDir": "/srv/billing"}), change);
    home.run(2, json!({"jobId": "elsewhere", "workspaceDir": "/srv/shop"}), change);
    home.run(1, json!({"jobId": "unplaced"}), change);
    for query in ["changed=billing/config.yaml", "file=/srv/billing/config.yaml"] {
        assert_eq!(home.ids(&filter(query)), ["here", "unplaced"], "{query}");
    }
}

#[test]
fn text_is_found_however_its_json_is_spelt() {
    let home = Home::new();
    home.run(1, json!({"jobId": "job"}), &call(r#"{"command":"cat /etc/é"}"#));
    let log = home.store.find_job("job").unwrap().log_path();
    let written = fs::read_to_string(&log).unwrap();
    for spelling in [r"\/etc\/é", r"/etc/\u00E9", r"/\u0065tc/é"] {
        fs::write(&log, written.replace("/etc/é", spelling)).unwrap();
        assert_eq!(home.with_text("/etc/É"), "job", "{spelling}");
    }
}

#[test]
fn a_search_says_what_it_could_not_look_at() {
    let home = Home::new();
    home.run(3, json!({"jobId": "prompt", "prompt": "find the needle"}), "");
    let long = format!("{0} needle {0}", "hay ".repeat(9000));
    home.run(2, json!({"jobId": "clipped"}), &call(&json!({"text": long}).to_string()));
    home.run(1, json!({"jobId": "whole"}), r#"{"type":"model.turn","text":"Short."}"#);
    home.run(0, json!({"jobId": "masked"}), &call(r#"{"password":"needle-7Hq2xk91"}"#));
    assert_eq!(home.ids(&filter("text=needle")), ["", "clipped masked"]);
    assert_eq!(home.ids(&filter("text=needle&limit=1")), ["", "clipped"]);
    let listing = home.list(&filter("text=needle"));
    let counts = listing.not_searched.unwrap();
    assert_eq!((counts.of_jobs, counts.prompts_not_stored, counts.clipped), (4, 1, 1));
    assert_eq!(counts.masked, 1);
    assert!(listing.notes[0].contains("not stored") && listing.notes[0].contains("clipped"));
}

#[test]
fn steps_of_a_linked_run_have_the_numbers_of_its_replay() {
    let home = Home::new();
    let steps = call("{}").repeat(45) + &call(r#"{"note":"nearly done"}"#);
    home.run(1, json!({"jobId": "run"}), &steps);
    let listing = home.list(&filter("text=done"));
    let run = listing.jobs.iter().find(|job| job.job_id.as_str() == "run").unwrap();
    let folder = home.store.find_job("run").unwrap().folder();
    let total = Inspection::of(&Verifier::default(), Source::StoredJob(&folder)).replay().total();
    let found = Vec::from_iter(run.matches.iter().map(|step| step.step));
    assert_eq!(found, [total as u64 - 1, total as u64]);
}

#[test]
fn pages_repeat_and_skip_no_job_while_others_are_added() {
    for query in ["limit=2", "limit=2&text=done", "limit=3&tool=any"] {
        let home = Home::new();
        for (second, id) in [(9, "a"), (5, "b"), (5, "c"), (5, "d"), (1, "e"), (0, "f")] {
            home.run(second, json!({"jobId": id}), &call("{}"));
        }
        let (mut asked, mut seen) = (filter(query), String::new());
        loop {
            let page = home.list(&asked);
            seen.extend(page.jobs.iter().map(|job| job.job_id.as_str()));
            home.run(99, json!({}), &call("{}"));
            let Some(next) = page.next else { break };
            asked = filter(&format!("{query}&cursor={next}"));
        }
        assert_eq!(seen, "abcdef", "{query}");
    }
}

#[test]
fn a_limited_view_is_the_same_whatever_other_sessions_did() {
    let (alone, shared) = (Home::new(), Home::new());
    let other = r#"{"type":"tool.call","toolCallId":"1","name":"secret"}
        {"type":"gap","reason":"done"}"#;
    shared.run(2, json!({"jobId": "boss", "agent": "other", "user": "someone"}), other);
    shared.run(4, json!({"jobId": "kid", "agent": "other", "parentJobId": "one"}), DENIED);
    for home in [&alone, &shared] {
        for (second, id) in [(3, "one"), (5, "two")] {
            let start = json!({"jobId": id, "parentJobId": "boss", "sessionKey": "agent:Atlas:x"});
            home.run(second, start, "");
        }
    }
    let queries = "limit=1 limit=2 denied text=done parent=boss parent=bo parent=one agent=other \
                   agent=othr user=someon tool=secre tool=secret file=x session=agent:other:*";
    for query in queries.split_whitespace() {
        let limited = Filter { within: Some(Sessions::new(["atlas"])), ..filter(query) };
        let [alone, shared] = [&alone, &shared].map(|home| {
            let mut listing = home.list(&limited);
            listing.jobs.iter_mut().for_each(|job| job.bytes = 0);
            listing
        });
        assert_eq!(alone, shared, "{query}");
        assert!(shared.jobs.iter().all(|job| job.parent_job_id.is_none()));
    }
}

#[test]
fn a_value_that_can_match_nothing_says_so() {
    let home = Home::new();
    home.run(1, json!({"jobId": "parent-1", "user": "operator"}), &call("{}"));
    home.run(2, json!({"jobId": "child", "parentJobId": "parent-1"}), "");
    let refused = list(&home.store, &filter("status=sucess"), |_, _| ());
    assert!(
        matches!(refused, Err(IndexError::Filter(it)) if it.problem.contains("mean “succeeded”"))
    );
    assert!(home.list(&filter("changed=out/")).notes[0].contains("FOLDER/**"));
    assert!(home.list(&filter("since=2999-01-01")).notes[0].contains("future"));
    assert!(home.list(&filter("limit=0")).notes[0].contains("limit of 0"));
    assert!(home.list(&filter("status=failed")).notes.is_empty());
    for (query, offer) in
        [("agent=Atlas", "atlas"), ("user=operater", "operator"), ("tool=anny", "any")]
    {
        assert!(home.list(&filter(query)).notes[0].ends_with(&format!("mean “{offer}”?")));
    }
    assert_eq!(home.ids(&filter("parent=par"))[0], "child");
    home.run(3, json!({"jobId": "parent"}), "");
    fs::remove_dir_all(home.store.find_job("parent").unwrap().folder()).unwrap();
    assert_eq!(home.ids(&filter("parent=parent"))[0], "");
    for pairs in [&[("agent", "")][..], &[("since", "1d"), ("until", "2d")], &[("agnet", "a")]] {
        assert!(Filter::parse(pairs.iter().copied()).is_err());
    }
}

#[test]
fn children_stand_under_their_parent_and_rows_have_figures() {
    let home = Home::new();
    let change = r#"{"type":"file.change","path":"a.txt","before":"1","after":"2"}"#;
    let jobs = [("top", "gone"), ("a", "top"), ("b", "top"), ("aa", "a"), ("x", "y"), ("y", "x")];
    for (second, (id, parent)) in (0..).zip(jobs) {
        home.run(second, json!({"jobId": id, "parentJobId": parent}), change);
    }
    home.list(&filter(""));
    home.store.find_job("b").unwrap().set_held(true).unwrap();
    let listing = home.list(&filter(""));
    let nested = listing.nested().into_iter().map(|(depth, job)| format!("{depth}{}", job.job_id));
    assert_eq!(Vec::from_iter(nested), ["0top", "1a", "2aa", "1b", "0y", "1x"]);
    for job in &listing.jobs {
        assert_eq!(job.held, Some(job.job_id.as_str() == "b"));
        assert_eq!((&*job.files_changed[0], &*job.files_in_words), ("a.txt", "1"));
    }
}

#[test]
fn a_matcher_agrees_with_the_index() {
    let home = Home::new();
    home.run(4, json!({"jobId": "reads", "user": "u"}), &call(r#"{"path":"src/a.txt"}"#));
    home.run(3, json!({"jobId": "denied", "parentJobId": "reads"}), DENIED);
    home.run(2, json!({"jobId": "gap"}), r#"{"type":"gap","reason":"a full queue"}"#);
    home.run(1, json!({"jobId": "masked"}), &call(r#"{"password":"a.txt-7Hq2xk91"}"#));
    let queries = "file=*.txt changed=a.txt denied text=A.TXT user=u parent=reads tool=any&denied \
                   until=2027-01-02T00:00:02Z since=2027-01-03";
    for query in queries.split_whitespace() {
        let filter = filter(query);
        let judged = |wanted| {
            let is_wanted = |id: &&str| {
                let (mut matcher, job) = (Matcher::new(&filter), home.store.find_job(id).unwrap());
                let verdict = Verifier::default()
                    .verify_with(Source::Path(&job.folder()), |event| matcher.observe(event));
                matcher.finish(&verdict, home.store.now()).unwrap().0 == wanted
            };
            Vec::from_iter(["reads", "denied", "gap", "masked"].into_iter().filter(is_wanted))
                .join(" ")
        };
        assert_eq!([Match::Yes, Match::Maybe].map(judged), home.ids(&filter), "{query}");
    }
}

#[test]
fn nothing_of_an_erased_job_stays_in_the_index() {
    let home = Home::new();
    let paths = Vec::from_iter((0..200).map(|number| format!("private/{number}.txt")));
    let start = json!({"jobId": "gone", "user": "private-user", "sessionKey": "private:1"});
    home.run(1, start, &call(&json!({"paths": paths}).to_string()));
    home.run(2, json!({"jobId": "kept"}), "");
    let index_has_it = || {
        let files = fs::read_dir(home.store.state_path("")).unwrap().map(|it| it.unwrap().path());
        let mut files = files.filter(|path| path.to_string_lossy().contains("index-"));
        files.any(|path| fs::read(path).unwrap().windows(7).any(|bytes| bytes == b"private"))
    };
    assert_eq!(home.ids(&filter(""))[0], "kept gone");
    assert!(index_has_it());
    let job = home.store.find_job("gone").unwrap();
    fs::remove_dir_all(job.folder()).unwrap();
    erase(&home.store, &[job.id().clone()]).unwrap();
    assert!(!index_has_it() && home.store.state_path("index-3.sqlite").exists());
    assert_eq!(home.ids(&filter(""))[0], "kept");
}
