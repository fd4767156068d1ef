//! Checkpoints, keys and `verify --all`, as an operator and an auditor use them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::recording::JOB;
use crate::sandbox::{Run, Sandbox};

pub(crate) fn run(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run(&Vec::from_iter(command.split(' ')))
}

pub(crate) fn record(sandbox: &Sandbox, id: &str) {
    sandbox.run_with_input(&["evidence", "record"], JOB.replace("job-one", id)).exits(0);
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}

#[test]
fn a_past_job_rewritten_with_the_real_key_is_caught_by_a_kept_checkpoint() {
    let sandbox = Sandbox::new();
    record(&sandbox, "earlier");
    copy_folder(&sandbox.path("home"), &sandbox.path("before"));
    record(&sandbox, "job-one");
    record(&sandbox, "later");
    run(&sandbox, "audit checkpoint --out kept.txt").exits(0);
    run(&sandbox, "evidence export job-one --out true.zip").exits(0);
    run(&sandbox, "evidence verify true.zip --checkpoint kept.txt").exits(0);
    sandbox.write("keys.txt", run(&sandbox, "evidence key trust").exits(0).stdout);

    // The operator winds the store back, and records history again with another ending.
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    fs::rename(sandbox.path("before"), sandbox.path("home")).unwrap();
    sandbox.run_with_input(&["evidence", "record"], JOB.replace("succeeded", "cancelled")).exits(0);
    record(&sandbox, "later");
    run(&sandbox, "evidence export job-one --out false.zip").exits(0);
    run(&sandbox, "audit checkpoint --out new.txt").exits(0);
    run(&sandbox, "audit prove kept.txt new.txt --out proof.txt").exits(0);

    for check in ["audit verify", "evidence verify --all", "evidence verify false.zip"] {
        run(&sandbox, &format!("{check} --trust-file keys.txt")).exits(0);
        let caught = run(&sandbox, &format!("{check} --checkpoint kept.txt")).exits(1).stdout;
        assert!(caught.contains("rewritten") || caught.contains("two different histories"));
    }
    let compare =
        "audit compare kept.txt new.txt --consistency-proof proof.txt --trust-file keys.txt";
    assert!(run(&sandbox, compare).exits(1).stdout.contains("rewritten"));
}

#[test]
fn an_auditor_ties_bundles_and_checkpoints_together_across_a_rotation() {
    let sandbox = Sandbox::new();
    record(&sandbox, "job-one");
    run(&sandbox, "audit checkpoint --out first.txt").exits(0);
    run(&sandbox, "evidence export job-one --out one.zip").exits(0);
    let old_key = run(&sandbox, "evidence key show --json").exits(0).json();
    run(&sandbox, "evidence key rotate").exits(0);
    record(&sandbox, "job-two");
    sandbox.write("second.txt", run(&sandbox, "audit checkpoint").exits(0).stdout);
    run(&sandbox, "evidence export job-two --out two.zip").exits(0);
    sandbox.write("keys.txt", run(&sandbox, "evidence key trust").exits(0).stdout);
    sandbox.write("ended.txt", run(&sandbox, "evidence key trust --end-retired").exits(0).stdout);
    sandbox.write("crlf.txt", sandbox.read("first.txt").replace('\n', "\r\n"));
    sandbox.write("edited.txt", sandbox.read("first.txt").replace("\n3\n", "\n2\n"));

    let tied = "--consistency-proof proof.txt --trust-file keys.txt";
    let commands = [
        "audit tail -n 5".to_owned(),
        "audit prove first.txt second.txt --out proof.txt".into(),
        "audit prove 3 99".into(),
        "audit verify --checkpoint first.txt --checkpoint second.txt".into(),
        "audit verify --checkpoint edited.txt".into(),
        "audit verify --checkpoint crlf.txt".into(),
        format!("audit compare first.txt second.txt {tied}"),
        "audit compare first.txt second.txt --trust-file keys.txt".into(),
        "audit compare first.txt first.txt --trust-file ended.txt".into(),
        "audit compare first.txt first.txt".into(),
        format!("evidence verify one.zip two.zip --checkpoint second.txt {tied}"),
        format!("evidence verify two.zip job-two --checkpoint first.txt {tied}"),
        "evidence verify one.zip two.zip --checkpoint second.txt --consistency-proof proof.txt"
            .into(),
        "evidence verify one.zip two.zip --trust-file ended.txt".into(),
    ];
    let transcript = commands.map(|command| {
        let run = run(&sandbox, &command);
        format!("$ {command}\n{}{}[exit {}]\n", run.stdout, run.stderr, run.code.unwrap())
    });
    let filters = vec![
        (r"[0-9a-f]{32,}", "HEX"),
        (r"\d{4}-[\d:.T-]+Z", "YYYY-MM-DDThh:mm:ss.sssZ"),
        (r"in \d{4}-\d\d.*", "in YYYY-MM"),
        (r"\S+home\S+job-two", "JOB-FOLDER"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(transcript.concat()) });

    let by_old_key = format!("--public-key {}", old_key["publicKey"].as_str().unwrap());
    run(&sandbox, &format!("audit compare first.txt first.txt {by_old_key}")).exits(0);
    run(&sandbox, &format!("audit compare second.txt second.txt {by_old_key}")).exits(1);
    run(&sandbox, &format!("audit verify --checkpoint second.txt {by_old_key}")).exits(1);
}

