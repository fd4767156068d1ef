//! Which files a job changed.

use serde_json::{Value, json};

use crate::{Step, call, result, summary};

const PATCH: &str =
    "*** Begin Patch\n*** Update File: a\r\n*** Move to: b\n+*** Add File: no\n*** End Patch";

fn start() -> Step {
    ("job.start", json!({"workspaceDir": "/srv/app"}))
}

fn ok(id: u8) -> Step {
    result(id, json!({"result": "ok"}))
}

fn file(path: &str, contents: &str) -> Value {
    let hash = evidence_verify::Digest::of(contents);
    json!([{"path": path, "existed": true, "hash": hash, "size": contents.len()}])
}

fn change(path: &str, before: &str, after: &str) -> Step {
    ("file.change", json!({"before": file(path, before), "after": file(path, after)}))
}

/// The files changed, with `+` if there may be more.
fn changed(steps: &[Step]) -> String {
    let summary = summary(&[&[start()], steps].concat());
    let files = summary["filesChanged"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let more = summary["mayHaveChangedMore"].as_bool().unwrap().then_some("+");
    Vec::from_iter(files.chain(more)).join(" ")
}

#[test]
fn edit_tools_are_known_by_name_and_by_shape() {
    let diff = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- x\n+++ y\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@";
    for (tool, args, expected) in [
        ("Edit", json!({"file_path": "a", "old_string": "1", "new_string": "2"}), "a"),
        ("WRITE", json!({"filePath": "a"}), "a"),
        ("MultiEdit", json!({"file_path": "a", "edits": [{"old_string": "1"}]}), "a"),
        ("NotebookEdit", json!({"notebook_path": "a", "new_source": ""}), "a"),
        ("replace", json!({"file_path": "a"}), "a"),
        ("search_replace", json!({"file_path": "a"}), "a"),
        ("write_to_file", json!({"TargetFile": "a", "CodeContent": ""}), "a"),
        ("delete_file", json!({"target_file": "a"}), "a"),
        ("mcp__fs__edit_file", json!({"path": "a", "dryRun": false}), "a"),
        ("mcp_filesystem_write_file", json!({"path": "a"}), "a"),
        ("mcp__shell__write_file", json!({"path": "a"}), "a"),
        ("fs.move_file", json!({"source": "a", "destination": "b"}), "a b"),
        ("rename", json!({"from": "a.rs", "to": "b.rs"}), "a.rs b.rs"),
        ("copy_file", json!({"source": "a", "destination": "b"}), "b"),
        ("str_replace_editor", json!({"command": "undo_edit", "path": "a"}), "a"),
        ("str_replace_based_edit_tool", json!({"command": "insert", "path": "a"}), "a"),
        ("memory", json!({"command": "rename", "old_path": "a", "new_path": "b"}), "a b"),
        ("fix", json!({"path": "a", "old_str": "1", "new_str": "2"}), "a"),
        ("multi_replace_string_in_file", json!({"replacements": [{"filePath": "a"}]}), "a"),
        ("apply_patch", json!({"operation": {"type": "delete_file", "path": "a"}}), "a"),
        ("apply_patch", json!(PATCH), "a b"),
        ("anything", json!({"whatever": PATCH}), "a b"),
        ("apply_patch", json!({"command": ["apply_patch", PATCH]}), "a b"),
        ("patch", json!({"diff": diff}), "a b"),
        ("shell", json!({"command": ["apply_patch", PATCH]}), "a b +"),
        ("write", json!(r#"{"path":"a","content":"cut in the mid"#), "a"),
        ("write", json!({"path": "notes", "content": PATCH}), "notes"),
        ("use_mcp_tool", json!({"tool_name": "write_file", "arguments": r#"{"path":"a"}"#}), "a"),
        ("use_mcp_tool", json!({"tool_name": "run", "arguments": {"command": "make"}}), "+"),
        ("use_mcp_tool", json!({"tool_name": "read_file", "arguments": {"path": "a"}}), ""),
        ("batch", json!({"tool_calls": [{"tool": "edit", "parameters": {"filePath": "a"}}]}), "a"),
        ("apply_patch", json!({"changes": {"a": {"add": {}}}}), "a"),
        ("apply_patch", json!({"input": PATCH, "workdir": "d"}), "d/a d/b"),
        ("text_editor", json!({"command": "str_replace", "path": "d", "diff": diff}), "d/a d/b"),
        ("apply_diff", json!({"path": "d/a", "diff": diff}), "d/a"),
        ("patch", json!("diff --git a/a b b/a b\nnew file mode 100644\n"), "a b"),
        ("patch", json!(r#"diff --git "a/\303\251" "b/\303\251""#), "é"),
        ("exec", json!({"cmd": format!("cd d && apply_patch <<E\n{PATCH}\nE")}), "d/a d/b +"),
        ("mcp_shell_write_file", json!({"uri": "file:///a"}), "/a"),
        ("rename_symbol", json!({"relative_path": "a", "new_name": "b.c"}), "a +"),
        ("delete_directory", json!({"path": "a"}), "+"),
        ("git_checkout", json!({"repo_path": ".", "branch_name": "a"}), "+"),
        ("take_screenshot", json!({"filename": "a"}), "+"),
        ("update_file", json!({"file_path": "a", "commit_message": "On a server."}), ""),
        ("task_tracker", json!({"command": "plan"}), ""),
        ("str_replace_editor", json!({"command": "view", "path": "a", "new_str": "x"}), ""),
        ("edit_file", json!({"path": "a", "dryRun": true}), ""),
        ("Read", json!({"file_path": "a"}), ""),
        ("Grep", json!({"pattern": PATCH, "path": "a"}), ""),
        ("TodoWrite", json!({"todos": []}), ""),
        ("create_directory", json!({"path": "a"}), ""),
        ("book_flight", json!({"source": "AMS", "destination": "LIS"}), ""),
        ("request", json!({"method": "PUT", "path": "/users/1", "content": ""}), ""),
        ("Bash", json!({"command": "make"}), "+"),
        ("Task", json!({"prompt": "Tidy up."}), "+"),
        ("format", json!({"path": "a"}), "+"),
        ("edit", json!({"search": "1", "replace": "2"}), "+"),
    ] {
        assert_eq!(changed(&[call(1, tool, args.clone()), ok(1)]), expected, "{tool} {args}");
    }
}

#[test]
fn a_patch_that_was_cut_gives_the_files_that_are_whole() {
    let args = r#"{"input":"*** Begin Patch\n*** Add File: a\n+x\n*** Add File: src/lo"#;
    let cut = (
        "tool.call",
        json!({"toolCallId": "1", "name": "apply_patch", "args": args, "argsClipped": true}),
    );
    assert_eq!(changed(&[cut, ok(1)]), "a +");
}

#[test]
fn an_edit_of_the_open_file_is_named_by_its_result() {
    let edit = |text: &str| {
        changed(&[
            call(1, "bash", json!({"command": "edit 1:1\nx"})),
            result(1, json!({"result": text})),
        ])
    };
    assert_eq!(edit("[File: /a (2 lines total)]\r\n1:x"), "/a +");
    assert_eq!(edit("Your proposed edit has introduced errors.\n[File: /a (2 lines total)]"), "+");
}

#[test]
fn only_an_edit_that_succeeded_changed_its_file() {
    let write = || call(1, "write", json!({"path": "a"}));
    let failed = || result(1, json!({"isError": true}));
    let deny =
        |target| ("permission", json!({"tool": "write", "decision": "deny", "target": target}));
    assert_eq!(changed(&[write(), failed()]), "");
    assert_eq!(changed(&[write(), deny("/srv/app/a")]), "");
    assert_eq!(changed(&[write(), deny("other"), ok(1)]), "a");
    assert_eq!(changed(&[write(), deny("a"), ok(1)]), "+");
    assert_eq!(
        changed(&[write(), deny("a"), ("approval", json!({"decision": "yes"})), ok(1)]),
        "a"
    );
    assert_eq!(changed(&[write()]), "+");
    assert_eq!(changed(&[write(), result(1, json!({"outcome": "unknown"}))]), "+");
    for (text, expected) in [
        ("Error: no such file", "+"),
        ("The user denied this operation.", "+"),
        ("Exit code: 1\nOutput:", "+"),
        ("Exit code: 0\nOutput:", "a"),
        (r#"{"output": "", "metadata": {"exit_code": 1}}"#, "+"),
        (r#"{"output": "", "metadata": {"exit_code": 0}, "error": null}"#, "a"),
        (r#"{"llmContent": "", "error": {"message": "No match."}}"#, "+"),
    ] {
        assert_eq!(changed(&[write(), result(1, json!({"result": text}))]), expected, "{text}");
    }
    assert_eq!(changed(&[write(), call(1, "write", json!({"path": "b"})), failed(), ok(1)]), "+");

    let shell = || call(1, "exec", json!({"command": "make"}));
    let deny = ("approval", json!({"toolCallId": "1", "decision": "deny"}));
    assert_eq!(changed(&[shell(), failed()]), "+");
    assert_eq!(changed(&[shell(), deny, failed()]), "");
}

#[test]
fn one_file_is_one_file_however_it_is_spelt() {
    let writes = |paths: &[&str]| {
        Vec::from_iter(
            paths.iter().flat_map(|path| [call(1, "write", json!({"path": path})), ok(1)]),
        )
    };
    assert_eq!(changed(&writes(&["./a", "/srv/app//a", "b/../a", "../app/a"])), "a");
    assert_eq!(changed(&writes(&[r"C:\App\a", "c:/app/A"])), "C:/App/a");
    assert_eq!(changed(&writes(&["\u{ff5e}", "😀", "../a"])), "../a 😀 \u{ff5e}");
}

#[test]
fn what_was_observed_overrules_the_call() {
    let write = || call(1, "write", json!({"path": "a"}));
    let snapshot =
        |contents| ("snapshot", json!({"tool": "write", "files": file("/srv/app/a", contents)}));
    let failed = || result(1, json!({"isError": true}));
    assert_eq!(changed(&[write(), snapshot("1"), ok(1), change("a", "1", "1")]), "");
    assert_eq!(changed(&[write(), snapshot("1"), failed(), change("a", "1", "2")]), "a");
    assert_eq!(changed(&[write(), snapshot("1"), failed()]), "");
    assert_eq!(changed(&[snapshot("1")]), "+");
    let format = call(1, "format", json!({"path": "a"}));
    let own = ("snapshot", json!({"tool": "format", "files": file("a", "1")}));
    assert_eq!(changed(&[format.clone(), own.clone(), ok(1)]), "+");
    assert_eq!(changed(&[format, own, ok(1), change("a", "1", "2")]), "a");
    assert_eq!(changed(&[snapshot("1"), snapshot("2")]), "/srv/app/a");
    assert_eq!(
        changed(&[write(), ok(1), write(), snapshot("1"), ok(1), change("a", "1", "1")]),
        "a"
    );

    let other = call(2, "write", json!({"path": "b"}));
    let overlapping = [write(), other, snapshot("1"), ok(2), change("a", "1", "2"), ok(1)];
    let log = crate::replay(&[&[start()], &overlapping[..]].concat());
    assert_eq!(log.account().files()[&"a".into()].later().unwrap().file.size, Some(1));

    let mut reported = change("a", "1", "1");
    reported.1["reported"] = true.into();
    assert_eq!(changed(&[write(), reported.clone(), ok(1)]), "");
    assert_eq!(changed(&[write(), ok(1), reported]), "");

    let large = json!([{"path": "a", "existed": true, "size": 9_000_000, "skipped": "too-large"}]);
    let unknown = || ("file.change", json!({"before": large, "after": large}));
    assert_eq!(changed(&[unknown()]), "+");
    assert_eq!(changed(&[write(), ok(1), unknown()]), "a");
}

#[test]
fn a_late_reading_is_never_the_earlier_contents() {
    let late = |contents| ("snapshot", json!({"readLate": true, "files": file("a", contents)}));
    assert_eq!(changed(&[late("1"), late("2")]), "+");
    let log = crate::replay(&[call(1, "write", json!({"path": "a"})), late("1"), ok(1)]);
    let (_, file) = log.account().file("./a").unwrap();
    assert_eq!(file.earlier(), None);
    assert!(file.before().contains("read late"));
}
