//! Canonical JSON is a fixed point, and says what serde_json reads in the same text.
#![no_main]

use evidence_canonical_json::{Document, ParseErrorKind, UNHASHED_KEY};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let theirs = serde_json::from_slice::<Value>(bytes);
    let document = match Document::parse_bytes(bytes) {
        Ok(document) => document,
        Err(error) => {
            return assert!(theirs.is_err() || error.kind == ParseErrorKind::DuplicateKey);
        }
    };
    let canonical = document.root().canonical();
    for text in [canonical.clone(), document.root().compact()] {
        assert_eq!(Document::parse(text).unwrap().root().canonical(), canonical);
    }
    match theirs {
        Ok(value) => assert_eq!(hashed(value), hashed(serde_json::from_str(&canonical).unwrap())),
        // It refuses lone surrogates and deep nesting, except in a value that it only skips.
        Err(_) => _ = serde_json::from_slice::<&serde_json::value::RawValue>(bytes).unwrap(),
    }
});

/// The value with every number as a double, and without the members that are left out.
fn hashed(value: Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(hashed).collect(),
        Value::Object(members) => {
            let members = members.into_iter().filter(|(key, _)| key != UNHASHED_KEY);
            members.map(|(key, value)| (key, hashed(value))).collect()
        }
        other => other,
    }
}
