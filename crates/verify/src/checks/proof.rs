//! The proof that the job's end is in the audit log, and what rests on it: the tie to the auditor's
//! checkpoints, the timestamp, and trust in a key that has an end.

use std::str::FromStr;

use evidence_bundle_format::audit::{EndEntry, audit_line};
use evidence_bundle_format::layout::{JOB_END_PROOF, MANIFEST, STAMPED_CHECKPOINT, TIMESTAMP};
use evidence_bundle_format::{Manifest, Timestamp};
use evidence_canonical_json::Document;
use evidence_signing::PublicKey;
use evidence_tlog::{InclusionProof, Inconsistency, SignedCheckpoint, SyntaxError};

use super::files::Files;
use crate::finding::Report;
use crate::{Anchors, Check, Defect, Finding, Inclusion, Note, Trust, Verifier};

/// A checkpoint as it was stamped, and the authority's response.
struct Stamped {
    checkpoint: SignedCheckpoint,
    text: Vec<u8>,
    response: Vec<u8>,
}

pub(super) fn check(
    Verifier { trust, anchors, .. }: &Verifier,
    manifest: &Manifest,
    files: &mut Files<'_>,
    report: &mut Report,
) -> Option<Inclusion> {
    let job_end = manifest.recorded.iter().map(|recorded| recorded.signer.public_key);
    let mut signers: Vec<_> = job_end.chain([manifest.signer.public_key]).collect();
    signers.dedup();
    let keys = Keys { signers, trust: trust.as_ref() };

    let (proof, stamped) = read(manifest, &keys, files, report).unzip();
    let stamped = stamped.flatten();
    let under_held_checkpoint = tie(proof.as_ref(), anchors, &keys, report);
    let existed_by = time(stamped.as_ref(), anchors, report);
    keys.check_ends(stamped.as_ref().map(|stamped| &stamped.checkpoint).zip(existed_by), report);
    proof.map(|InclusionProof { index, checkpoint, .. }| Inclusion {
        origin: checkpoint.origin.clone(),
        index,
        size: checkpoint.size,
        under_held_checkpoint,
        existed_by,
    })
}

/// The keys that may sign a checkpoint: the bundle's signers, and those of the trust file.
struct Keys<'a> {
    signers: Vec<PublicKey>,
    trust: Option<&'a Trust>,
}

impl Keys<'_> {
    fn that_signed(&self, checkpoint: &SignedCheckpoint) -> impl Iterator<Item = PublicKey> {
        let trusted = self.trust.into_iter().flat_map(Trust::public_keys);
        self.signers.iter().copied().chain(trusted).filter(|key| checkpoint.is_signed_by(key))
    }

    /// A signer whose key has an end is trusted only for a job that was stamped before it. The
    /// stamped text must bear a signature that was valid then: otherwise anyone could have a forged
    /// log stamped today, and sign it on the day that the key leaks.
    fn check_ends(&self, stamped: Option<(&SignedCheckpoint, Timestamp)>, report: &mut Report) {
        let Some(trust) = self.trust else { return };
        for key in self.signers.iter().map(PublicKey::id) {
            let Some(end) = trust.end_of(&key) else { continue };
            let fault = |defect: Defect| defect.in_file(MANIFEST).because(key);
            let Some((checkpoint, time)) = stamped else {
                report.add(fault(Defect::UndatedKey));
                continue;
            };
            let was_valid = |signer: PublicKey| trust.accepts(&signer.id(), Some(time));
            if !trust.accepts(&key, Some(time)) {
                report.add(fault(Defect::EndedKey).comparing(format_args!("before {end}"), time));
            } else if self.that_signed(checkpoint).any(was_valid) {
                report.notes.push(Note::EndedKey(key, end));
            } else {
                report.add(Defect::UntrustedStamp.in_file(STAMPED_CHECKPOINT));
            }
        }
    }
}

