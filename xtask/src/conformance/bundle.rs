//! One small honest job, built in stages so that a case can change it at any of them.

use std::collections::BTreeMap;

use anyhow::Result;
use evidence_bundle_format::audit::audit_line;
use evidence_bundle_format::layout::{self, AUDIT_SLICE, EVENTS, MANIFEST, REPORT, SNAPSHOT_INDEX};
use evidence_bundle_format::{FileEntry, SignerInfo};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_signing::{PrivateKey, Signer};
use serde_json::{Value, json};

use super::zip::{self, Entry};

const TIME: &str = "2027-01-01T09:00:00.000Z";
const JOB: &str = "conformance";
const OLD_CONTENTS: &str = "port = 80\n";
const LINKED: [&str; 2] = ["second", "third"];

pub(super) type LinkedEvents = [Vec<Value>; LINKED.len()];
pub(super) type Files = BTreeMap<String, String>;

/// The one thing that a case does. After a change by the key's holder, all is signed afresh.
pub(super) enum Change {
    None,
    /// The holder changes the events, before they are chained.
    Events(fn(&mut Vec<Value>)),
    /// The holder changes the files, before they are listed.
    SignedFiles(fn(&mut Files)),
    /// The holder changes the manifest, before it is signed.
    SignedManifest(fn(&mut Value)),
    /// Someone without the key changes the manifest.
    Manifest(fn(&mut Value)),
    /// Someone without the key changes the files.
    Files(fn(&mut Files)),
    /// The zip's entries are changed. The first is `REPORT.md`.
    Entries(fn(&mut Vec<Entry>)),
    /// The zip's bytes are changed.
    Zip(fn(&mut Vec<u8>)),
    /// The job goes on in two linked jobs, and then this is done.
    InRun(&'static Change),
    /// The holder changes the linked jobs' events, before the run's end gives their roots.
    Linked(fn(&mut LinkedEvents)),
    /// The holder changes them after that, and chains them again.
    LinkedLater(fn(&mut LinkedEvents)),
}

/// The suite's keys. Their seeds are public, so they prove nothing.
#[derive(Debug, Clone, Copy)]
pub(super) enum Key {
    First = 1,
    Second,
}

impl Key {
    pub(super) fn private(self) -> PrivateKey {
        PrivateKey::from_seed(&[self as u8; 32])
    }

    pub(super) fn id(self) -> String {
        self.private().public_key().id().to_string()
    }

    pub(super) fn signer(self) -> Value {
        json!(SignerInfo::from(self.private().public_key()))
    }
}

pub(super) fn build(change: &Change) -> Result<Vec<u8>> {
    let (is_run, change) = match change {
        Change::InRun(change) => (true, *change),
        other => (false, other),
    };
    macro_rules! stage {
        ($variant:ident, $value:expr) => {{
            let mut value = $value;
            if let Change::$variant(change) = change {
                change(&mut value);
            }
            value
        }};
    }
    let (slice, link) = audit_slice()?;
    let (mut events, mut linked_logs) = (events(link), Files::new());
    if is_run {
        let linked = stage!(Linked, linked_events());
        link_to(&linked, &mut events)?;
        for (id, events) in LINKED.iter().zip(stage!(LinkedLater, linked)) {
            linked_logs.insert(layout::linked_log(&id.parse()?), chained(&events)?.0);
        }
    }
    let events = stage!(Events, events);
    let files = files(&events, slice)?.into_iter().chain(linked_logs);
    let mut files = stage!(SignedFiles, files.collect::<Files>());
    let mut manifest = stage!(SignedManifest, manifest(&events, &files));
    sign(&mut manifest)?;
    files.insert(MANIFEST.into(), canonical(&stage!(Manifest, manifest))? + "\n");
    let entries = stage!(Files, files).into_iter().map(|(name, text)| Entry::new(name, text));
    Ok(stage!(Zip, zip::write(&stage!(Entries, entries.collect::<Vec<_>>()))))
}

/// The smallest bundle of a job, and its log's root. A different `note` gives a different log for
/// the same id.
pub(super) fn smallest(
    job: &str,
    agent: &str,
    time: &str,
    note: &str,
    key: Key,
) -> Result<(Vec<u8>, Digest)> {
    let start = json!({"agent": agent, "kind": "agent", "startedAt": time});
    let end = json!({"status": "succeeded", "endedAt": time, "summary": note});
    let events = [("job.start", start), ("job.end", end)]
        .map(|(kind, data)| json!({"type": kind, "ts": time, "jobId": job, "data": data}));
    let (log, root) = chained(&events)?;
    let mut files = Files::from([(EVENTS.into(), log)]);
    let mut manifest = manifest(&events, &files);
    for (name, value) in [("jobId", job), ("agent", agent), ("startedAt", time), ("endedAt", time)]
    {
        manifest[name] = json!(value);
    }
    (manifest["signer"], manifest["recorded"]["signer"]) = (key.signer(), key.signer());
    sign(&mut manifest)?;
    files.insert(MANIFEST.into(), canonical(&manifest)?);
    let entries = Vec::from_iter(files.into_iter().map(|(name, text)| Entry::new(name, text)));
    Ok((zip::write(&entries), root))
}

fn canonical(value: &Value) -> Result<String> {
    Ok(Document::of(value)?.root().canonical())
}

pub(super) fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "ts": TIME, "jobId": JOB, "data": data})
}

