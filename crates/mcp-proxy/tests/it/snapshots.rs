//! Which files get a snapshot, and whose contents are kept.

use std::process::Command;

use serde_json::json;

use crate::rig::{Rig, call, cancel, reply, text};

#[test]
fn every_path_argument_is_read_before_the_call() {
    let mut rig = Rig::new();
    let outside = rig.write("outside", "O");
    let changed = ["outside", "work/a", "work/b"];
    rig.write("work/a", "A");
    rig.write("work/b", "B");
    let arguments = json!({ "path": outside, "paths": ["a", 1, "a"], "source": "b", "destination": "new", "to": "x" });
    rig.client(call(0, "shuffle", arguments));
    changed.iter().for_each(|name| drop(rig.write(name, "x")));
    rig.server(text(0, "done"));
    let job = rig.one_job();
    assert_eq!(job.snapshots("path"), [json!(outside), json!("a"), json!("b"), json!("new")]);
    assert_eq!(job.snapshots("existed"), [true, true, true, false]);
    assert_eq!(job.kept, ["O", "A", "B"]);
}

#[test]
fn files_are_found_in_the_shapes_of_other_edit_tools() {
    let patch = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** End Patch";
    for (tool, arguments) in [
        ("apply_patch", json!({ "input": patch })),
        ("multi_edit", json!({ "edits": [{ "path": "a", "newText": "new" }] })),
        ("WriteFile", json!({ "filename": "a", "content": "new" })),
    ] {
        let mut rig = Rig::new();
        rig.write("work/a", "old");
        rig.client(call(0, tool, arguments));
        rig.write("work/a", "new");
        rig.server(text(0, "done"));
        let job = rig.one_job();
        assert_eq!([job.kept, job.made], [["old"], ["new"]], "{tool}");
    }
}

#[test]
fn without_a_workspace_a_relative_path_is_not_guessed_at() {
    let mut rig = Rig::with(|options, _| options.workspace = None);
    rig.client(call(0, "write", json!({ "path": "Cargo.toml" })));
    assert!(rig.one_job().data("snapshot").is_empty());
}

#[test]
fn a_tool_is_read_only_while_the_newest_list_says_so() {
    let list =
        |id, cursor| json!({ "id": id, "method": "tools/list", "params": { "cursor": cursor } });
    let page = |id, name| {
        let tool = json!({ "name": name, "annotations": { "readOnlyHint": true } });
        reply(id, json!({ "tools": [tool, { "name": "write" }] }))
    };
    let use_all = |rig: &mut Rig| {
        for name in ["read", "find", "write"] {
            rig.client(call(name, name, json!({ "path": "a" })));
            rig.server(text(name, ""));
        }
    };
    let mut rig = Rig::new();
    rig.client(list(0, None));
    rig.server(page(0, "read"));
    rig.client(list(1, Some("2")));
    rig.server(page(1, "find"));
    use_all(&mut rig);

    rig.client(list(2, None));
    rig.server(page(2, "find"));
    use_all(&mut rig);

    rig.client(list(3, None));
    rig.server(json!({ "method": "notifications/tools/list_changed" }));
    rig.server(page(3, "read"));
    use_all(&mut rig);
    let expected = json!([["write"], ["read"], ["write"], ["read"], ["find"], ["write"]]);
    assert_eq!(rig.one_job().fields("snapshot", &["tool"]), expected);
}