/// The bundle's proof and its timestamp, if it has a proof and that holds.
fn read(
    manifest: &Manifest,
    keys: &Keys<'_>,
    files: &mut Files<'_>,
    report: &mut Report,
) -> Option<(InclusionProof, Option<Stamped>)> {
    let names = [JOB_END_PROOF, STAMPED_CHECKPOINT, TIMESTAMP];
    if !names.iter().any(|name| manifest.files.contains_key(*name)) {
        report.skip(Check::Proof);
        return None;
    }
    let limit = files.limits.manifest_bytes;
    let checked = match names.map(|name| files.read_whole(name, limit, report)) {
        [Some(proof), None, None] => inclusion(&proof, manifest, keys).map(|proof| (proof, None)),
        [Some(proof), Some(text), Some(response)] => {
            inclusion(&proof, manifest, keys).and_then(|proof| {
                let checkpoint: SignedCheckpoint = parse(&text, STAMPED_CHECKPOINT)?;
                if *checkpoint != *proof.checkpoint {
                    return Err(Defect::OtherCheckpointStamped.in_file(STAMPED_CHECKPOINT));
                }
                Ok((proof, Some(Stamped { checkpoint, text, response })))
            })
        }
        _ => Err(Defect::IncompleteProof.into()),
    };
    let checked = report.accept(checked);
    report.finish(Check::Proof);
    checked
}

fn parse<T: FromStr<Err = SyntaxError>>(bytes: &[u8], name: &str) -> Result<T, Finding> {
    let text = str::from_utf8(bytes).or(Err(SyntaxError::Expected("UTF-8 text")));
    text.and_then(str::parse).map_err(|error| Defect::MalformedProof.in_file(name).because(error))
}

fn inclusion(
    bytes: &[u8],
    manifest: &Manifest,
    keys: &Keys<'_>,
) -> Result<InclusionProof, Finding> {
    let proof: InclusionProof = parse(bytes, JOB_END_PROOF)?;
    let entry = proof.extra.as_deref().unwrap_or_default();
    let defect = if let Err(field) = ends_this_job(entry, manifest) {
        Defect::ProofOfOtherEntry.because(field)
    } else if !proof.includes(entry) {
        Defect::NotIncluded.into()
    } else if keys.that_signed(&proof.checkpoint).next().is_none() {
        Defect::BadCheckpointSignature.into()
    } else {
        return Ok(proof);
    };
    Err(defect.in_file(JOB_END_PROOF))
}

/// Gives the first field by which `line` is not the audit entry of this job's end.
fn ends_this_job(line: &[u8], manifest: &Manifest) -> Result<(), &'static str> {
    let document = Document::parse_bytes(line).or(Err("extra"))?;
    (audit_line(document.root()).1.as_bytes() == line).then_some(()).ok_or("hash")?;
    EndEntry::read(document.root())?.of_job(&manifest.job_id)?.with_log(manifest.events.into())
}

/// Ties the proof to each held checkpoint, and says whether one of them covers the job's end.
fn tie(
    proof: Option<&InclusionProof>,
    anchors: &Anchors,
    keys: &Keys<'_>,
    report: &mut Report,
) -> Option<bool> {
    if anchors.checkpoints.is_empty() {
        return None;
    }
    let proof = report.accept(proof.ok_or(Defect::NoProof.into()))?;
    for held in &anchors.checkpoints {
        match held.check_consistency(&proof.checkpoint, &anchors.consistency_proofs) {
            Err(lack @ Inconsistency::NoProof { .. }) => report.add(Defect::Untied.because(lack)),
            Err(conflict) => report.add(Defect::OtherHistory.because(conflict)),
            Ok(()) if keys.that_signed(held).next().is_none() => {
                report
                    .add(Defect::UnknownCheckpointKey.because(format_args!("size {}", held.size)));
            }
            Ok(()) => {}
        }
    }
    report.finish(Check::Checkpoint);
    let covered = anchors.checkpoints.iter().any(|held| held.size > proof.index);
    report.outcome(Check::Checkpoint)?.then_some(covered)
}

fn time(stamped: Option<&Stamped>, anchors: &Anchors, report: &mut Report) -> Option<Timestamp> {
    let Some(authorities) = &anchors.timestamps else {
        report.notes.extend(stamped.map(|_| Note::UncheckedTimestamp));
        return None;
    };
    let Stamped { text, response, .. } =
        report.accept(stamped.ok_or(Defect::NoTimestamp.into()))?;
    let time = authorities.existed_by(text, response);
    let time =
        report.accept(time.map_err(|why| Defect::BadTimestamp.in_file(TIMESTAMP).because(why)));
    report.finish(Check::Timestamp);
    time
}
