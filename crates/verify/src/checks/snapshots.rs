//! Check 8: the snapshot index against the log's `snapshot` events, and against the objects.

use std::collections::BTreeSet;

use evidence_bundle_format::{self as format, Body, Event, IndexEntry, layout};
use evidence_canonical_json::{Kind, Parser, Value};
use evidence_hash_chain::Digest;

use super::files::Files;
use super::lines;
use crate::finding::Report;
use crate::{Check, Defect, Finding, Note};

#[derive(Default)]
pub(super) struct SnapshotIndex {
    /// The entries that no event has met yet, if there is an index and it could be read.
    entries: Option<std::vec::IntoIter<IndexEntry>>,
    /// Whether this is an export without an index, and that has not been reported yet.
    is_lacking: bool,
    included: BTreeSet<Digest>,
    left_out: BTreeSet<Digest>,
}

impl SnapshotIndex {
    pub(super) fn read(files: &mut Files<'_>, is_export: bool, report: &mut Report) -> Self {
        for (name, hash, entry) in objects(files.listed) {
            let finding = || Defect::MisnamedObject.in_file(name);
            report.compare(hash, &entry.sha256.to_string(), finding);
        }
        if !files.listed.contains_key(layout::SNAPSHOT_INDEX) {
            report.skip(Check::Snapshots);
            return Self { is_lacking: is_export, ..Self::default() };
        }
        let limits = files.limits;
        let entries = files.read_whole(layout::SNAPSHOT_INDEX, limits.manifest_bytes, report);
        let entries = entries.and_then(|bytes| {
            let entries = parse(&mut limits.parser(), &bytes);
            report.accept(entries.map_err(|finding| finding.in_file(layout::SNAPSHOT_INDEX)))
        });
        Self { entries: entries.map(Vec::into_iter), ..Self::default() }
    }

    /// Checks a snapshot on this line of the log against the index's next entry.
    pub(super) fn follow(
        &mut self,
        event: &Event<'_>,
        line: u64,
        listed: &format::Files,
        report: &mut Report,
    ) {
        let Body::Snapshot(snapshot) = event.body() else {
            return self.note_objects(event, listed);
        };
        if std::mem::take(&mut self.is_lacking) {
            report.add(Defect::NoSnapshotIndex.in_file(layout::EVENTS).at_line(line));
        }
        let Some(entries) = &mut self.entries else { return };
        let disagrees = |what: &str| {
            let finding = Defect::IndexDisagrees.in_file(layout::SNAPSHOT_INDEX);
            finding.because(format_args!("{what} of event {line}"))
        };
        let Some(indexed) = entries.next() else {
            return report.add(disagrees("the entry").comparing("one", "none"));
        };
        if let Some((what, expected, found)) =
            difference(&IndexEntry::of(snapshot, &event.ts), &indexed)
        {
            report.add(disagrees(what).comparing(expected, found));
        }
        for file in indexed.files {
            match (file.included, file.file.hash) {
                (true, Some(hash)) => _ = self.included.insert(hash),
                (true, None) => report.add(disagrees("`included`").comparing(false, true)),
                (false, hash) => self.left_out.extend(hash),
            }
        }
    }

    /// Takes in an event that the index does not cover. Its contents are found by digest alone.
    pub(super) fn note_objects(&mut self, event: &Event<'_>, listed: &format::Files) {
        for hash in event.body().objects().into_iter().filter_map(|file| file.hash) {
            match listed.contains_key(&layout::snapshot_object(&hash)) {
                true => _ = self.included.insert(hash),
                false => _ = self.left_out.insert(hash),
            }
        }
    }

    pub(super) fn finish(self, listed: &format::Files, report: &mut Report) {
        let Some(entries) = self.entries else { return };
        report.compare(0, entries.len(), || {
            Defect::IndexDisagrees.in_file(layout::SNAPSHOT_INDEX).because("entries with no event")
        });
        for name in self.included.iter().map(layout::snapshot_object) {
            if !listed.contains_key(&name) {
                report.add(Defect::MissingObject.in_file(&name));
            }
        }
        let spare = objects(listed).filter(|(.., entry)| !self.included.contains(&entry.sha256));
        let spare = spare.count() as u64;
        let left_out = self.left_out.len() as u64;
        report.notes.extend((left_out > 0).then_some(Note::ContentsLeftOut(left_out)));
        report.notes.extend((spare > 0).then_some(Note::SpareObjects(spare)));
        report.finish(Check::Snapshots);
    }
}

/// Objects were checked only by their listed hashes, so a file that differs fails this check too.
pub(super) fn heed_object_files(report: &mut Report) {
    let mut files = report.findings.iter().filter_map(|finding| finding.file.as_deref());
    if files.any(|file| file.starts_with(layout::SNAPSHOT_OBJECTS)) {
        report.fail(Check::Snapshots);
    }
}

/// The listed objects: each one's name, the hash in that name, and its entry.
fn objects(listed: &format::Files) -> impl Iterator<Item = (&str, &str, &format::FileEntry)> {
    listed.iter().filter_map(|(name, entry)| {
        Some((name.as_str(), name.strip_prefix(layout::SNAPSHOT_OBJECTS)?, entry))
    })
}

fn parse(parser: &mut Parser, bytes: &[u8]) -> Result<Vec<IndexEntry>, Finding> {
    let json = lines::parse(parser, bytes, Defect::MalformedIndex)?;
    if json.kind() != Kind::Array {
        return Err(Defect::MalformedIndex.because("expected an array"));
    }
    let read = |(index, entry): (usize, Value<'_>)| {
        IndexEntry::read(entry).map_err(|error| {
            Defect::MalformedIndex.because(format_args!("entry {}: {error}", index + 1))
        })
    };
    json.items().enumerate().map(read).collect()
}

/// The first field in which two entries differ, `included` aside, and its two values.
fn difference(logged: &IndexEntry, indexed: &IndexEntry) -> Option<(&'static str, String, String)> {
    fn differ<T: PartialEq + serde::Serialize>(
        what: &'static str,
        expected: &T,
        found: &T,
    ) -> Option<(&'static str, String, String)> {
        let json = |value| serde_json::to_string(value).unwrap_or_default();
        (expected != found).then(|| (what, json(expected), json(found)))
    }
    let mut files = logged.files.iter().zip(&indexed.files);
    differ("`snapshotId`", &logged.snapshot_id, &indexed.snapshot_id)
        .or_else(|| differ("`tool`", &logged.tool, &indexed.tool))
        .or_else(|| differ("the time", &logged.at, &indexed.at))
        .or_else(|| differ("the number of files", &logged.files.len(), &indexed.files.len()))
        .or_else(|| {
            files.find_map(|(logged, indexed)| differ("a file", &logged.file, &indexed.file))
        })
}
