//! The checks, in the order that lets each file be read once.

mod audit;
mod files;
mod lines;
mod log;
mod manifest;
mod proof;
mod signatures;
mod snapshots;

use evidence_bundle_format::layout;

use self::audit::AuditSlice;
use self::files::Files;
pub(crate) use self::log::LogCheck;
use self::snapshots::SnapshotIndex;
use crate::container::Bundle;
use crate::finding::{Report, quote};
use crate::run::{Run, Visitor};
use crate::stream::{self, Reader};
use crate::{Check, Defect, Limits, Note, Verdict, Verifier};

/// Runs every check on a bundle whose container has been accepted.
pub(crate) fn bundle(
    verifier: &Verifier,
    mut bundle: Bundle<'_>,
    visit: &mut Visitor<'_>,
    verdict: &mut Verdict,
) {
    let Verifier { trust, limits, keep, .. } = verifier;
    let report = &mut verdict.report;
    // 1. The manifest and its signatures, which say what everything else must be.
    let manifest = manifest::read(&mut bundle, limits);
    let Some((mut manifest, mut unsigned)) = report.accept(manifest) else { return };
    signatures::check(&manifest, trust.as_ref(), report);

    // 2. Names and sizes, before anything large is inflated.
    let mut files = Files::compare(bundle, &manifest.files, limits, report);

    // 3. The slice and the index, so that the log can be held against them as it streams by.
    let is_export = manifest.recorded.is_some();
    let mut slice = AuditSlice::read(&mut files, is_export, report);
    let mut index = SnapshotIndex::read(&mut files, is_export, report);

    // 4. The log.
    let (mut log, mut parser) = (LogCheck::of_job(manifest.job_id.as_str()), limits.parser());
    if !manifest.files.contains_key(layout::EVENTS) {
        report.add(Defect::NoLog.in_file(layout::MANIFEST));
    }
    let mut run = Run::new(verifier.follows_links, visit);
    let whole = files.read_lines(layout::EVENTS, report, &mut |line, report| {
        if let Some(event) = log.follow(&mut parser, line, report) {
            slice.follow(&event, line.number, report);
            index.follow(&event, line.number, &manifest.files, report);
            run.observe(&event);
        }
    });
    verdict.linked = run.finish(log.follower.facts().gaps, report, |id, report, visit| {
        let name = layout::linked_log(id);
        manifest.files.get(&name)?;
        let mut log = LogCheck::of_linked_job(id, &name);
        let whole = files.read_lines(&name, report, &mut |line, report| {
            if let Some(event) = log.follow(&mut parser, line, report) {
                slice.follow(&event, line.number, report);
                index.note_objects(&event, &manifest.files);
                visit(&event);
            }
        });
        if whole && !log.follower.has_ended() {
            report.add(Defect::NoJobEnd.in_file(&name));
        }
        Some(log.follower.facts().clone())
    });
    if whole {
        slice.finish(report);
        index.finish(&manifest.files, report);
        report.finish(Check::Chain);
    }

    // 5. The proof that the audit log has this job, and every other file.
    verdict.inclusion = proof::check(verifier, &manifest, &mut files, report);
    verdict.kept = files.read_rest(*keep, report);
    snapshots::heed_object_files(report);

    // 6. What the manifest says of the log.
    if whole {
        log.compare(&mut manifest, &mut unsigned, report);
    }
    if !unsigned.is_empty() {
        report.notes.push(Note::UnsignedFields(quote(unsigned.join(", "))));
    }
    (verdict.manifest, verdict.log) = (Some(manifest), log);
}

/// Runs the checks that need no manifest on a log that may still be growing.
pub(crate) fn bare_log(
    mut log: LogCheck,
    reader: &mut Reader<'_>,
    limits: &Limits,
    visit: &mut Visitor<'_>,
    report: &mut Report,
) -> LogCheck {
    use Check::{AuditSlice, Files, Proof, Recorded, Signature, Signer, Snapshots, Trust};
    let mut parser = limits.parser();
    let read = |consume: &mut stream::Consumer<'_>| stream::digest(reader, None, consume);
    let entry = lines::read(layout::EVENTS, read, limits, report, &mut |line, report| {
        if line.is_ended {
            log.follow(&mut parser, line, report).inspect(|event| visit(event));
        } else {
            report.notes.push(Note::TornLine(line.bytes.len() as u64));
        }
    });
    if entry.is_some() {
        report.finish(Check::Chain);
    }
    for check in
        [Check::Root, Files, Signer, Signature, Recorded, AuditSlice, Snapshots, Proof, Trust]
    {
        report.skip(check);
    }
    log
}