#[test]
fn a_rotation_keeps_a_private_backup_and_leaves_a_trace() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("home")).unwrap();
    let old = run(&sandbox, "evidence key show --json").exits(0).json();
    let old_file = sandbox.read("home/identity/continuity-signing.json");
    let rotated = run(&sandbox, "evidence key rotate --json").exits(0);
    assert!(rotated.stderr.contains("a gateway that shares the key file changes key too"));

    let (rotation, new) = (rotated.json(), run(&sandbox, "evidence key show --json").json());
    assert_eq!(
        (&rotation["previous"]["keyId"], &rotation["keyId"]),
        (&old["keyId"], &new["keyId"])
    );
    assert_ne!(old, new);
    let backup = Path::new(rotation["backup"].as_str().unwrap());
    assert_eq!(fs::read_to_string(backup).unwrap(), old_file);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&backup.metadata().unwrap()) & 0o777, 0o600);
    let entry = &run(&sandbox, "audit tail --json").exits(0).json()["entries"][0];
    assert_eq!(entry["action"], "evidence.key_rotated");
    assert_eq!(entry["detail"], json!({ "old": old, "new": new }));

    sandbox.write("home/identity/continuity-signing.json", "{");
    run(&sandbox, "evidence key rotate").exits(1);
    assert_eq!(sandbox.read("home/identity/continuity-signing.json"), "{");
}

#[test]
fn verify_all_tells_present_pruned_missing_and_replaced_apart() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    run(&sandbox, "evidence verify --all").exits(1);
    record(&sandbox, "pruned");
    run(&sandbox, "evidence prune --days 0").exits(0);
    ["missing", "present", "replaced"].into_iter().for_each(|id| record(&sandbox, id));
    ["replaced", "untraced"].into_iter().for_each(|id| record(&other, id));
    let copy_job = |id| {
        copy_folder(&other.path("home/evidence").join(id), &sandbox.path("home/evidence").join(id))
    };
    copy_job("untraced");
    run(&sandbox, "evidence verify --all").exits(0);

    fs::remove_dir_all(sandbox.path("home/evidence/missing")).unwrap();
    copy_job("replaced");
    let objects = run(&sandbox, "evidence verify --all --json").exits(1).stdout;
    let objects = objects.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let verdicts = objects.map(|job| {
        assert_eq!(job["standing"], job["jobId"]);
        job["ok"].clone()
    });
    assert_eq!(Value::from_iter(verdicts), json!([false, true, true, false, true]));
    insta::with_settings!({filters => vec![(r"[0-9a-f]{64}", "HEX")]}, {
        insta::assert_snapshot!(run(&sandbox, "evidence verify --all").exits(1).stdout);
    });
    assert!(run(&sandbox, "evidence export replaced").exits(1).stderr.contains("replaced"));
}

#[test]
fn audit_tail_keeps_each_entry_as_written_and_safe_for_a_terminal() {
    let sandbox = Sandbox::new();
    let step =
        r#"{"type":"audit","action":"a\u001b[2J","outcome":"ok","detail":{"z":"\ud83d","a":1}}"#;
    let script = JOB.replacen('\n', &format!("\n{step}\n"), 1);
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
    let printed = run(&sandbox, "audit tail --json").exits(0).stdout;
    assert!(printed.contains(r#""z":"\ud83d","a":1"#), "{printed}");
    assert!(!run(&sandbox, "audit tail").exits(0).stdout.contains('\u{1b}'));
}

#[test]
fn verify_all_says_why_a_key_with_an_end_cannot_serve_it() {
    let sandbox = Sandbox::new();
    record(&sandbox, "old");
    run(&sandbox, "evidence key rotate").exits(0);
    sandbox.write("ended.txt", run(&sandbox, "evidence key trust --end-retired").exits(0).stdout);
    sandbox.write("plain.txt", run(&sandbox, "evidence key trust").exits(0).stdout);
    let ended = run(&sandbox, "evidence verify --all --trust-file ended.txt").exits(1);
    assert!(ended.stderr.contains("a plain `key trust`"));
    run(&sandbox, "evidence verify --all --trust-file plain.txt").exits(0);
}

#[test]
fn verify_all_counts_the_entries_of_removed_months() {
    let sandbox = Sandbox::new();
    let store = evidence_store::Store::at(sandbox.path("home"));
    let past = store.clone().with_clock(|| "2020-01-15T00:00:00Z".parse().unwrap());
    past.audit().append(&evidence_store::NewEntry::new("note", "ok")).unwrap();
    record(&sandbox, "job");
    run(&sandbox, "audit checkpoint").exits(0);
    fs::remove_file(sandbox.path("home/audit/audit-2020-01.jsonl")).unwrap();
    assert!(run(&sandbox, "evidence verify --all").exits(0).stdout.contains("hashes alone: 1"));
}

#[test]
fn a_restore_of_an_older_audit_log_is_recovered_from_in_the_open() {
    let sandbox = Sandbox::new();
    record(&sandbox, "earlier");
    run(&sandbox, "evidence backup --to copy").exits(0);
    run(&sandbox, "evidence verify --all --home copy").exits(0);
    record(&sandbox, "later");
    run(&sandbox, "audit checkpoint --out kept.txt").exits(0);
    fs::remove_dir_all(sandbox.path("home/audit")).unwrap();
    fs::rename(sandbox.path("copy/audit"), sandbox.path("home/audit")).unwrap();

    assert!(run(&sandbox, "audit verify").exits(1).stdout.contains("audit recover"));
    run(&sandbox, "audit recover").exits(0);
    run(&sandbox, "audit checkpoint --out new.txt").exits(0);
    run(&sandbox, "evidence export later --out later.zip").exits(0);
    run(&sandbox, "evidence verify later.zip --checkpoint new.txt").exits(0);
    for check in ["audit verify", "evidence verify --all"] {
        assert!(run(&sandbox, check).exits(0).stdout.contains("a restore kept only the first"));
        run(&sandbox, &format!("{check} --checkpoint kept.txt --removed-before 2999-01-01"))
            .exits(1);
    }
}
