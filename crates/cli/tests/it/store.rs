//! Commands on a store that has lost something, or is not there.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::sandbox::{Run, Sandbox};

fn run(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run(&Vec::from_iter(["evidence"].into_iter().chain(command.split(' '))))
}

fn start(id: &str) -> String {
    format!("{}\n", json!({"type": "job.start", "agent": "atlas", "jobId": id}))
}

fn record(sandbox: &Sandbox, id: &str) {
    sandbox.write("notes.txt", "first draft");
    let snapshot = json!({"type": "snapshot", "tool": "edit", "paths": ["notes.txt"]});
    let end = json!({"type": "job.end", "status": "succeeded"});
    let script = format!("{}{snapshot}\n{end}\n", start(id));
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
}

#[test]
fn an_id_that_was_ever_used_is_no_prefix() {
    let sandbox = Sandbox::new();
    ["run-7", "run-71", "run-8", "run-81"].into_iter().for_each(|id| record(&sandbox, id));
    for id in ["run-71", "run-81"] {
        run(&sandbox, &format!("hold {id}")).exits(0);
    }
    fs::remove_dir_all(sandbox.path("home/evidence/run-8")).unwrap();
    run(&sandbox, "prune --days 0").exits(0);
    // The audit log alone is enough.
    fs::remove_dir_all(sandbox.path("home/evidence-state/ended")).unwrap();
    for command in ["verify", "show", "replay", "export", "hold", "release", "seal"] {
        for (id, fate) in
            [("run-7", "job run-7 was pruned at 2"), ("run-8", "job run-8 is missing")]
        {
            let Run { stdout, stderr, .. } = run(&sandbox, &format!("{command} {id}")).exits(1);
            assert!((stdout + &stderr).contains(fate), "{command} {id}");
        }
    }
    assert_eq!(run(&sandbox, "prune --days 0 --json").json()["held"], 2);
}

#[test]
fn the_check_of_a_store_notices_an_altered_or_removed_snapshot() {
    let sandbox = Sandbox::new();
    record(&sandbox, "job");
    assert_eq!(run(&sandbox, "verify --all").exits(0).stderr, "");
    let objects = sandbox.path("home/evidence-objects/job");
    let object = fs::read_dir(&objects).unwrap().next().unwrap().unwrap().path();
    fs::write(&object, "other draft").unwrap();
    assert!(run(&sandbox, "verify --all").exits(1).stdout.contains("notes.txt has been altered"));
    fs::remove_dir_all(&objects).unwrap();
    assert!(run(&sandbox, "verify --all").exits(1).stdout.contains("notes.txt has been removed"));
}

#[test]
fn a_finished_job_that_was_cut_short_is_not_shown_as_running() {
    let sandbox = Sandbox::new();
    record(&sandbox, "job");
    let log = "home/evidence/job/events.jsonl";
    sandbox.write(log, sandbox.read(log).split_inclusive('\n').next().unwrap());
    fs::remove_file(sandbox.path("home/evidence/job/manifest.json")).unwrap();
    for command in ["show job", "replay job", "view job --out page.html", "verify --all"] {
        let shown = run(&sandbox, &format!("{command} --json")).exits(1).stdout;
        assert!(shown.contains("FAIL") && !shown.contains(r#""running""#), "{command}: {shown}");
    }
    assert_eq!(run(&sandbox, "list --json").json()["jobs"][0]["status"], "damaged");
}

#[test]
fn a_dead_job_is_not_shown_as_running() {
    let sandbox = Sandbox::new();
    let mut recorder = sandbox.command(&["evidence", "record", "--ack"]).spawn().unwrap();
    recorder.stdin.as_ref().unwrap().write_all(start("job").as_bytes()).unwrap();
    BufReader::new(recorder.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let status = || run(&sandbox, "show job --json").exits(0).json()["summary"]["status"].clone();
    assert_eq!(status(), "running");
    recorder.kill().and_then(|()| recorder.wait()).unwrap();
    assert_eq!(status(), "interrupted");
    run(&sandbox, "view job --out page.html").exits(0);
    assert!(sandbox.read("page.html").contains(">interrupted<"));
}

#[test]
fn nothing_is_made_in_a_mistyped_folder() {
    let sandbox = Sandbox::new();
    let commands = [
        "key show",
        "key trust",
        "key rotate",
        "list",
        "show job",
        "export job",
        "hold job",
        "seal",
        "prune",
        "verify --all",
        "token list",
        "token revoke 3f2a9c41d07e",
    ];
    let run_all = || {
        for command in commands {
            run(&sandbox, command);
        }
        for command in ["tail", "verify", "checkpoint"] {
            sandbox.run(&["audit", command]);
        }
        run(&sandbox, "key show").exits(1);
    };
    run_all();
    assert!(!sandbox.path("home").exists());
    sandbox.write("home/letter.txt", "");
    run_all();
    fs::remove_file(sandbox.path("home/letter.txt")).unwrap();
    assert_eq!(fs::read_dir(sandbox.path("home")).unwrap().count(), 0);
    assert!(run(&sandbox, "key show").exits(0).stderr.contains("had no key"));
}

#[cfg(unix)]
#[test]
fn dangling_settings_remove_nothing() {
    let sandbox = Sandbox::new();
    record(&sandbox, "job");
    std::os::unix::fs::symlink("unmounted/kolo.json", sandbox.path("home/kolo.json")).unwrap();
    assert!(run(&sandbox, "prune --days 0").exits(1).stderr.contains("a link to nothing"));
    assert!(sandbox.path("home/evidence/job").exists());
}

#[cfg(unix)]
#[test]
fn root_leaves_everything_to_the_folders_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    const OWNER: u32 = 54321;
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("home")).unwrap();
    if chown(sandbox.path("home"), Some(OWNER), Some(OWNER)).is_err() {
        return eprintln!("only root can run this test");
    }
    record(&sandbox, "job");
    let commands = [
        "export job --out job.zip",
        "list",
        "hold job",
        "key rotate",
        "token create --scope admin",
    ];
    commands.into_iter().for_each(|command| _ = run(&sandbox, command).exits(0));
    let mut paths = vec![sandbox.path("home")];
    while let Some(path) = paths.pop() {
        assert_eq!(path.metadata().unwrap().uid(), OWNER, "{path:?}");
        paths.extend(fs::read_dir(path).into_iter().flatten().map(|file| file.unwrap().path()));
    }
    assert_eq!(sandbox.path("job.zip").metadata().unwrap().uid(), 0);
}
