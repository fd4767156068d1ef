//! `archive`, and URLs as targets, with an archive in a folder.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// Records jobs into the state folder `home`. The summary is half an emoji, as gateways leave it.
pub(crate) fn record(sandbox: &Sandbox, home: &str, ids: impl IntoIterator<Item = String>) {
    let script = |id| {
        let (start, name) =
            (json!({"type": "job.start", "agent": "atlas", "jobId": id}), format!("{id}.jsonl"));
        let end = r#"{"type": "job.end", "status": "cut \ud83d", "summary": "cut \ud83d"}"#;
        sandbox.write(&name, format!("{start}\n{end}\n"));
        name
    };
    let scripts: Vec<_> = ids.into_iter().map(script).collect();
    let mut arguments = vec!["evidence", "record", "--home", home];
    arguments.extend(scripts.iter().map(String::as_str));
    sandbox.run(&arguments).exits(0);
}

/// A job whose bundle is too large for one request.
pub(crate) fn record_large(sandbox: &Sandbox, home: &str) {
    let (mut rng, paths) = (fastrand::Rng::with_seed(1), ["0.bin", "1.bin", "2.bin", "3.bin"]);
    for path in paths {
        sandbox.write(path, Vec::from_iter((0..1_500_000).map(|_| rng.u8(128..))));
    }
    let steps = [
        json!({"type": "job.start", "agent": "atlas", "jobId": "large"}),
        json!({"type": "snapshot", "tool": "edit", "paths": paths}),
        json!({"type": "job.end", "status": "succeeded"}),
    ];
    let script = steps.map(|step| format!("{step}\n")).concat();
    sandbox.run_with_input(&["evidence", "record", "--home", home], script).exits(0);
}

/// The last object of a fleet's `--json`, which sums it up.
pub(crate) fn fleet(run: &Run) -> Value {
    serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap()
}

/// A sandbox with these jobs in an archive, that archive's URL, and each bundle's.
fn archived<const N: usize>(ids: [&str; N]) -> (Sandbox, String, [String; N]) {
    let sandbox = Sandbox::new();
    record(&sandbox, "home", ids.map(Into::into));
    let url = format!("file://{}", sandbox.path("archive").display());
    let report = sandbox.run(&["evidence", "archive", "--to", &url, "--json"]).exits(0).json();
    let bundle = |index| report["archived"][index]["url"].as_str().unwrap().to_owned();
    (sandbox, url, std::array::from_fn(bundle))
}

fn path_of(url: &str) -> &str {
    url.strip_prefix("file://").unwrap()
}

#[test]
fn a_fleet_is_checked_without_a_state_folder() {
    let (sandbox, url, [deleted, sound, swapped]) = archived(["deleted", "sound", "swapped"]);
    let key = sandbox.run(&["evidence", "key", "show", "--json"]).exits(0).json();
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    let verify = |more: &[&str]| sandbox.run(&[&["evidence", "verify", &url], more].concat());
    let passed = verify(&["--trust-key", key["keyId"].as_str().unwrap()]).exits(0);
    verify(&["--trust-key", &"0".repeat(64)]).exits(1);

    fs::remove_file(path_of(&deleted)).unwrap();
    fs::copy(path_of(&sound), path_of(&swapped)).unwrap();
    let filters =
        vec![(r"file://\S+-[0-9a-f]{16}", "GATEWAY"), (r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?", "DATE")];
    insta::with_settings!({filters => filters}, {
        insta::assert_snapshot!(passed.stdout + &verify(&[]).exits(1).stdout, @r"
        GATEWAY: 3 bundles, signed up to DATE
        PASS: 3 bundles of 1 gateway; no job that is due is missing; every signer is trusted
        GATEWAY: 2 bundles, signed up to DATE
        FAIL GATEWAY/jobs/DATE/swapped.zip: it holds job sound
        FAIL GATEWAY: job deleted, ended DATE, is missing
        FAIL: 2 problems among 2 bundles of 1 gateway
        ");
    });
    let run = verify(&["--json"]).exits(1);
    let passes: Vec<_> = run.stdout.lines().map(|line| line.contains(r#""ok":true"#)).collect();
    assert_eq!(passes, [true, false, false]);
    let missing = &fleet(&run)["findings"][1];
    assert_eq!((&missing["fault"], &missing["jobId"]), (&json!("missing"), &json!("deleted")));
    assert!(!sandbox.path("home").exists());
}

#[test]
fn a_bundles_url_is_a_target() {
    let (sandbox, url, [bundle]) = archived(["a"]);
    for command in [&["verify"][..], &["show"], &["replay", "--step", "1"]] {
        let run = |url| sandbox.run(&[&["evidence"], command, &[url]].concat());
        assert!(run(&bundle).exits(0).stdout.contains("PASS"));
        assert!(!run(&format!("{url}/absent.zip")).exits(1).stdout.contains("PASS"));
    }
    sandbox.run(&["evidence", "show", &url]).exits(1);
    sandbox.run(&["evidence", "verify", &format!("{url}-typo")]).exits(1);
    sandbox.run(&["evidence", "verify", &url, &bundle]).exits(2);
}

#[test]
fn the_setting_names_the_archive_and_holds_back_retention() {
    let sandbox = Sandbox::new();
    record_large(&sandbox, "home");
    sandbox.run(&["evidence", "archive"]).exits(2);
    let url = format!("file://{}/", sandbox.path("archive").display());
    sandbox.write("home/kolo.json", json!({"evidence": {"archive": url}}).to_string());
    let prune = || sandbox.run(&["evidence", "prune", "--days", "0", "--json"]).exits(0).json();
    assert_eq!(prune()["unarchived"], 1);
    let report = sandbox.run(&["evidence", "archive", "--json"]).exits(0).json();
    assert!(report["archived"][0]["bytes"].as_u64().unwrap() > 5 << 20);
    assert_eq!(prune()["removed"][0]["jobId"], "large");
    sandbox.run(&["evidence", "verify", &url]).exits(0);
}

#[test]
fn a_password_in_a_url_is_not_repeated() {
    let (sandbox, ..) = archived(["a"]);
    for url in ["s3://id:made-up@evidence/a.zip", "https://id:made-up@s3.invalid/a.zip"] {
        for command in [&["archive", "--to"][..], &["verify", "a"], &["show"], &["replay"]] {
            let run = sandbox.run(&[&["evidence", "--json"], command, &[url]].concat()).exits(2);
            assert!(!(run.stdout + &run.stderr).contains("made-up"));
        }
    }
}
