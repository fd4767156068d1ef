//! The page of a job that is too long to keep or to send whole.

use std::fs;

use evidence_recorder::JobEnd;

use crate::site::{Site, add_results, edit, settle};

/// The log is larger than a page keeps, and goes on in linked jobs.
#[test]
fn every_step_of_a_long_run_is_on_some_page() {
    let site = Site::new();
    fs::write(
        site.store.home().join("kolo.json"),
        "{evidence: {maxEvents: 300, maxEventBytes: 20000}}",
    )
    .unwrap();
    let job = site.start("long", "agent:atlas:main");
    add_results(&job, 1500, &" and so on".repeat(1800));
    job.finish(JobEnd::new("succeeded")).unwrap();
    settle();

    let (mut results, mut page) = (0, 0);
    loop {
        page += 1;
        let text = site.get(&format!("/evidence/long?page={page}")).is(200).text;
        assert!(text.len() < 4 << 20);
        assert!(!text.contains(r#"<div class="row "#), "every row opens");
        results += text.matches("<bdi>result ").count();
        if !text.contains(r#"rel="next""#) {
            break;
        }
    }
    assert_eq!((results, page), (1500, 8));

    // There is no room for all details, and those at the top of a page come first.
    let first = site.get("/evidence/long").text;
    assert!(!first.contains("Show step 2 in full") && first.contains("Show step 199 in full"));

    // Step 2 is in the first job's log, and step 400 in the second's. Neither is kept.
    let opened = |step| {
        let page = site.get(&format!("/evidence/long?step={step}")).is(200);
        let row = page.text.split_once(" open>").unwrap().1.split_once("</details>").unwrap().0;
        (page.verdict().to_owned(), row.to_owned())
    };
    for step in [2, 400] {
        let (verdict, row) = opened(step);
        assert!(
            verdict == "PASS"
                && row.contains(&format!(r#"id="step-{step}""#))
                && row.len() > 15_000
        );
    }
    let second = site.store.job("long".parse().unwrap()).with_linked_jobs().remove(1);
    let text =
        opened(400).1.split_once("<bdi>").unwrap().1.split_once(" and").unwrap().0.to_owned();
    edit(&second.log_path(), &text, "changed");
    let (verdict, row) = opened(400);
    assert!(verdict == "FAIL" && row.contains("This step was changed"), "{row:.400}");
    assert!(site.get("/evidence/long?step=99999").text.contains("no step 99999"));
}