fn events(link: Value) -> Vec<Value> {
    let file = json!({"path": "app.toml", "existed": true, "hash": Digest::of(OLD_CONTENTS),
        "size": OLD_CONTENTS.len(), "skipped": null});
    let start = json!({"agent": "demo", "sessionKey": null, "kind": "agent", "startedAt": TIME});
    vec![
        event("job.start", start),
        event("tool.call", json!({"name": "edit", "args": {"path": "app.toml"}})),
        event("snapshot", json!({"snapshotId": "s1", "tool": "edit", "files": [file]})),
        event("audit", link),
        event("job.end", json!({"status": "succeeded", "endedAt": TIME})),
    ]
}

fn cap(next: &str) -> Value {
    event("truncated", json!({"reason": "max_events", "continuedIn": next}))
}

fn linked_events() -> LinkedEvents {
    let [second, third] = LINKED;
    let job = |id: &str, parent: &str, next: Option<&str>| {
        let start = json!({"agent": "demo", "firstJobId": JOB, "parentJobId": parent});
        let status = if next.is_some() { "continued" } else { "succeeded" };
        let mut events =
            vec![event("job.start", start), event("tool.call", json!({"name": "deploy"}))];
        events.extend(next.map(cap));
        events.push(event("job.end", json!({"status": status, "endedAt": TIME})));
        events.iter_mut().for_each(|event| event["jobId"] = json!(id));
        events
    };
    [job(second, JOB, Some(third)), job(third, second, None)]
}

/// Makes the first job's `events` go on in the linked jobs, and its end give their roots.
fn link_to(linked: &LinkedEvents, events: &mut Vec<Value>) -> Result<()> {
    let entry =
        |(id, events): (&str, &Vec<_>)| Ok(json!({"jobId": id, "root": chained(events)?.1}));
    let mut end = events.pop().unwrap_or_default();
    end["data"]["linked"] = LINKED.into_iter().zip(linked).map(entry).collect::<Result<_>>()?;
    events.extend([cap(LINKED[0]), end]);
    Ok(())
}

/// Gives a line of the audit log the hash that its contents have.
pub(super) fn rehash_audit_line(line: &str) -> String {
    Document::parse(line).map_or_else(|_| line.to_owned(), |line| audit_line(line.root()).1)
}

/// Two consecutive entries, and the log's link to the second.
fn audit_slice() -> Result<(String, Value)> {
    let line = |seq: u64, prev: Digest| {
        let entry = json!({"ts": TIME, "seq": seq, "identity": "demo", "device": null,
            "scope": null, "action": "note", "outcome": "ok", "source": "suite",
            "detail": {"jobId": JOB}, "prev": prev});
        anyhow::Ok(audit_line(Document::of(&entry)?.root()))
    };
    let (_, first) = line(1, Digest::GENESIS)?;
    let (hash, second) = line(2, Digest::of(&first))?;
    let link = json!({"seq": 2, "hash": hash, "action": "note", "outcome": "ok", "ts": TIME});
    Ok((format!("{first}\n{second}\n"), link))
}

