//! Cases about how a bundle is packed.

use evidence_bundle_format::layout::{EVENTS, MANIFEST, REPORT};

use super::bundle::Change::{Entries, Files, SignedFiles, Zip};
use super::zip::{self, Entry, extra_field, fields};
use super::{Case, bundle, fail, pass};

const DESCRIPTOR: &[u8] = b"PK\x07\x08";

pub(super) fn all() -> Vec<Case> {
    [packed_again, names, stray_bytes, headers].iter().flat_map(|part| part()).collect()
}

fn rename(files: &mut bundle::Files, name: impl Fn(&str) -> String) {
    *files = files.iter().map(|(old, text)| (name(old), text.clone())).collect();
}

fn each(entries: &mut [Entry], change: fn(&mut Entry) -> &mut Entry) {
    entries.iter_mut().for_each(|entry| _ = change(entry));
}

fn with_extra(entry: &mut Entry, id: u64, contents: &[u8]) {
    entry.headers(|header| header.extra.extend(extra_field(id, contents)));
}

/// Info-ZIP's second name for the entry, which tools that know it prefer.
fn with_unicode_name(entry: &mut Entry, name: &str) {
    let prefix = fields([(1, 1), (zip::crc(&entry.central.name).into(), 4)]);
    with_extra(entry, 0x7075, &[&prefix, name.as_bytes()].concat());
}

/// Puts the entries in a folder that is named in code page 437, and `unicode` in Unicode.
fn in_code_page(entries: &mut [Entry], unicode: &str) {
    for entry in entries {
        let name = format!("{unicode}/{}", String::from_utf8_lossy(&entry.central.name));
        entry.headers(|header| _ = header.name.splice(..0, *b"Pr\x81fung/"));
        with_unicode_name(entry, &name);
    }
}

/// Adds `by` to the byte that is this far from the end of the zip.
fn nudge(zip: &mut [u8], from_end: usize, by: i8) {
    let byte = &mut zip[zip.len() - from_end];
    *byte = byte.wrapping_add_signed(by);
}

#[rustfmt::skip]
fn packed_again() -> Vec<Case> {
    vec![
        pass("top-folder", Files(|f| rename(f, |name| format!("job/{name}")))),
        pass("nested-folders", Files(|f| rename(f, |name| format!("exports/2027/job/{name}")))),
        Case { zip_only: true, ..pass("folder-in-code-page-437", Entries(|e| in_code_page(e, "Prüfung"))) },
        pass("dot-slash", Files(|f| rename(f, |name| format!("./{name}")))),
        pass("backslashes", Files(|f| rename(f, |name| format!("job/{name}").replace('/', "\\")))),
        pass("folder-entries", Entries(|e| {
            e.extend(["./", "snapshots/", "empty/"].map(|name| Entry::new(name, "")));
            e.push(Entry::new("snapshots/objects/", "").deflate(b"").clone());
        })),
        pass("deflated", Entries(|e| each(e, |entry| entry.deflate(b"")))),
        pass("zip64", Entries(|e| each(e, Entry::widen))),
        pass("streamed", Entries(|e| each(e, |entry| entry.deflate(b"").stream(DESCRIPTOR, 4)))),
        pass("streamed-without-signature", Entries(|e| each(e, |entry| entry.stream(b"", 4)))),
        pass("streamed-zip64", Entries(|e| each(e, |entry| entry.deflate(b"").stream(DESCRIPTOR, 8).widen()))),
        pass("usual-extra-fields", Entries(|e| {
            with_unicode_name(&mut e[0], REPORT);
            with_extra(&mut e[0], 0xcafe, b"");
            with_extra(&mut e[0], 0x5455, &[1, 0, 0, 0, 0]);
            with_extra(&mut e[1], 0x5855, &[0; 8]);
        })),
    ]
}

#[rustfmt::skip]
fn names() -> Vec<Case> {
    let unsafe_name = |name, change| fail(name, "unsafe-name", Entries(change));
    let duplicate = |name, change| fail(name, "duplicate-name", Entries(change));
    vec![
        unsafe_name("name-with-dot-dot", |e| e.push(Entry::new("snapshots/../../x", ""))),
        unsafe_name("folder-with-dot-dot", |e| e.push(Entry::new("..\\x\\", ""))),
        unsafe_name("name-absolute", |e| each(e, |entry| entry.headers(|header| header.name.insert(0, b'/')))),
        unsafe_name("name-with-drive", |e| e.push(Entry::new("C:x", ""))),
        unsafe_name("name-with-nul", |e| e.push(Entry::new("REPORT.md\0x", ""))),
        duplicate("name-twice", |e| e.insert(0, Entry::new(EVENTS, "forged\n"))),
        duplicate("name-twice-same-bytes", |e| e.push(e[0].clone())),
        duplicate("name-twice-by-dot-slash", |e| e.push(Entry::new("./manifest.json", "{}"))),
        duplicate("name-twice-by-backslash", |e| e.push(Entry::new("snapshots\\index.json", "[]"))),
        duplicate("name-twice-by-final-dot", |e| e.push(Entry::new("REPORT.md.", "forged\n"))),
        duplicate("name-of-file-and-folder", |e| e.push(Entry::new("REPORT.md/", ""))),
        Case { zip_only: true, ..fail("name-twice-by-case", "duplicate-name", SignedFiles(|f| _ = f.insert("Events.jsonl".into(), "forged\n".into()))) },
        fail("file-beside-top-folder", "unlisted-file", Files(|f| {
            rename(f, |name| format!("job/{name}"));
            f.insert(REPORT.into(), "forged\n".into());
        })).in_file(REPORT),
        fail("two-bundles", "several-bundles", Files(|f| {
            rename(f, |name| format!("a/{name}"));
            f.insert(format!("b/{MANIFEST}"), "{}".into());
        })),
        fail("symbolic-link", "special-file", Entries(|e| e[0].unix_mode = 0o120_777)).in_file(REPORT),
        fail("named-pipe", "special-file", Entries(|e| e[0].unix_mode = 0o010_644)).in_file(REPORT),
        fail("folder-with-data", "folder-with-data", Entries(|e| e.push(Entry::new("notes/", "hidden")))),
    ]
}

