//! As text, as a shell command and as JSON, any input fits its room and hides a registered secret.
//!
//! The first byte gives the room, and `§` stands for the secret.
#![no_main]

use std::sync::LazyLock;

use evidence_canonical_json::Document;
use evidence_redact::{JobMemory, Redactor};

const SECRET: &str = "quartzlantern";

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| {
    let redactor = Redactor::default();
    redactor.add_secret(SECRET).unwrap();
    redactor
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&room, text)) = bytes.split_first() else { return };
    let (room, text) =
        (2 + 8 * usize::from(room), String::from_utf8_lossy(text).replace('§', SECRET));
    let check =
        |stored: &str| assert!(stored.len() <= room && !stored.contains(SECRET), "{stored}");

    let stored = REDACTOR.text(&text, room);
    check(stored.as_str());
    let command = Document::of(&serde_json::json!({ "command": text })).unwrap();
    for value in Document::parse(&text).into_iter().chain([command]) {
        let call = REDACTOR.arguments("exec", value.root(), room);
        let mut memory = JobMemory::default();
        memory.learn(call.clues());
        memory.note_call("1", call.clues());
        if let Some(result) = memory.result("1", stored.as_str(), stored.clipped(), room) {
            check(result.as_str());
        }
        for stored in [call, REDACTOR.json(value.root(), room)] {
            check(stored.as_json());
            Document::parse(stored.as_json()).unwrap();
        }
    }
});
