//! Nothing in a bundle's files, or in an exhibit, makes the verifier panic or fail without a word.
//!
//! The input is a manifest, a log, an audit slice, a snapshot index and an exhibit, parted by NULs.
//! The manifest is made to list the others, so that the checks behind the file hashes are reached.
#![no_main]

use evidence_verify::{Digest, Exhibit, Source, Verifier};
use serde_json::{Value, json};

const LISTED: [&str; 3] = ["events.jsonl", "audit-slice.jsonl", "snapshots/index.json"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(5, |&byte| byte == 0);
    let mut manifest = parts.next().unwrap_or_default().to_vec();
    let mut files: Vec<_> = LISTED.into_iter().zip(&mut parts).collect();
    if let Ok(Value::Object(mut fields)) = serde_json::from_slice(&manifest) {
        let entry = |bytes: &[u8]| json!({"sha256": Digest::of(bytes), "size": bytes.len()});
        fields.insert("files".into(), files.iter().map(|&(name, at)| (name, entry(at))).collect());
        manifest = serde_json::to_vec(&fields).unwrap();
    }
    files.push(("manifest.json", &manifest));

    let exhibit = Exhibit::read(parts.next().unwrap_or_default()).unwrap();
    let verdict = Verifier::default().confirm(Source::Files(&files), vec![exhibit]).verdict;
    assert_eq!(verdict.passed(), verdict.findings().is_empty());
    assert!(!verdict.to_string().contains(char::is_control));
    serde_json::to_string(&verdict).unwrap();
});
