use std::fs;
use std::path::PathBuf;

use evidence_http::Scope;
use evidence_recorder::Signer;
use evidence_store::NewEntry;
use serde_json::{Value, json};

use crate::site::{Site, append, edit, settle};

fn add(site: &Site, action: &str, scope: Option<&str>) -> u64 {
    site.store.audit().append(&NewEntry { scope, ..NewEntry::new(action, "ok") }).unwrap().seq
}

fn entry(site: &Site, seq: u64) -> Value {
    serde_json::from_slice(&site.store.audit().line(seq).unwrap().unwrap()).unwrap()
}

fn month(site: &Site) -> PathBuf {
    site.store.audit().month_files().unwrap().pop().unwrap()
}

fn chain(site: &Site) -> Value {
    site.get("/api/audit/chain").is(200).json()
}

/// A site whose audit log of three entries is large enough to be extended, and has been read.
fn with_large_log() -> Site {
    let site = Site::new();
    add(&site, "policy.reload", None);
    add(&site, &"long ".repeat(220_000), None);
    settle();
    assert_eq!(chain(&site)["verified"], true);
    site
}

#[test]
fn the_chain_has_its_head_and_the_anchor_asked_for() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let (second, last) = (entry(&site, 2), entry(&site, 3));
    let expected = json!({
        "ok": true, "verified": true, "entries": 3, "firstSeq": 1, "lastSeq": 3,
        "months": ["2027-03"], "firstBreak": null, "checkedAt": site.store.now(),
        "head": { "seq": 3, "hash": last["hash"], "ts": last["ts"] },
        "anchor": { "seq": 2, "hash": second["hash"], "prev": second["prev"], "ts": second["ts"] },
    });
    assert_eq!(site.get("/api/audit/chain?seq=2").json(), expected);
    for query in ["", "?seq=", "?seq=4"] {
        assert_eq!(
            site.get(&format!("/api/audit/chain{query}")).is(200).json()["anchor"],
            Value::Null
        );
    }
    for seq in ["0", "-1", "x"] {
        site.get(&format!("/api/audit/chain?seq={seq}")).is(400);
    }
    fs::remove_dir_all(site.store.home().join("audit")).unwrap();
    assert_eq!(json!([chain(&site)["entries"], chain(&site)["head"]]), json!([0, null]));
}

#[test]
fn a_limited_token_gets_anchors_of_its_own_sessions_only() {
    let site = Site::new();
    site.record("mine", "agent:atlas:main");
    site.record("theirs", "agent:other:main");
    add(&site, "tool.deny", Some("agent:ATLAS:main"));
    add(&site, "tool.deny", Some("agent:other:main"));
    let limited = site.bearer(Scope::Attach, &["atlas"]);
    let has_anchor = |seq: &u64| {
        let answer = site.call(&limited, "GET", &format!("/api/audit/chain?seq={seq}"));
        answer.is(200).json()["anchor"].is_object()
    };
    assert_eq!((1..=8).filter(has_anchor).collect::<Vec<_>>(), [2, 3, 6]);
}

#[test]
fn new_entries_alone_are_read_for_30_seconds() {
    let site = with_large_log();
    let checked_at = json!(site.store.now());
    site.wait_seconds(29);
    for _ in 0..2 {
        let (seq, it) = (add(&site, "policy.reload", None), chain(&site));
        assert_eq!(json!([it["verified"], it["entries"], it["lastSeq"]]), json!([true, seq, seq]));
        assert_eq!(
            (&it["head"]["hash"], &it["checkedAt"]),
            (&entry(&site, seq)["hash"], &checked_at)
        );
    }
    edit(&month(&site), "policy.reload", "policy.RELOAD");
    add(&site, "policy.reload", None);
    site.wait_seconds(1);
    assert_eq!(chain(&site)["firstBreak"]["seq"], 2);
}

#[test]
fn damage_shows_at_once() {
    let head = |site: &Site| site.store.home().join("audit/HEAD");
    let faults: [&dyn Fn(&Site); 6] = [
        &|site| edit(&month(site), "policy.reload", "policy.RELOAD"),
        &|site| append(&month(site), "{}\n"),
        &|site| append(&month(site), &format!("{}\n", entry(site, 2))),
        &|site| edit(&head(site), "\"seq\":3", "\"seq\":4"),
        &|site| fs::write(head(site).with_file_name("HEADS.jsonl"), "?").unwrap(),
        &|site| {
            add(site, "before", None);
            edit(&month(site), "before", "after");
        },
    ];
    for (n, fault) in faults.into_iter().enumerate() {
        let site = with_large_log();
        fault(&site);
        assert_eq!(chain(&site)["verified"], false, "fault {n}");
    }
}

#[test]
fn an_edited_anchor_is_never_served_as_verified() {
    let site = with_large_log();
    edit(&month(&site), "policy.reload", "policy.RELOAD");
    add(&site, "policy.reload", None);
    assert_eq!(site.get("/api/audit/chain?seq=2").is(200).json()["verified"], false);
}

#[test]
fn the_published_key_is_the_one_in_force() {
    let site = Site::new();
    let published =
        || site.get("/api/continuity/manifest").json()["manifest"]["signer"]["keyId"].take();
    let first = published();
    fs::remove_file(site.store.key_path()).unwrap();
    assert_eq!(published(), json!(site.store.key().unwrap().public_key().id()));
    assert_ne!(published(), first);
}
