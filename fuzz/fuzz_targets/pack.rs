//! A pack that passes under the honest pack's key and checkpoint has exactly that pack's jobs.
//!
//! Each part of the input is a file: its name on one line, and then its contents.
#![no_main]

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use evidence_verify::fleet::Collection;
use evidence_verify::{Digest, Verifier};
use zip::write::SimpleFileOptions;

const HONEST: &[u8] = include_bytes!("../../testdata/conformance/packs/honest.zip");
const SIGNER: &str = "34750f98bd59fcfc946da45aaabe933be154a4b5094e1c4abf42866505f3c97e";

static TRUTH: LazyLock<(Digest, Vec<Digest>)> = LazyLock::new(|| passed(HONEST).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((root, logs)) = zipped(bytes).and_then(|zip| passed(&zip)) {
        assert!(root != TRUTH.0 || logs == TRUTH.1);
    }
});

fn zipped(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
    for part in evidence_fuzz::parts(bytes) {
        let mut file = part.splitn(2, |&byte| byte == b'\n');
        zip.start_file(str::from_utf8(file.next()?).ok()?, stored).ok()?;
        zip.write_all(file.next()?).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}

/// The root of the checkpoint of a pack that passes, and the last hash of each job in it.
fn passed(zip: &[u8]) -> Option<(Digest, Vec<Digest>)> {
    let verifier = Verifier { trust: Some(SIGNER.parse().unwrap()), ..Verifier::default() };
    let mut logs = Vec::new();
    let report = Collection::of_zip("pack", zip, &verifier.limits)?.check(
        &verifier,
        |verifier, bundle| (verifier.verify(bundle), ()),
        |bundle, _| logs.extend(bundle.verdict.manifest().map(|manifest| manifest.events.root)),
    );
    assert!(!report.to_string().contains(char::is_control));
    logs.sort();
    Some((report.checkpoint_to_keep().filter(|_| report.ok)?.root, logs))
}