#[rustfmt::skip]
fn stray_bytes() -> Vec<Case> {
    let stray = |name, change| fail(name, "zip-stray-bytes", change);
    vec![
        fail("not-a-zip", "not-a-zip", Zip(|zip| *zip = b"<html>Please sign in</html>".into())),
        fail("cut-short", "zip-cut-short", Zip(|zip| zip.truncate(1000))),
        stray("bytes-before", Zip(|zip| _ = zip.splice(..0, *b"hidden"))),
        stray("bytes-after", Zip(|zip| zip.extend(b"hidden"))),
        stray("archive-twice", Zip(|zip| zip.extend_from_within(..))),
        stray("archive-comment", Zip(|zip| {
            nudge(zip, 2, 6);
            zip.extend(b"hidden");
        })),
        stray("entry-comment", Entries(|e| e[0].comment = b"hidden".into())),
        stray("bytes-between-entries", Entries(|e| e[0].data.extend(b"hidden"))),
        stray("bytes-after-deflate-stream", Entries(|e| _ = e[0].deflate(b"hidden"))),
        stray("bytes-after-descriptor", Entries(|e| e[0].stream(DESCRIPTOR, 4).data.extend(b"hidden"))),
        stray("bytes-in-folder-entry", Entries(|e| e.push(Entry::new("notes/", "").deflate(b"hidden").clone()))),
        stray("entry-not-counted", Zip(|zip| [12, 14].into_iter().for_each(|count| nudge(zip, count, -1)))),
        fail("entries-overlap", "zip-overlap", Entries(|e| _ = e[0].data.pop())),
        fail("unknown-extra-field", "zip-unsupported", Entries(|e| with_extra(&mut e[0], 0x6666, b"hidden"))),
    ]
}

#[rustfmt::skip]
fn headers() -> Vec<Case> {
    let disagree = |name, change| fail(name, "zip-headers-disagree", Entries(change)).in_file(REPORT);
    vec![
        disagree("local-name-differs", |e| e[0].local.name = b"README.md".into()),
        disagree("local-size-differs", |e| e[0].local.size += 1),
        disagree("local-crc-differs", |e| e[0].local.crc ^= 1),
        disagree("local-method-differs", |e| e[0].local.method = zip::DEFLATED),
        disagree("local-flags-differ", |e| e[0].local.flags = zip::FLAG_DESCRIPTOR),
        disagree("descriptor-differs", |e| nudge(&mut e[0].stream(DESCRIPTOR, 4).data, 4, 1)),
        disagree("unicode-name-differs", |e| with_unicode_name(&mut e[0], EVENTS)),
        disagree("inflates-beyond-its-size", |e| {
            e[0].data.extend(b"hidden");
            e[0].deflate(b"");
        }),
        fail("unicode-folders-differ", "zip-headers-disagree", Entries(|e| {
            in_code_page(&mut e[..1], "Prüfung");
            in_code_page(&mut e[1..], "Prüfling");
        })),
        fail("unicode-folder-escapes", "zip-headers-disagree", Entries(|e| in_code_page(e, "C:ü"))),
        fail("end-counts-differ", "zip-headers-disagree", Zip(|zip| nudge(zip, 14, -1))),
        fail("wrong-crc", "zip-damaged", Entries(|e| _ = e[0].headers(|header| header.crc ^= 1))).in_file(REPORT),
        fail("deflate-stream-unfinished", "zip-damaged", Entries(|e| e[0].deflate(b"").data[0] = 0)).in_file(REPORT),
        fail("encrypted", "zip-unsupported", Entries(|e| _ = e[0].headers(|header| header.flags = 1))),
        fail("bzip2", "zip-unsupported", Entries(|e| _ = e[0].headers(|header| header.method = 12))),
        fail("split-archive", "zip-unsupported", Zip(|zip| nudge(zip, 18, 1))),
        fail("claims-four-gigabytes", "over-limit", Entries(|e| _ = e[0].deflate(b"").headers(|header| header.size = 4_000_000_000))),
    ]
}
