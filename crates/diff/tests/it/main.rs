//! Diffs and earlier contents, of jobs from a real recorder, in its store and in bundles.
#![cfg(test)]

mod observing;
mod reversing;
mod showing;

use evidence_diff::{Changes, DiffError, Patch};
use evidence_export::Exporter;
use evidence_recorder::{Contents, FileChange, JobEnd, JobHandle, JobStart, Recorder, Store};
use evidence_replay::Inspection;
use evidence_store::StoredJob;
use evidence_verify::{Source, Verifier};

struct Recorded {
    folder: tempfile::TempDir,
    stored: StoredJob,
}

/// A job whose workspace is the folder that `act` is given.
fn record(act: impl FnOnce(&JobHandle, &std::path::Path)) -> Recorded {
    let folder = tempfile::tempdir().unwrap();
    let (store, workspace) = (Store::at(folder.path().join("home")), folder.path().join("work"));
    std::fs::create_dir(&workspace).unwrap();
    let recorder = Recorder::open(store.clone()).unwrap();
    let job = recorder
        .start(JobStart { workspace_dir: workspace.to_str(), ..JobStart::new("atlas") })
        .unwrap();
    act(&job, &workspace);
    job.finish(JobEnd::new("succeeded")).unwrap();
    Recorded { stored: store.jobs().unwrap().remove(0), folder }
}

fn report(job: &JobHandle, path: &str, before: Option<&str>, after: Option<&str>) {
    let [before, after] = [before, after]
        .map(|side| side.map_or(Contents::NoFile, |it| Contents::Bytes(it.as_bytes())));
    job.file_change(FileChange { path, before, after, call_id: None }).unwrap();
}

impl Recorded {
    fn inspect(&self) -> Inspection {
        Inspection::of(&Verifier::default(), Source::StoredJob(&self.stored.folder()))
    }

    fn in_store<T>(&self, read: impl FnOnce(Changes<'_>) -> T) -> T {
        read(Changes::in_store(&self.inspect(), &self.stored).unwrap())
    }

    fn in_bundle<T>(&self, read: impl FnOnce(Changes<'_>) -> T) -> T {
        let mut zip = Vec::new();
        Exporter::new(self.stored.store()).unwrap().write_zip(&self.stored, &mut zip).unwrap();
        let (verifier, bundle) = (Verifier::default(), Source::Zip(&zip));
        read(Changes::in_bundle(&Inspection::of(&verifier, bundle), &verifier, bundle).unwrap())
    }
}

fn not_shown(patch: &Patch) -> Vec<String> {
    patch.not_shown.iter().map(|file| format!("{}: {}", file.path, file.reason)).collect()
}

#[test]
fn a_patch_goes_from_the_first_contents_to_the_last() {
    let job = record(|job, _| {
        report(job, "src/a", Some("1\n2\n"), Some("1\n3\n"));
        report(job, "./src/a", Some("1\n3\n"), Some("1\n4"));
        report(job, "undone", None, Some("x"));
        report(job, "undone", Some("x"), None);
        report(job, "/etc/motd", None, Some("hi\n"));
    });
    let patch = job.in_bundle(|changes| changes.patch(&[]).unwrap());
    let hunk = "@@ -1,2 +1,2 @@\n 1\n-2\n+4\n\\ No newline at end of file\n";
    assert_eq!(patch.text, format!("diff --git a/src/a b/src/a\n--- a/src/a\n+++ b/src/a\n{hunk}"));
    assert!(not_shown(&patch)[0].starts_with("/etc/motd: it is outside the workspace"));
    job.in_store(|changes| {
        assert_eq!(changes.patch(&["src/".into()]).unwrap().text, patch.text);
        assert_eq!(changes.patch(&["/etc/motd".into()]).unwrap().files, ["etc/motd"]);
        assert!(matches!(changes.patch(&["sr".into()]), Err(DiffError::NoSuchFile(_))));
        assert!(matches!(changes.earlier("undone"), Err(DiffError::DidNotExist(_))));
    });
}

#[test]
fn a_secret_is_restored_from_the_store_and_printed_only_on_request() {
    let before = "DB_PASSWORD=hunter22x\n";
    let job = record(|job, _| report(job, ".env", Some(before), Some("PORT=1\n")));
    let out = job.folder.path().join("restored");
    job.in_store(|changes| {
        assert_eq!(not_shown(&changes.patch(&[]).unwrap()), [".env: it holds a secret"]);
        changes.restore(".env", &out).unwrap();
        assert!(matches!(changes.restore(".env", &out), Err(DiffError::Exists(_))));
        assert_eq!(changes.doubt_about(".env"), None);
        assert!(changes.including_secrets(true).patch(&[]).unwrap().text.contains(before));
    });
    assert_eq!(std::fs::read_to_string(out).unwrap(), before);
    let refusal = job.in_bundle(|changes| changes.earlier(".env").unwrap_err().to_string());
    assert!(refusal.contains("not in the bundle"), "{refusal}");
}

#[test]
fn nothing_comes_from_a_changed_log_or_changed_contents() {
    let job = record(|job, _| report(job, "a", Some("1"), Some("2")));
    let objects = job.stored.store().home().join("evidence-objects").join(job.stored.id().as_str());
    std::fs::write(objects.join(evidence_verify::Digest::of("1").to_string()), "9").unwrap();
    let patch = job.in_store(|changes| changes.patch(&[]).unwrap());
    assert_eq!(not_shown(&patch), ["a: its contents are missing from the store, or damaged"]);

    let log = std::fs::read_to_string(job.stored.log_path()).unwrap();
    std::fs::write(job.stored.log_path(), log.replace("atlas", "other")).unwrap();
    assert!(matches!(Changes::in_store(&job.inspect(), &job.stored), Err(DiffError::Unsound(_))));
    assert_eq!(evidence_diff::with_stored_diffs(job.inspect(), &job.stored).diffs(), []);
}

#[test]
fn a_reading_after_a_shell_is_in_doubt() {
    let job = record(|job, _| {
        let args = serde_json::json!({"command": "make"});
        job.tool_call(evidence_recorder::ToolCall::new("1", "exec", &args)).unwrap();
        report(job, "a", Some("1"), Some("2"));
    });
    assert!(job.in_store(|changes| changes.doubt_about("a").is_some()));
}
