//! Check 7: the audit slice, and the log's links into it.

use evidence_bundle_format::audit::{AuditEntry, LineFault, audit_line};
use evidence_bundle_format::{Event, EventKind, Line, layout};
use evidence_canonical_json::{Parser, Value};
use evidence_hash_chain::Digest;

use super::files::Files;
use super::lines;
use crate::finding::Report;
use crate::{Check, Defect, Finding, Note};

/// What a link repeats of its entry, beside `seq` and `hash`.
const LINKED_FIELDS: [&str; 3] = ["action", "outcome", "ts"];

/// What is kept of an entry. Its size is fixed, however long the line was.
struct Entry {
    seq: u64,
    line: u64,
    hash: Digest,
    linked_fields: [Digest; 3],
}

#[derive(Default)]
pub(super) struct AuditSlice {
    /// In rising order of `seq`.
    entries: Vec<Entry>,
    /// The `seq` of the last entry, and the digest of the line that it should have.
    last: Option<(u64, Digest)>,
    /// Whether there is a slice and all of it was read.
    is_whole: bool,
    /// Whether this is an export without a slice, and that has not been reported yet.
    is_lacking: bool,
    /// How many linked entries are absent, and the `seq` of the first.
    absent: Option<(u64, u64)>,
}

impl AuditSlice {
    pub(super) fn read(files: &mut Files<'_>, is_export: bool, report: &mut Report) -> Self {
        if !files.listed.contains_key(layout::AUDIT_SLICE) {
            report.skip(Check::AuditSlice);
            return Self { is_lacking: is_export, ..Self::default() };
        }
        let mut slice = Self::default();
        let mut parser = files.limits.parser();
        slice.is_whole = files.read_lines(layout::AUDIT_SLICE, report, &mut |line, report| {
            if let Err(finding) = slice.add(line, &mut parser) {
                report.add(finding.in_file(layout::AUDIT_SLICE).at_line(line.number));
            }
        });
        slice
    }

    fn add(&mut self, line: Line<'_>, parser: &mut Parser) -> Result<(), Finding> {
        let json = lines::parse(parser, line.bytes, Defect::MalformedAuditEntry)?;
        let entry @ AuditEntry { seq, hash, .. } =
            AuditEntry::read(json).map_err(|error| Defect::MalformedAuditEntry.because(error))?;
        let last_seq = self.last.map_or(0, |(seq, _)| seq);
        if seq <= last_seq {
            let finding = Finding::from(Defect::AuditOutOfOrder);
            return Err(finding.comparing(format_args!("more than {last_seq}"), seq));
        }
        let sound = entry.check(line.bytes);
        let digest =
            if sound.is_ok() { Digest::of(line.bytes) } else { Digest::of(audit_line(json).1) };
        let linked = entry.check_link(self.last.replace((seq, digest)));
        let linked_fields = LINKED_FIELDS.map(|name| fingerprint(json.field(name)));
        self.entries.push(Entry { seq, line: line.number, hash, linked_fields });

        match sound.and(linked) {
            Ok(()) if line.is_ended => Ok(()),
            Err(LineFault::Hash(expected, found)) => {
                Err(Finding::from(Defect::WrongAuditHash).comparing(expected, found))
            }
            Err(LineFault::Prev(expected, found)) if line.is_ended => {
                Err(Finding::from(Defect::WrongAuditPrev).comparing(expected, found))
            }
            _ => Err(Defect::MalformedAuditEntry.because(
                "expected its hashed fields in order, then `hash` and a newline, and no more",
            )),
        }
    }

    /// Checks a link on this line of the log against its entry.
    pub(super) fn follow(&mut self, event: &Event<'_>, line: u64, report: &mut Report) {
        let link = event.data;
        let seq = (event.kind == EventKind::Audit).then(|| link.field("seq").as_u64());
        let Some(seq) = seq.flatten() else { return };
        if std::mem::take(&mut self.is_lacking) {
            report.add(Defect::NoAuditSlice.in_file(layout::EVENTS).at_line(line));
        }
        let Ok(index) = self.entries.binary_search_by_key(&seq, |entry| entry.seq) else {
            self.absent.get_or_insert((0, seq)).0 += 1;
            return;
        };
        let entry = &self.entries[index];
        let disagrees = |field| {
            let finding = Defect::AuditLinkDisagrees.in_file(layout::AUDIT_SLICE);
            finding.at_line(entry.line).because(format_args!("`{field}`, linked by event {line}"))
        };
        let stated = |name| Some(link.field(name)).filter(|value| !value.is_null());
        if let Some(hash) = stated("hash").filter(|&hash| Digest::read(hash) != Some(entry.hash)) {
            let expected = hash.as_str().unwrap_or(hash.source().into());
            return report.add(disagrees("hash").comparing(expected, entry.hash));
        }
        for (name, found) in LINKED_FIELDS.into_iter().zip(entry.linked_fields) {
            if let Some(value) = stated(name).filter(|&value| fingerprint(value) != found) {
                report.add(disagrees(name).comparing(value.source(), "another value"));
            }
        }
    }

    pub(super) fn finish(self, report: &mut Report) {
        if self.is_whole {
            let note = |(count, first)| Note::AuditEntriesAbsent { count, first };
            report.notes.extend(self.absent.map(note));
            report.finish(Check::AuditSlice);
        }
    }
}

fn fingerprint(value: Value<'_>) -> Digest {
    Digest::of(value.canonical())
}
