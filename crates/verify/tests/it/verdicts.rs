use evidence_verify::{Check, Source, Verifier, in_parallel};

use crate::suite::{self, Files};

#[test]
fn a_pass_says_what_it_covers_and_notes_what_it_does_not() {
    let names = [
        "honest",
        "truncated",
        "interrupted",
        "two-keys",
        "unsigned-field",
        "agent-not-in-log",
        "linked-audit-entry-absent",
        "object-left-out",
    ];
    let describe = |name| {
        let verdict = Files::of(&format!("pass/{name}.zip")).verify(&Verifier::default());
        let notes: String = verdict.notes().iter().map(|note| format!("  {note}\n")).collect();
        format!("{name}\n  {verdict}\n{notes}")
    };
    insta::assert_snapshot!(names.map(describe).concat());
}

#[test]
fn a_claim_that_the_log_does_not_back_is_not_handed_on() {
    let verdict = Files::of("pass/agent-not-in-log.zip").verify(&Verifier::default());
    assert_eq!(verdict.manifest().unwrap().agent, None);
}

#[test]
fn a_changed_object_fails_the_snapshot_check_too() {
    let files = Files::honest();
    let object = files.0.keys().find(|name| name.contains("objects")).unwrap().clone();
    for (name, snapshots_ok) in [(object.as_str(), false), ("REPORT.md", true)] {
        let verdict = files.clone().with(name, "port = 81\n").verify(&Verifier::default());
        assert_eq!(verdict.check(Check::Files), Some(false));
        assert_eq!(verdict.check(Check::Snapshots), Some(snapshots_ok));
    }
}

#[test]
fn a_file_is_kept_only_with_its_signed_bytes() {
    let verifier = Verifier { keep: |name| name.starts_with("notes/"), ..Verifier::default() };
    let files = Files::of("pass/further-file.zip");
    let kept = files.verify(&verifier).kept_files().clone();
    assert_eq!(kept, [("notes/extra.txt".to_owned(), b"added\n".to_vec())].into());
    let changed = files.with("notes/extra.txt", "other\n").with("notes/unlisted.txt", "");
    assert!(changed.verify(&verifier).kept_files().is_empty());
}

#[test]
fn many_verdicts_come_in_order_until_the_caller_stops() {
    let names = ["pass/honest.zip", "fail/cut-short.zip", "absent.zip"].repeat(100);
    let verify = |name: &&str| Verifier::default().verify(Source::Path(&suite::path(name)));
    let mut passed = Vec::new();
    let stopped = in_parallel(&names, verify, |_, verdict| {
        passed.push(verdict.passed());
        if passed.len() < 30 { Ok(()) } else { Err("enough") }
    });
    assert_eq!((stopped, passed), (Err("enough"), [true, false, false].repeat(10)));
}
