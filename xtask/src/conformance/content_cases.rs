//! Cases about what a bundle's files say. They hold for a zip, a folder and files in memory alike.

use evidence_bundle_format::FileEntry;
use evidence_bundle_format::layout::{AUDIT_SLICE, EVENTS, MANIFEST, REPORT, SNAPSHOT_INDEX};
use evidence_hash_chain::Digest;
use serde_json::{Value, json};

use super::bundle::Change::{
    self, Events, Files, InRun, Linked, LinkedLater, Manifest, SignedFiles, SignedManifest,
};
use super::bundle::{self, Key, event, object_name, rehash_audit_line};
use super::{Case, fail, pass};

pub(super) fn all() -> Vec<Case> {
    [honest, log, manifest, signatures, files, audit, snapshots, linked]
        .iter()
        .flat_map(|part| part())
        .collect()
}

fn edit(files: &mut bundle::Files, name: &str, change: impl FnOnce(&str) -> String) {
    files.entry(name.to_owned()).and_modify(|text| *text = change(text));
}

fn replace(files: &mut bundle::Files, name: &str, old: &str, new: &str) {
    edit(files, name, |text| text.replacen(old, new, 1));
}

fn edit_lines(files: &mut bundle::Files, name: &str, change: fn(&mut Vec<String>)) {
    edit(files, name, |text| {
        let mut lines = text.lines().map(String::from).collect();
        change(&mut lines);
        lines.into_iter().map(|line| line + "\n").collect()
    });
}

fn add(files: &mut bundle::Files, name: &str) {
    files.insert(name.to_owned(), "added\n".to_owned());
}

fn remove(object: &mut Value, name: &str) {
    object.as_object_mut().map(|object| object.remove(name));
}

fn cap() -> Value {
    event("truncated", json!({"reason": "max_events"}))
}

