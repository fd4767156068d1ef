//! Which file and which call a reading belongs to.

use std::fs;

use evidence_recorder::{Contents, FileChange, JobHandle, ToolCall, ToolResult};
use serde_json::json;

use crate::{Recorded, not_shown, record};

fn write(job: &JobHandle, id: &str, path: &str, act: impl FnOnce()) {
    job.tool_call(ToolCall::new(id, "write", &json!({"path": path}))).unwrap();
    act();
    job.tool_result(ToolResult::new(id, "write", "ok")).unwrap();
}

fn watched(job: &JobHandle, path: &str, act: impl FnOnce() -> std::io::Result<()>) {
    write(job, "1", path, || {
        job.snapshot("write", &[path]).unwrap();
        act().unwrap();
    });
}

fn report(job: &JobHandle, id: &str, before: &str, after: &str) {
    let [before, after] = [before, after].map(|it| Contents::Bytes(it.as_bytes()));
    job.file_change(FileChange { path: "a", before, after, call_id: Some(id) }).unwrap();
}

/// The files changed, with `+` if there may be more.
fn changed(job: &Recorded) -> String {
    let job = job.inspect();
    let summary = &job.replay().account().summary;
    let more = summary.tally.may_have_changed_more.then_some("+");
    Vec::from_iter(summary.files_changed.iter().map(|it| &**it).chain(more)).join(" ")
}

#[cfg(unix)]
#[test]
fn an_edit_through_a_link_changes_the_file_behind_it() {
    let job = record(|job, work| {
        fs::create_dir(work.join("docs")).unwrap();
        fs::write(work.join("docs/a"), "1\n").unwrap();
        for (link, target) in
            [("link", "docs/a"), ("d", "docs"), ("dangling", "b"), ("../w", "work")]
        {
            std::os::unix::fs::symlink(target, work.join(link)).unwrap();
        }
        for path in ["link", "docs/a", "d/a", "../w/docs/a", "d/new", "dangling"] {
            watched(job, path, || fs::write(work.join(path), path));
        }
    });
    assert_eq!(changed(&job), "b docs/a docs/new");
    assert_eq!(job.inspect().replay().account().files().len(), 3);
    job.in_bundle(|changes| {
        let patch = changes.patch(&[]).unwrap();
        assert_eq!(patch.files, ["b", "docs/a", "docs/new"]);
        assert!(patch.caveats.is_empty() && patch.not_shown.is_empty());
        assert_eq!(changes.earlier("link").unwrap(), b"1\n");
    });
}

#[cfg(unix)]
#[test]
fn removing_a_link_leaves_the_file_behind_it() {
    let job = record(|job, work| {
        fs::write(work.join("a"), "1\n").unwrap();
        std::os::unix::fs::symlink("a", work.join("link")).unwrap();
        watched(job, "link", || fs::remove_file(work.join("link")));
    });
    assert_eq!(changed(&job), "link");
    let patch = job.in_store(|changes| changes.patch(&[]).unwrap());
    assert_eq!(not_shown(&patch), ["link: it is or was a symbolic link"]);
    assert_eq!(patch.text, "");
}

#[test]
fn a_reported_change_belongs_to_the_call_that_it_names() {
    let reported = |reports: &[[&str; 3]]| {
        let job = record(|job, _| {
            ["1", "2"].iter().for_each(|id| write(job, id, "a", || ()));
            reports.iter().for_each(|[id, before, after]| report(job, id, before, after));
        });
        job.in_store(|it| (it.earlier("a").ok(), it.patch(&[]).unwrap().files.len()))
    };
    assert_eq!(reported(&[["1", "x", "y"], ["2", "y", "z"]]), (Some("x".into()), 1));
    assert_eq!(reported(&[["1", "x", "y"]]), (Some("x".into()), 0));
    assert_eq!(reported(&[["2", "y", "z"]]), (None, 1));

    let job = record(|job, _| {
        write(job, "1", "a", || ());
        report(job, "another", "y", "z");
    });
    assert!(job.in_store(|changes| changes.earlier("a").is_err()));
}

#[test]
fn a_change_that_is_both_seen_and_reported_is_one_change() {
    let job = record(|job, work| {
        fs::write(work.join("a"), "x").unwrap();
        watched(job, "a", || fs::write(work.join("a"), "y"));
        report(job, "1", "x", "y");
    });
    assert_eq!(evidence_diff::with_stored_diffs(job.inspect(), &job.stored).diffs().len(), 1);
}

#[test]
fn a_patch_too_long_to_store_still_has_all_its_files() {
    let lines = String::from_iter((0..9000).map(|number| format!("+line {number}\n")));
    let patch = format!("*** Begin Patch\n*** Add File: a\n{lines}*** Add File: b\n{lines}");
    let job = record(|job, _| {
        job.tool_call(ToolCall::new("1", "apply_patch", &json!({"input": patch}))).unwrap();
        job.tool_result(ToolResult::new("1", "apply_patch", "ok")).unwrap();
    });
    assert_eq!(changed(&job), "a b");
}