#[test]
fn contents_are_kept_only_on_evidence_that_the_server_accepted_the_path() {
    let (success, cancelled) = (text(0, "done"), cancel(0));
    let refusal = reply(0, json!({ "content": [], "isError": true }));
    for (name, afterwards, ending, is_kept) in [
        ("work/a", "before", &success, true),
        ("work/a", "intended", &refusal, false),
        ("work/a", "other", &cancelled, true),
        ("work/a", "before", &cancelled, false),
        ("served/a", "other", &cancelled, true),
        ("served/a", "before", &success, false),
        ("outside", "other", &success, true),
        ("outside", "before", &success, false),
        ("outside", "intended", &cancelled, true),
        ("outside", "other", &cancelled, false),
    ] {
        let mut rig = Rig::new();
        let served = rig.write("marker", "").with_file_name("served");
        std::fs::create_dir(&served).unwrap();
        rig.connection.server_is(Command::new("server").arg(served));
        let path = rig.write(name, "before");
        rig.client(call(0, "write", json!({ "path": path, "content": "intended" })));
        rig.write(name, afterwards);
        if ending == &cancelled {
            rig.client(ending)
        } else {
            rig.server(ending)
        }
        assert_eq!(rig.one_job().kept.len(), usize::from(is_kept), "{name} {afterwards} {ending}");
    }
}

#[test]
fn a_partly_refused_call_keeps_only_what_it_changed() {
    let mut rig = Rig::new();
    let names: Vec<_> = (0..100).map(|index| index.to_string()).collect();
    names.iter().for_each(|name| drop(rig.write(&format!("work/{name}"), name)));
    rig.client(call(0, "format", json!({ "paths": names })));
    rig.write("work/70", "formatted");
    rig.server(text(0, "70: done; the others: denied"));
    rig.client(call(1, "format", json!({ "paths": ["1"] })));
    rig.server(text(1, "1: denied"));
    let job = rig.one_job();
    assert_eq!((job.snapshots("path").len(), job.kept), (101, vec!["70".to_owned()]));
}

#[test]
fn another_programs_change_does_not_show_that_one_of_the_paths_was_accepted() {
    let mut rig = Rig::new();
    let outside = rig.write("live.log", "private");
    rig.client(call(0, "format", json!({ "paths": [outside] })));
    rig.write("live.log", "private, and more");
    rig.server(text(0, "denied"));
    assert_eq!(rig.one_job().kept, [""; 0]);
}

#[cfg(unix)]
#[test]
fn removing_a_link_gives_no_right_to_its_target() {
    let mut rig = Rig::new();
    let target = rig.write("outside", "private");
    let link = target.with_file_name("work/link");
    std::os::unix::fs::symlink(target, &link).unwrap();
    rig.client(call(0, "delete", json!({ "path": "link" })));
    std::fs::remove_file(link).unwrap();
    rig.server(text(0, "deleted"));
    assert!(rig.one_job().kept.is_empty());
}

#[test]
fn a_new_file_is_kept_on_the_same_evidence() {
    let (success, cancelled) = (text(0, "done"), cancel(0));
    let refusal = reply(0, json!({ "content": [], "isError": true }));
    for (name, contents, ending, is_kept) in [
        ("work/new", "other", &success, true),
        ("work/new", "intended", &refusal, false),
        ("work/new", "other", &cancelled, true),
        ("outside", "other", &success, true),
        ("outside", "intended", &cancelled, true),
        ("outside", "other", &cancelled, false),
    ] {
        let mut rig = Rig::new();
        let path = rig.write("marker", "").with_file_name(name);
        rig.client(call(0, "write", json!({ "path": path, "content": "intended" })));
        rig.write(name, contents);
        if ending == &cancelled {
            rig.client(ending)
        } else {
            rig.server(ending)
        }
        let job = rig.one_job();
        assert_eq!(job.fields("file.change", &["toolCallId"]), json!([["0"]]));
        assert_eq!(job.made, Vec::from_iter(is_kept.then_some(contents)), "{name} {ending}");
    }
}

#[cfg(unix)]
#[test]
fn making_a_link_gives_no_right_to_its_target() {
    for name in ["new", "old"] {
        let mut rig = Rig::new();
        let target = rig.write("outside", "private");
        let link = rig.write("work/old", "old").with_file_name(name);
        rig.client(call(0, "link", json!({ "path": name })));
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(target, link).unwrap();
        rig.server(text(0, "linked"));
        assert!(rig.one_job().made.is_empty());
    }
}
