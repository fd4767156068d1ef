//! Searching the jobs, as JSON and as the site's first page.

use evidence_http::Scope;
use serde_json::{Value, json};

use crate::site::{Site, settle};

fn job(site: &Site, id: &str, team: &str, parent: Option<&str>) {
    site.wait_seconds(1);
    let session = format!("agent:{team}:main");
    site.play([
        json!({"type": "job.start", "jobId": id, "agent": team, "sessionKey": session, "parentJobId": parent}),
        json!({"type": "tool.call", "jobId": id, "toolCallId": "1", "name": "exec", "args": {"command": format!("RM -RF <{id}>")}}),
        json!({"type": "job.end", "jobId": id, "status": "succeeded"}),
    ]);
}

fn ids(answer: &Value) -> Vec<&str> {
    answer["jobs"].as_array().unwrap().iter().map(|job| job["jobId"].as_str().unwrap()).collect()
}

#[test]
fn jobs_come_newest_first_a_page_at_a_time() {
    let site = Site::new();
    ["a", "b", "c"].into_iter().for_each(|id| job(&site, id, "ours", None));
    let first = site.get("/api/jobs?limit=2&agent=ours&tool=").is(200).json();
    assert_eq!(ids(&first), ["c", "b"]);
    job(&site, "d", "ours", None);
    let rest =
        site.get(&format!("/api/jobs?limit=2&cursor={}", first["next"].as_str().unwrap())).json();
    assert_eq!((ids(&rest), &rest["next"]), (vec!["a"], &Value::Null));

    let found = site.get("/api/jobs?text=rm+-rf+%3Cb").json();
    assert_eq!((ids(&found), &found["jobs"][0]["matches"][0]["step"]), (vec!["b"], &json!(2)));
    let page = site.get("/?text=rm+-rf+%3Cb").text;
    assert!(
        page.contains("/evidence/b?step=2#step-2") && page.contains("<mark>RM -RF &lt;b</mark>")
    );
}

#[test]
fn a_filter_that_can_match_nothing_is_refused_and_the_form_keeps_it() {
    let site = Site::new();
    job(&site, "a", "ours", None);
    for query in ["status=sucess", "since=soon", "limit=0", "limit=501", "cursor=x", "colour=red"] {
        let name = query.split('=').next().unwrap();
        assert!(site.get(&format!("/api/jobs?{query}")).is(400).text.contains(name), "{query}");
    }
    assert!(site.get("/?status=sucess").is(400).text.contains(r#"value="sucess""#));
}

#[test]
fn other_sessions_jobs_change_no_answer() {
    let site = Site::new();
    job(&site, "mine", "ours", None);
    job(&site, "mine-too", "ours", Some("mine"));
    let token = site.bearer(Scope::Attach, &["ours"]);
    let queries = [
        "",
        "limit=1",
        "limit=2",
        "text=rm",
        "text=hidden",
        "agent=theirs",
        "agent=their",
        "parent=mine",
        "parent=hidden",
        "changed=a",
    ];
    let paths =
        queries.iter().flat_map(|query| [format!("/?{query}"), format!("/api/jobs?{query}")]);
    let others = ["/evidence/mine", "/?job=hid", "/?job=hidden", "/?job=mine-"].map(String::from);
    let paths: Vec<_> = paths.chain(others).collect();
    let answers = || Vec::from_iter(paths.iter().map(|path| site.call(&token, "GET", path)));
    let before = answers();
    job(&site, "hidden", "theirs", Some("mine"));
    job(&site, "mine-not", "theirs", None);
    answers().into_iter().zip(before).for_each(|(now, before)| assert_eq!(now, before));
    assert!(site.get("/evidence/mine").text.contains(r#"href="./hidden""#));
}

#[test]
fn a_job_whose_folder_is_gone_is_served_nowhere() {
    let site = Site::new();
    job(&site, "first", "ours", None);
    job(&site, "erased", "ours", Some("first"));
    settle();
    let own = ["/evidence/erased", "/api/jobs/erased/evidence", "/api/jobs/erased/evidence/events"];
    let paths = own.into_iter().chain(["/", "/api/jobs", "/evidence/first"]);
    let names_it = |path| {
        let answer = site.get(path);
        answer.status == 200 && answer.text.contains("erased")
    };
    assert!(paths.clone().all(names_it));
    std::fs::remove_dir_all(site.log("erased").parent().unwrap()).unwrap();
    assert_eq!(paths.clone().find(|path| names_it(path)), None);
}

/// Such a link would list every job as if it were of that session.
#[test]
fn an_empty_session_key_is_no_link() {
    let site = Site::new();
    site.record("job", "");
    for path in ["/", "/evidence/job"] {
        assert!(!site.get(path).is(200).text.contains("?session="), "{path}");
    }
}
