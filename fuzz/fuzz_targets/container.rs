//! No zip makes the verifier panic, and one that passes reads the same with another zip library.
#![no_main]

use std::io::{Cursor, Read};

use evidence_verify::{Source, Verifier};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let verifier = Verifier::default();
    let verdict = verifier.verify(Source::Zip(bytes));
    assert_eq!(verdict.passed(), verdict.findings().is_empty());
    if !verdict.passed() {
        return;
    }
    // A zip that the other library refuses has no second reading.
    let Some(files) = unpack(bytes) else { return };
    let files: Vec<_> = files.iter().map(|(name, bytes)| (&name[..], &bytes[..])).collect();
    let unpacked = verifier.verify(Source::Files(&files));
    assert!(unpacked.passed(), "{unpacked}");
    assert_eq!(unpacked.manifest(), verdict.manifest());
});

fn unpack(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let (mut file, mut contents) = (zip.by_index(index).ok()?, Vec::new());
        assert!(!file.is_symlink());
        // An empty entry is a folder, by its name or by its attributes.
        if file.read_to_end(&mut contents).ok()? > 0 {
            files.push((String::from_utf8_lossy(file.name_raw()).into_owned(), contents));
        }
    }
    Some(files)
}