#[rustfmt::skip]
fn honest() -> Vec<Case> {
    let second_key = || SignedManifest(|m| m["signer"] = Key::Second.signer());
    vec![
        pass("honest", Change::None),
        pass("trusted", Change::None).trusting(&[Key::First]),
        pass("two-keys", second_key()).trusting(&[Key::First, Key::Second]),
        fail("export-key-untrusted", "untrusted-key", second_key()).trusting(&[Key::First]),
        fail("job-end-key-untrusted", "untrusted-key", second_key()).trusting(&[Key::Second]),
        pass("truncated", Events(|e| e.insert(4, cap()))),
        pass("interrupted", Events(|e| e[4]["data"] = json!({"status": "failed", "interrupted": true}))),
        pass("unknown-event", Events(|e| e.insert(1, event("future.kind", json!(null))))),
        pass("clock-backwards", Events(|e| e[1]["ts"] = json!("2001-01-01T00:00:00.000Z"))),
        pass("key-order", Events(|e| e[1]["data"]["args"] = json!({"10": 1e21, "9": 1e-7, "～": 1, "😀": 2}))),
        pass("unhashed-proto-key", SignedFiles(|f| replace(f, EVENTS, r#""args":{"#, r#""args":{"__proto__":1,"#))),
        pass("agent-not-in-log", Events(|e| remove(&mut e[0]["data"], "agent"))),
        pass("further-file", SignedFiles(|f| add(f, "notes/extra.txt"))),
        pass("unsigned-field", Manifest(|m| m["approvedBy"] = json!("the board"))),
        pass("manifest-with-crlf", Files(|f| replace(f, MANIFEST, "\n", "\r\n"))),
        pass("linked-audit-entry-absent", SignedFiles(|f| edit_lines(f, AUDIT_SLICE, |l| l.truncate(1)))),
        pass("object-left-out", SignedFiles(|f| {
            replace(f, SNAPSHOT_INDEX, r#""included":true"#, r#""included":false"#);
            f.remove(&object_name());
        })),
    ]
}

#[rustfmt::skip]
fn log() -> Vec<Case> {
    vec![
        fail("event-edited", "wrong-hash", SignedFiles(|f| replace(f, EVENTS, "app.toml", "etc.toml"))).at(EVENTS, 2),
        fail("event-removed", "wrong-seq", SignedFiles(|f| edit_lines(f, EVENTS, |l| _ = l.remove(1)))).at(EVENTS, 2),
        fail("events-swapped", "wrong-seq", SignedFiles(|f| edit_lines(f, EVENTS, |l| l.swap(1, 2)))).at(EVENTS, 2),
        fail("seq-from-zero", "wrong-seq", Events(|e| e[0]["seq"] = json!(0))).at(EVENTS, 1),
        fail("first-prev-not-zero", "wrong-prev", SignedFiles(|f| replace(f, EVENTS, r#""prev":"0"#, r#""prev":"1"#))).at(EVENTS, 1),
        fail("event-extra-field", "malformed-event", SignedFiles(|f| replace(f, EVENTS, "{", r#"{"note":1,"#))).at(EVENTS, 1),
        fail("event-duplicate-key", "malformed-event", SignedFiles(|f| replace(f, EVENTS, r#""name""#, r#""name":"rm","name""#))).at(EVENTS, 2),
        fail("event-number-too-large", "malformed-event", SignedFiles(|f| replace(f, EVENTS, "null", "1e999"))).at(EVENTS, 1),
        fail("blank-line", "malformed-event", SignedFiles(|f| replace(f, EVENTS, "\n", "\n\n"))).at(EVENTS, 2),
        fail("last-line-unended", "malformed-event", SignedFiles(|f| edit(f, EVENTS, |log| log.trim_end().into()))).at(EVENTS, 5),
        fail("empty-log", "no-log", Events(Vec::clear)).in_file(EVENTS),
        fail("log-not-listed", "no-log", SignedFiles(|f| _ = f.remove(EVENTS))),
        fail("no-job-start", "misplaced-event", Events(|e| _ = e.remove(0))).at(EVENTS, 1),
        fail("second-job-start", "misplaced-event", Events(|e| e.insert(2, e[0].clone()))).at(EVENTS, 3),
        fail("second-job-end", "misplaced-event", Events(|e| e.push(e[4].clone()))).at(EVENTS, 6),
        fail("event-after-truncated", "misplaced-event", Events(|e| e.insert(1, cap()))).at(EVENTS, 3),
        fail("no-job-end", "no-job-end", Events(|e| e.truncate(4))).at(EVENTS, 4),
        fail("event-of-another-job", "wrong-job-id", Events(|e| e[1]["jobId"] = json!("other"))).at(EVENTS, 2),
    ]
}

#[rustfmt::skip]
fn manifest() -> Vec<Case> {
    let disagrees = |name, change| fail(name, "manifest-disagrees", change).in_file(MANIFEST);
    let malformed = |name, change| fail(name, "malformed-manifest", change).in_file(MANIFEST);
    vec![
        disagrees("agent-changed", Manifest(|m| m["agent"] = json!("other"))),
        disagrees("agent-removed", Manifest(|m| remove(m, "agent"))),
        disagrees("session-invented", Manifest(|m| m["sessionKey"] = json!("admin"))),
        disagrees("kind-nulled", Manifest(|m| m["kind"] = json!(null))),
        disagrees("start-changed", Manifest(|m| m["startedAt"] = json!("2020-01-01T00:00:00.000Z"))),
        disagrees("truncated-changed", Manifest(|m| m["events"]["truncated"] = json!(true))),
        disagrees("status-not-the-logs", SignedManifest(|m| m["status"] = json!("failed"))),
        disagrees("end-not-the-logs", SignedManifest(|m| m["endedAt"] = json!("2020-01-01T00:00:00.000Z"))),
        fail("count-not-the-logs", "wrong-count", SignedManifest(|m| (m["events"]["count"], m["recorded"]["count"]) = (json!(4), json!(4)))),
        fail("root-not-the-logs", "wrong-root", SignedManifest(|m| {
            (m["events"]["root"], m["recorded"]["root"]) = (json!(Digest::GENESIS), json!(Digest::GENESIS));
        })),
        fail("no-manifest", "no-manifest", Files(|f| _ = f.remove(MANIFEST))),
        fail("version-2", "unknown-version", Manifest(|m| m["version"] = json!(2))),
        malformed("manifest-null", Manifest(|m| *m = json!(null))),
        malformed("manifest-duplicate-key", Files(|f| replace(f, MANIFEST, "{", r#"{"ag\u0065nt":"other","#))),
        malformed("manifest-with-bom", Files(|f| replace(f, MANIFEST, "{", "\u{feff}{"))),
        malformed("manifest-trailing-text", Files(|f| replace(f, MANIFEST, "\n", "\n{}"))),
        malformed("agent-a-number", Manifest(|m| m["agent"] = json!(7))),
        malformed("count-a-string", Manifest(|m| m["events"]["count"] = json!("5"))),
        malformed("truncated-removed", Manifest(|m| remove(&mut m["events"], "truncated"))),
        malformed("events-an-array", Manifest(|m| m["events"] = json!([5, m["events"]["root"], false]))),
        malformed("file-entry-null", Manifest(|m| m["files"][REPORT] = json!(null))),
        malformed("file-entry-extra-field", Manifest(|m| m["files"][REPORT]["note"] = json!(1))),
        malformed("signer-removed", Manifest(|m| remove(m, "signer"))),
        malformed("signature-padded", Manifest(|m| m["signature"] = json!(format!("{}==", m["signature"].as_str().unwrap_or_default())))),
    ]
}

#[rustfmt::skip]
fn signatures() -> Vec<Case> {
    vec![
        fail("created-at-changed", "bad-signature", Manifest(|m| m["createdAt"] = json!("2020-01-01T00:00:00.000Z"))),
        fail("signer-replaced", "bad-signature", Manifest(|m| m["signer"] = Key::Second.signer())),
        fail("newline-in-signed-field", "bad-signature", SignedManifest(|m| m["createdAt"] = json!("a\nb"))),
        // With the neutral point as the key and as R, and zero as S, lax Ed25519 accepts any text.
        fail("weak-key", "bad-signature", Manifest(|m| {
            let neutral: [u8; 32] = std::array::from_fn(|index| u8::from(index == 0));
            m["signer"]["keyId"] = json!(Digest::of(neutral));
            m["signer"]["publicKey"] = json!(format!("AQ{}", "A".repeat(41)));
            m["signature"] = json!(format!("AQ{}", "A".repeat(84)));
        })),
        fail("algorithm-none", "unknown-algorithm", Manifest(|m| m["signer"]["alg"] = json!("none"))),
        fail("key-id-changed", "wrong-key-id", Manifest(|m| m["signer"]["keyId"] = json!(Key::Second.id()))),
        fail("job-end-key-id-changed", "wrong-key-id", Manifest(|m| m["recorded"]["signer"]["keyId"] = json!(Key::Second.id()))),
        fail("job-end-signature-removed", "no-job-end-signature", Manifest(|m| remove(m, "recorded"))),
        fail("job-end-signature-null", "no-job-end-signature", Manifest(|m| m["recorded"] = json!(null))),
        fail("job-end-signature-swapped", "bad-job-end-signature", Manifest(|m| m["recorded"]["signature"] = m["signature"].clone())),
        fail("job-end-count-differs", "job-end-disagrees", SignedManifest(|m| m["recorded"]["count"] = json!(6))),
        pass("job-folder", Files(|f| {
            f.retain(|name, _| [EVENTS, MANIFEST].contains(&name.as_str()));
            edit(f, MANIFEST, |text| {
                let mut m: Value = serde_json::from_str(text).unwrap_or_default();
                (m["files"], m["signature"]) = (json!({EVENTS: m["files"][EVENTS]}), m["recorded"]["signature"].take());
                remove(&mut m, "recorded");
                m.to_string()
            });
        })),
    ]
}

#[rustfmt::skip]
fn files() -> Vec<Case> {
    let resaved = |name, file, change| fail(name, "file-resaved", Files(change)).in_file(file);
    vec![
        fail("report-edited", "file-hash", Files(|f| replace(f, REPORT, "edited", "tested"))).in_file(REPORT),
        fail("report-extended", "file-size", Files(|f| replace(f, REPORT, "\n", " and more\n"))).in_file(REPORT),
        fail("log-respaced", "file-size", Files(|f| replace(f, EVENTS, ":", ": "))).in_file(EVENTS),
        fail("report-removed", "missing-file", Files(|f| _ = f.remove(REPORT))).in_file(REPORT),
        fail("file-added", "unlisted-file", Files(|f| add(f, "constructor"))).in_file("constructor"),
        fail("file-listed-as-proto", "unsignable-name", Files(|f| {
            add(f, "__proto__");
            let entry = json!(FileEntry::of(f["__proto__"].as_bytes()));
            replace(f, MANIFEST, r#""files":{"#, &format!(r#""files":{{"__proto__":{entry},"#));
        })),
        fail("ds-store", "macos-file", Files(|f| add(f, "snapshots/.DS_Store"))),
        fail("macosx-folder", "macos-file", Files(|f| add(f, "__MACOSX/._REPORT.md"))),
        fail("thumbs-db", "windows-file", Files(|f| add(f, "Thumbs.db"))),
        fail("jar-manifest", "jar-file", Files(|f| add(f, "META-INF/MANIFEST.MF"))),
        resaved("log-with-crlf", EVENTS, |f| edit(f, EVENTS, |log| log.replace('\n', "\r\n"))),
        resaved("log-with-bom", EVENTS, |f| replace(f, EVENTS, "{", "\u{feff}{")),
        resaved("index-with-final-newline", SNAPSHOT_INDEX, |f| edit(f, SNAPSHOT_INDEX, |index| format!("{index}\n"))),
    ]
}

#[rustfmt::skip]
fn audit() -> Vec<Case> {
    vec![
        fail("audit-slice-removed", "no-audit-slice", SignedFiles(|f| _ = f.remove(AUDIT_SLICE))).at(EVENTS, 4),
        fail("audit-entry-edited", "wrong-audit-hash", SignedFiles(|f| replace(f, AUDIT_SLICE, "demo", "root"))).at(AUDIT_SLICE, 1),
        fail("audit-entry-extra-field", "malformed-audit-entry", SignedFiles(|f| replace(f, AUDIT_SLICE, "{", r#"{"by":"root","#))).at(AUDIT_SLICE, 1),
        fail("audit-entries-swapped", "audit-out-of-order", SignedFiles(|f| edit_lines(f, AUDIT_SLICE, |l| l.reverse()))).at(AUDIT_SLICE, 2),
        fail("audit-neighbour-rewritten", "wrong-audit-prev", SignedFiles(|f| {
            edit_lines(f, AUDIT_SLICE, |l| l[0] = rehash_audit_line(&l[0].replace("demo", "root")));
        })).at(AUDIT_SLICE, 2),
        fail("linked-audit-entry-rewritten", "audit-link-disagrees", SignedFiles(|f| {
            edit_lines(f, AUDIT_SLICE, |l| l[1] = rehash_audit_line(&l[1].replace("demo", "root")));
        })).at(AUDIT_SLICE, 2),
        fail("audit-link-misquotes", "audit-link-disagrees", Events(|e| e[3]["data"]["outcome"] = json!("denied"))).at(AUDIT_SLICE, 2),
    ]
}

#[rustfmt::skip]
fn snapshots() -> Vec<Case> {
    let disagrees = |name, change| fail(name, "index-disagrees", SignedFiles(change)).in_file(SNAPSHOT_INDEX);
    vec![
        fail("index-removed", "no-snapshot-index", SignedFiles(|f| _ = f.remove(SNAPSHOT_INDEX))).at(EVENTS, 3),
        fail("index-an-object", "malformed-index", SignedFiles(|f| edit(f, SNAPSHOT_INDEX, |_| "{}".into()))),
        fail("included-a-string", "malformed-index", SignedFiles(|f| replace(f, SNAPSHOT_INDEX, r#""included":true"#, r#""included":"yes""#))),
        disagrees("index-path-changed", |f| replace(f, SNAPSHOT_INDEX, "app.toml", "etc.toml")),
        disagrees("index-time-changed", |f| replace(f, SNAPSHOT_INDEX, "2027", "2020")),
        disagrees("index-entry-removed", |f| edit(f, SNAPSHOT_INDEX, |_| "[]".into())),
        disagrees("index-entry-added", |f| replace(f, SNAPSHOT_INDEX, r#""edit"}"#, r#""edit"},{"at":"","files":[]}"#)),
        fail("object-removed", "missing-object", SignedFiles(|f| _ = f.remove(&object_name()))),
        fail("object-replaced", "misnamed-object", SignedFiles(|f| add(f, &object_name()))),
    ]
}

#[rustfmt::skip]
fn linked() -> Vec<Case> {
    const SECOND: &str = "linked/second/events.jsonl";
    const THIRD: &str = "linked/third/events.jsonl";
    fn swap(files: &mut bundle::Files) {
        let [second, third] = [SECOND, THIRD].map(|name| files[name].clone());
        files.extend([(SECOND.into(), third), (THIRD.into(), second)]);
    }
    vec![
        pass("linked", InRun(&Change::None)),
        pass("linked-log-left-out", InRun(&SignedFiles(|f| _ = f.remove(THIRD)))),
        pass("linked-root-not-given", InRun(&Events(|e| e[5]["data"]["linked"][1]["root"] = json!(null)))),
        fail("linked-log-removed", "missing-file", InRun(&Files(|f| _ = f.remove(THIRD)))).in_file(THIRD),
        fail("linked-event-edited", "wrong-hash", InRun(&SignedFiles(|f| replace(f, THIRD, "deploy", "depart")))).at(THIRD, 2),
        fail("linked-logs-swapped", "wrong-job-id", InRun(&SignedFiles(swap))).at(SECOND, 1),
        fail("linked-log-rewritten", "wrong-root", InRun(&LinkedLater(|l| _ = l[1].remove(1)))),
        fail("linked-log-unended", "no-job-end", InRun(&Linked(|l| _ = l[1].pop()))).in_file(THIRD),
        fail("linked-to-another-run", "wrong-job-id", InRun(&Linked(|l| l[0][0]["data"]["firstJobId"] = json!("other")))),
        fail("linked-to-another-parent", "wrong-job-id", InRun(&Linked(|l| l[1][0]["data"]["parentJobId"] = json!("other")))),
        fail("linked-in-a-circle", "wrong-job-id", InRun(&Linked(|l| l[0][2]["data"]["continuedIn"] = json!("second")))),
        fail("linked-job-skipped", "wrong-job-id", InRun(&Linked(|l| _ = l[0].remove(2)))),
    ]
}
