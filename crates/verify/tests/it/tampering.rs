//! No change goes unnoticed, and a change to the log is found where it is.

use evidence_verify::{Check, Event, Source, Verdict, Verifier};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::suite::{self, Files, LOG};

/// All that a PASS reports as verified, or nothing for a FAIL.
fn verified(verify: impl FnOnce(&mut dyn FnMut(&Event<'_>)) -> Verdict) -> Option<Value> {
    let mut events = Vec::new();
    let verdict = verify(&mut |event| events.push(event.line.source().to_owned()));
    verdict.passed().then(|| json!([verdict.to_string(), verdict.manifest(), events]))
}

/// The bytes with each one flipped in turn: in its lowest bit, its letter case and its highest bit.
fn flips(bytes: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    (0..bytes.len()).flat_map(move |at| {
        [0x01, 0x20, 0x80].map(|bit| {
            let mut flipped = bytes.to_vec();
            flipped[at] ^= bit;
            (at, flipped)
        })
    })
}

#[test]
fn each_flip_in_a_zip_fails_or_changes_nothing_verified() {
    let zip = Files::honest().deflated();
    let read =
        |zip: &[u8]| verified(|visit| Verifier::default().verify_with(Source::Zip(zip), visit));
    let honest = read(&zip).unwrap();
    for (at, flipped) in flips(&zip) {
        assert!(read(&flipped).is_none_or(|shown| shown == honest), "byte {at}");
    }
}

/// Without the zip's CRC in the way, each flip meets the format's own checks.
#[test]
fn each_flip_in_a_file_fails_or_changes_nothing_verified() {
    let read = |files: &Files| verified(|visit| files.verify_with(&Verifier::default(), visit));
    let files = Files::honest();
    let honest = read(&files).unwrap();
    for (name, bytes) in &files.0 {
        for (at, flipped) in flips(bytes) {
            if let Some(shown) = read(&files.clone().with(name, flipped)) {
                assert_eq!((name.as_str(), shown), ("manifest.json", honest.clone()), "byte {at}");
            }
        }
    }
}

#[test]
fn a_zip_cut_anywhere_fails() {
    let zip = std::fs::read(suite::path("pass/zip64.zip")).unwrap();
    for at in 1..zip.len() {
        for part in [&zip[..at], &zip[at..]] {
            assert!(!Verifier::default().verify(Source::Zip(part)).passed(), "byte {at}");
        }
    }
}

/// Changes the honest log's lines. Gives the verdict, which is a FAIL, and what `change` gave.
fn tampered(change: impl FnOnce(&mut Vec<String>) -> usize) -> (Verdict, u64) {
    let files = Files::honest();
    let mut lines: Vec<_> = files.log().split_inclusive('\n').map(String::from).collect();
    let place = change(&mut lines);
    let verdict = files.with(LOG, lines.concat()).verify(&Verifier::default());
    assert!(!verdict.passed());
    (verdict, place as u64)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_edited_line_breaks_the_chain_there(line: Index, byte: Index, new in "[!-~]") {
        let (verdict, place) = tampered(|lines| {
            let place = line.index(lines.len());
            let at = byte.index(lines[place].len() - 1);
            let new = if lines[place][at..=at] == new { "é" } else { &new };
            lines[place].replace_range(at..=at, new);
            place
        });
        prop_assert_eq!(verdict.first_break(), Some(place));
        let first = verdict.findings().iter().find(|found| found.defect.check() == Check::Chain);
        prop_assert_eq!(first.and_then(|finding| finding.line), Some(place + 1));
    }

    #[test]
    fn a_removed_line_is_missed_there(line: Index) {
        let (verdict, place) = tampered(|lines| {
            let place = line.index(lines.len());
            lines.remove(place);
            place
        });
        // A chain without its last line still holds, which is why the root is signed.
        prop_assert_eq!(verdict.first_break(), (place < verdict.events()).then_some(place));
        prop_assert_eq!(verdict.check(Check::Root), Some(false));
    }

    #[test]
    fn reordered_lines_break_at_the_first_that_moved(
        order in Just(vec![0, 1, 2, 3, 4]).prop_shuffle().prop_filter("moved", |at| !at.is_sorted()),
    ) {
        let (verdict, place) = tampered(|lines| {
            *lines = order.iter().map(|&at| lines[at].clone()).collect();
            (0..).zip(&order).position(|(at, &from)| at != from).unwrap()
        });
        prop_assert_eq!(verdict.first_break(), Some(place));
    }

    #[test]
    fn an_added_line_breaks_the_chain_there(line: Index, copy: Option<Index>, text in "[^\n]*") {
        let (verdict, place) = tampered(|lines| {
            let place = line.index(lines.len() + 1);
            let added = copy.map_or(text + "\n", |copy| copy.get(lines).clone());
            let is_twin = lines.get(place) == Some(&added);
            lines.insert(place, added);
            place + usize::from(is_twin)
        });
        prop_assert_eq!(verdict.first_break(), Some(place));
    }
}