/// The log of these events, and its root.
fn chained(events: &[Value]) -> Result<(String, Digest)> {
    let (mut log, mut prev) = (String::new(), Digest::GENESIS);
    for (seq, mut event) in (1..).zip(events.iter().cloned()) {
        if event["seq"].is_null() {
            event["seq"] = json!(seq);
        }
        let hash = Digest::of(format!("{prev}\n{}", canonical(&event)?));
        (event["prev"], event["hash"], prev) = (json!(prev), json!(hash), hash);
        log += &(canonical(&event)? + "\n");
    }
    Ok((log, prev))
}

fn files(events: &[Value], slice: String) -> Result<Files> {
    let snapshots = events.iter().filter(|event| event["type"] == "snapshot");
    let index = Vec::from_iter(snapshots.map(|event| {
        let mut entry = event["data"].clone();
        (entry["at"], entry["files"][0]["included"]) = (json!(TIME), json!(true));
        entry
    }));
    Ok(Files::from([
        (EVENTS.into(), chained(events)?.0),
        (AUDIT_SLICE.into(), slice),
        (SNAPSHOT_INDEX.into(), canonical(&index.into())?),
        (object_name(), OLD_CONTENTS.into()),
        (REPORT.into(), "# A job that edited app.toml\n".into()),
    ]))
}

pub(super) fn object_name() -> String {
    layout::snapshot_object(&Digest::of(OLD_CONTENTS))
}

fn manifest(events: &[Value], files: &Files) -> Value {
    let lines = files.get(EVENTS).map_or("", String::as_str).lines();
    let last = lines.clone().last().and_then(|line| serde_json::from_str::<Value>(line).ok());
    let root = last.map_or(json!(Digest::GENESIS), |mut last| last["hash"].take());
    let count = lines.count();
    let truncated = events.iter().any(|event| event["type"] == "truncated");
    let ended = events.last().and_then(|event| event["data"]["status"].as_str());
    let listed = files.iter().map(|(name, text)| (name, FileEntry::of(text.as_bytes())));
    json!({
        "version": 1, "jobId": JOB, "agent": "demo", "sessionKey": null, "kind": "agent",
        "status": ended.unwrap_or("succeeded"), "startedAt": TIME, "endedAt": TIME,
        "createdAt": TIME, "events": {"count": count, "root": root, "truncated": truncated},
        "recorded": {"createdAt": TIME, "root": root, "count": count, "signer": Key::First.signer()},
        "files": listed.collect::<BTreeMap<_, _>>(), "signer": Key::First.signer(),
    })
}

fn sign(manifest: &mut Value) -> Result<()> {
    let signature = |signed: &Value, events: &Value, files: &Value| {
        let [job, status, ended] = ["jobId", "status", "endedAt"].map(|name| &manifest[name]);
        let files = json!(Digest::of(canonical(files)?));
        let parts =
            [job, status, ended, &signed["createdAt"], &events["count"], &events["root"], &files];
        let parts = parts.map(|part| part.as_str().map_or_else(|| part.to_string(), String::from));
        let text = format!("kolo-evidence-manifest\n1\n{}", parts.join("\n"));
        let key = if signed["signer"] == Key::Second.signer() { Key::Second } else { Key::First };
        anyhow::Ok(json!(key.private().sign(text.as_bytes())?))
    };
    let export = signature(manifest, &manifest["events"], &manifest["files"])?;
    if let Some(recorded) = manifest.get("recorded") {
        let log_alone = json!({EVENTS: manifest["files"][EVENTS]});
        manifest["recorded"]["signature"] = signature(recorded, recorded, &log_alone)?;
    }
    manifest["signature"] = export;
    Ok(())
}
