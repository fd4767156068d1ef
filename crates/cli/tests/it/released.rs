//! What a released version wrote must open in every later one. Never regenerate those files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, testdata};

#[test]
fn what_earlier_versions_stored_still_opens() {
    for version in fs::read_dir(testdata("released")).unwrap() {
        let release = Release::copy_of(version.unwrap().path());
        release.bundles_verify();
        release.store_can_be_carried_on();
        if !release.folder.ends_with("0.1.0") {
            release.pack_and_archive_verify();
            release.later_state_is_known();
        }
        release.old_jobs_are_pruned();
    }
}

/// One version's files, with a copy of its state folder to work in.
struct Release {
    folder: PathBuf,
    sandbox: Sandbox,
}

impl Release {
    fn copy_of(folder: PathBuf) -> Self {
        let (sandbox, mut pending) = (Sandbox::new(), vec![folder.join("home")]);
        while let Some(path) = pending.pop() {
            let name = path.strip_prefix(&folder).unwrap().to_str().unwrap();
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => sandbox.write(name, fs::read(&path).unwrap()),
            }
        }
        Self { folder, sandbox }
    }

    fn path(&self, name: impl AsRef<Path>) -> String {
        self.folder.join(name).display().to_string()
    }

    /// The last line that an `evidence` command prints with `--json`. It must succeed.
    fn evidence(&self, arguments: &[&str]) -> Value {
        let run = self.sandbox.run(&[&["evidence", "--json"], arguments].concat()).exits(0);
        serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap()
    }

    fn bundles_verify(&self) {
        for bundle in fs::read_dir(self.path("bundles")).unwrap() {
            self.evidence(&["verify", &self.path(bundle.unwrap().path())]);
        }
    }

    fn pack_and_archive_verify(&self) {
        let verified = |name| {
            self.evidence(&["verify", &self.path(name), "--trust-file", &self.path("keys.txt")])
        };
        let (pack, archive) = (verified("pack.zip"), verified("archive"));
        assert_eq!([&pack["bundles"], &archive["bundles"]], [5, 5]);
        assert_eq!(pack["gateways"][0]["named"][0]["standing"], "erased");
        #[cfg(feature = "archive")]
        {
            let found = self.evidence(&["list", &self.path("archive"), "--changed", "notes.txt"]);
            assert_eq!(found["jobs"][0]["jobId"], "changed");
        }
    }

    fn later_state_is_known(&self) {
        let run = |arguments: &[&str]| self.sandbox.run(&[&["evidence"], arguments].concat());
        assert!(run(&["show", "erased"]).exits(1).stderr.contains("request 14"));
        assert!(run(&["list"]).exits(0).stdout.contains("part of capped"));
        assert!(run(&["diff", "changed"]).exits(0).stdout.ends_with("-one\n+two\n"));
        assert!(
            run(&["import", &self.path("transcript.jsonl")]).exits(0).stderr.contains("0 new jobs")
        );
        assert_eq!(self.evidence(&["token", "list"])["tokens"][0]["label"], "auditor");
    }

    fn store_can_be_carried_on(&self) {
        assert_eq!(self.evidence(&["seal"])["sealed"][0], "killed");
        self.evidence(&["verify", "--all"]);
        assert_eq!(self.evidence(&["export", "example"])["missing"], json!([]));
        let (checkpoint, keys) = (self.path("checkpoint.txt"), self.path("keys.txt"));
        self.sandbox
            .run(&["audit", "verify", "--checkpoint", &checkpoint, "--trust-file", &keys])
            .exits(0);
    }

    fn old_jobs_are_pruned(&self) {
        assert_eq!(self.evidence(&["prune", "--days", "0"])["held"], 1);
    }
}
