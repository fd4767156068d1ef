//! The page of a recorded job, and of that job once it has been tampered with.

#![cfg(test)]

use std::collections::HashSet;
use std::fs;

use evidence_page::render;
use evidence_recorder::{
    Approval, ApprovedCall, Decision, Job, JobEnd, JobStart, Permission, Recorder, Store, ToolCall,
    ToolResult,
};
use evidence_replay::Inspection;
use evidence_verify::{Source, Trust, Verifier};

struct Recorded {
    store: Store,
    _home: tempfile::TempDir,
}

impl Recorded {
    fn with(steps: impl FnOnce(&Job)) -> Self {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path());
        let start = JobStart { job_id: Some("job".parse().unwrap()), ..JobStart::new("atlas") };
        let job = Recorder::open(store.clone()).unwrap().start(start).unwrap();
        steps(&job);
        job.finish(JobEnd::new("succeeded")).unwrap();
        Self { store, _home: home }
    }

    /// Steps 2 to 6 say `turn 2` to `turn 6`.
    fn turns() -> Self {
        Self::with(|job| {
            (2..=6).for_each(|step| _ = job.user_turn(&format!("turn {step}")).unwrap())
        })
    }

    fn rewrite(self, change: impl FnOnce(&mut Vec<String>)) -> Self {
        let log = self.store.job("job".parse().unwrap()).log_path();
        let mut lines = fs::read_to_string(&log).unwrap().lines().map(String::from).collect();
        change(&mut lines);
        fs::write(log, lines.join("\n") + "\n").unwrap();
        self
    }

    fn page_by(&self, verifier: &Verifier) -> String {
        let folder = self.store.job("job".parse().unwrap()).folder();
        render(&Inspection::of(verifier, Source::StoredJob(&folder)))
    }

    fn page(&self) -> String {
        self.page_by(&Verifier::default())
    }

    fn trusted_page(&self) -> String {
        self.page_by(&trusting(self.store.key().unwrap().public_key().id().to_string()))
    }
}

fn trusting(key: String) -> Verifier {
    Verifier { trust: Some(Trust::from_bytes(key.as_bytes()).unwrap()), ..Verifier::default() }
}

/// The text between the first `start` and the next `end`.
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    page.split_once(start).unwrap().1.split_once(end).unwrap().0
}

fn plain_words(page: &str) -> &str {
    between(page, r#"class="plain">"#, "<")
}

/// The number of each row that has this class.
fn rows_with(page: &str, class: &str) -> Vec<u32> {
    let rows = page.split(r#"class="row "#).skip(1);
    let rows = rows.filter(|row| row.split('"').next().unwrap().contains(class));
    rows.map(|row| between(row, "#step-", "\"").parse().unwrap()).collect()
}

#[test]
fn a_fail_says_that_the_record_was_changed_and_marks_the_step() {
    let page =
        Recorded::turns().rewrite(|lines| lines[3] = lines[3].replace("user", "model")).page();
    assert_eq!(plain_words(&page), "This record was changed after it was made.");
    assert_eq!(rows_with(&page, "fault"), [4]);

    let page = Recorded::turns().rewrite(|lines| _ = lines.remove(2)).page();
    assert_eq!(rows_with(&page, "fault"), [3]);
    assert!(page.contains("Step 3</a> does not follow"));

    // A line that is no event is no step, so the later ones move up.
    let both = |lines: &mut Vec<String>| {
        (lines[1], lines[4]) = ("?".into(), lines[4].replace("user", "model"))
    };
    let page = Recorded::turns().rewrite(both).page();
    assert_eq!(rows_with(&page, "fault"), [2, 4]);
    assert!(page.contains("Step 4</a> was changed"));
}

#[test]
fn other_fails_claim_no_change_and_cross_only_what_was_checked() {
    let page = render(&Inspection::of(&Verifier::default(), Source::Zip(b"not a zip")));
    assert_eq!(plain_words(&page), "This record could not be checked.");
    assert_eq!(page.matches('✕').count(), 1);
    assert!(page.contains("Not checked: Hash chain, "));

    let page = Recorded::turns().page_by(&trusting("ab".repeat(32)));
    assert_eq!(plain_words(&page), "This record was not signed by a key that you trust.");
}

#[test]
fn only_a_trusted_and_whole_pass_is_a_full_one() {
    let (whole, gappy) =
        (Recorded::turns(), Recorded::with(|job| _ = job.gap(None, "lost").unwrap()));
    for (page, tone, rest) in [
        (whole.trusted_page(), "good", "."),
        (whole.page(), "caution", ", but who signed it was not checked."),
        (gappy.trusted_page(), "caution", ", but it is incomplete."),
    ] {
        assert!(page.contains(&format!(r#"<section class="{tone}" id="verdict""#)), "{rest}");
        assert_eq!(plain_words(&page), format!("This record is unchanged{rest}"));
    }
}

#[test]
fn a_result_shares_a_row_only_with_the_call_that_is_surely_its_own() {
    let job = Recorded::with(|job| {
        for id in ["answered", "unanswered", "twice", "twice"] {
            job.tool_call(ToolCall::new(id, "exec", "make")).unwrap();
        }
        for id in ["twice", "answered", "twice"] {
            job.tool_result(ToolResult::new(id, "exec", "done")).unwrap();
        }
    });
    let page = job.page();
    assert_eq!(rows_with(&page, "call"), [2, 3, 4, 5, 6, 8]);
    assert!(between(&page, r#"id="step-2""#, "</details>").contains(r#"id="step-7""#));
    assert_eq!(rows_with(&page, "caution"), [3]);
    assert!(page.contains("Trouble <b>1</b>"));
}

#[test]
fn a_file_stays_under_25_mb_and_keeps_the_trouble() {
    // As HTML, each of these characters takes six bytes.
    let text = "\"".repeat(400);
    let allowed = Permission { target: Some(&text), ..Permission::new("read", Decision::Allow) };
    let job = Recorded::with(|job| {
        job.tool_call(ToolCall::new("unanswered", "exec", "the first command")).unwrap();
        // The decisions alone are more than a page keeps of a log.
        for id in (0..12_000).map(|n| n.to_string()) {
            job.tool_call(ToolCall::new(&id, "read", &*text)).unwrap();
            job.permission(allowed).unwrap();
            job.tool_result(ToolResult::new(&id, "read", &*text)).unwrap();
        }
        let approval = Approval::new("exec", Decision::Allow, ApprovedCall::Id("11999"));
        job.approval(Approval { approver: Some("the operator"), ..approval }).unwrap();
    });
    let page = job.page();
    assert!((15_000_000..25_000_000).contains(&page.len()), "{}", page.len());
    assert!(between(&page, r#"id="left-out""#, "</p>").contains("rows altogether"));
    assert!(page.contains("<pre>\nthe first command</pre>"));
    assert!(between(&page, r#"id="decisions""#, "</section>").contains("by the operator"));

    let steps_after = |start| -> HashSet<_> {
        page.split(start).skip(1).map(|rest| rest.split_once('"').unwrap().0).collect()
    };
    assert!(steps_after(r##"href="#step-"##).is_subset(&steps_after(r#"id="step-"#)));
    let count = between(between(&page, r#"id="show-tools""#, "</a>"), "<b>", "</b>");
    assert_eq!(count.replace(',', ""), format!("{} of 12001", rows_with(&page, "call").len()));
}
