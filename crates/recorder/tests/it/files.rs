//! What files were before a call, and what they became.

use std::io::Write;

use evidence_hash_chain::Digest;
use evidence_recorder::{Job, JobEnd, JobStart, Pace, ScriptEvent, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::home::{Home, of_type, script};

fn start(home: &Home) -> Job {
    home.recorder()
        .start(JobStart { workspace_dir: Some(home.path()), ..JobStart::new("a") })
        .unwrap()
}

/// Each change as `call path before>after`, with the contents as the store has them.
fn changes(home: &Home, events: &[Value]) -> Vec<String> {
    let job = home.store.job(events[0]["jobId"].as_str().unwrap().parse().unwrap());
    let contents = |file: &Value| match file["hash"].as_str() {
        Some(hash) => job
            .object(&hash.parse().unwrap(), "")
            .unwrap()
            .map_or("(not kept)".into(), |it| String::from_utf8_lossy(&it).into_owned()),
        None => file["skipped"].as_str().unwrap_or("-").to_owned(),
    };
    let change = |it: &Value| {
        let (call, path) =
            (it["toolCallId"].as_str().unwrap_or("?"), it["after"][0]["path"].as_str().unwrap());
        format!("{call} {path} {}>{}", contents(&it["before"][0]), contents(&it["after"][0]))
    };
    of_type(events, "file.change").into_iter().map(change).collect()
}

/// Plays `call:ID`, `snapshot:FILE`, `write:FILE` and `result:ID`. Each file starts as `old`.
fn play(steps: &str) -> Vec<String> {
    let home = Home::new();
    ["f", "g"].iter().for_each(|name| drop(home.write(name, "old")));
    let job = start(&home);
    for (step, name) in steps.split(' ').filter_map(|step| step.split_once(':')) {
        match step {
            "call" => _ = job.tool_call(ToolCall::new(name, "Edit", "")).unwrap(),
            "snapshot" => _ = job.snapshot("edit", &[name]).unwrap(),
            "write" => _ = home.write(name, "new"),
            _ => _ = job.tool_result(ToolResult::new(name, "Edit", "")).unwrap(),
        }
    }
    let id = job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id;
    changes(&home, &home.events(&id))
}

#[test]
fn files_are_read_again_when_their_call_ends() {
    assert_eq!(play("call:1 snapshot:f write:f result:1"), ["1 f old>new"]);
    assert_eq!(play("snapshot:f call:1 write:f result:1"), ["1 f old>new"]);
    assert_eq!(play("call:1 snapshot:h write:h result:1"), ["1 h ->new"]);
    assert_eq!(play("call:1 snapshot:f result:1 call:2 write:f result:2"), ["1 f old>old"]);
    assert_eq!(play("call:1 snapshot:f write:f"), ["? f old>new"]);
}

#[test]
fn calls_that_overlap_lose_no_change_and_are_not_guessed() {
    let overlapping = "call:1 call:2 snapshot:f snapshot:g write:f result:1 write:g result:2";
    assert_eq!(play(overlapping), ["? f old>new", "? g old>new"]);
    let early = "snapshot:f call:1 snapshot:g write:f result:1 call:2 write:g result:2";
    assert_eq!(play(early), ["1 f old>new", "? g old>new"]);
    assert_eq!(play("call:1 call:1 snapshot:f result:1 write:f result:1"), ["? f old>new"]);
}

#[test]
fn captured_contents_are_kept_only_for_the_files_that_are_picked() {
    let home = Home::new();
    let job = start(&home);
    for (name, keeps_early) in [("early", true), ("late", false), ("refused", false)] {
        home.write(name, format!("{name} 1"));
        let mut captured = Some(job.for_call(name).capture("edit", &[name]).unwrap());
        captured.take_if(|_| keeps_early).into_iter().for_each(|it| it.keep().unwrap());
        home.write(name, format!("{name} 2"));
        job.tool_result(ToolResult::new(name, "edit", "")).unwrap();
        captured.into_iter().for_each(|it| it.keep_if(|_, earlier| earlier == b"late 1").unwrap());
    }
    let id = job.finish(JobEnd::new("succeeded")).unwrap().unwrap().job_id;
    let kept = [
        "early early early 1>early 2",
        "late late late 1>late 2",
        "refused refused (not kept)>(not kept)",
    ];
    assert_eq!(changes(&home, &home.events(&id)), kept);
}

#[test]
fn a_sender_may_give_both_sides() {
    let home = Home::new();
    let (jobs, remarks) = home.play(script(&[
        json!({"type": "job.start", "agent": "a"}),
        json!({"type": "file.change", "path": "a", "before": null, "after": {"base64": "bm\nV3"}, "toolCallId": "1"}),
        json!({"type": "file.change", "path": "b", "before": "x".repeat((2 << 20) + 1), "after": null}),
        json!({"type": "file.change", "path": "c", "after": ""}),
        json!({"type": "file.change", "path": "d", "before": {"base64": "!"}, "after": "new"}),
        json!({"type": "job.end", "status": "succeeded"}),
    ]));
    assert_eq!(
        changes(&home, &jobs[0]),
        ["1 a ->new", "? b too-large>-", "? c unreadable>", "? d unreadable>new"]
    );
    assert_eq!(
        remarks,
        ["5: `before` must be a string, {base64} or null, so the step is recorded without it"]
    );
}

#[test]
fn only_a_sender_that_waits_gets_earlier_contents() {
    for (pace, waits) in [(Pace::Waits, true), (Pace::Waits, false), (Pace::GoesOn, true)] {
        let home = Home::new();
        home.write("f", "old");
        let steps = [
            json!({"type": "job.start", "agent": "a", "jobId": "j", "workspaceDir": home.path()}),
            json!({"type": "tool.call", "toolCallId": "1", "name": "edit"}),
            json!({"type": "snapshot", "tool": "edit", "paths": ["f"]}),
            json!({"type": "tool.result", "toolCallId": "1", "name": "edit"}),
        ];
        let ((reader, mut writer), (tell, told)) =
            (std::io::pipe().unwrap(), std::sync::mpsc::channel());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                home.recorder().record_script_at(pace, reader, move |event| _ = tell.send(event))
            });
            let (first, rest) = steps.split_at(if waits { 3 } else { 4 });
            writer.write_all(script(first).as_bytes()).unwrap();
            while !matches!(told.recv().unwrap(), ScriptEvent::Done(3)) {}
            home.write("f", "new");
            writer.write_all(script(rest).as_bytes()).unwrap();
            drop(writer);
        });
        let events = home.events(&"j".parse().unwrap());
        let (snapshot, is_sound) = (of_type(&events, "snapshot")[0], waits && pace == Pace::Waits);
        assert_eq!(snapshot["files"][0]["hash"], json!(Digest::of("old")));
        assert_eq!(snapshot["readLate"].is_null(), is_sound);
        assert_eq!(changes(&home, &events), Vec::from_iter(is_sound.then_some("1 f old>new")));
    }
}
