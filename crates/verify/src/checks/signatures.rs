//! Checks 4 to 6: the signer, the export's signature and the job-end signature. Then trust.

use evidence_bundle_format::{JobEndSignature, Manifest, ManifestError, SignerInfo, layout};
use evidence_signing::Signature;

use crate::finding::Report;
use crate::{Check, Defect, Finding, Note, Trust};

pub(super) fn check(manifest: &Manifest, trust: Option<&Trust>, report: &mut Report) {
    let mut signers = vec![("signer", &manifest.signer)];
    signers.extend(manifest.recorded.iter().map(|recorded| ("recorded.signer", &recorded.signer)));
    for &(field, signer) in &signers {
        report.compare(SignerInfo::ALG, &signer.alg, || at(Defect::UnknownAlgorithm, field));
        report.compare(signer.public_key.id(), signer.key_id, || at(Defect::WrongKeyId, field));
    }
    report.finish(Check::Signer);

    let text = manifest.signed_text();
    verify(text, &manifest.signer, &manifest.signature, Defect::BadSignature, report);
    report.finish(Check::Signature);

    match &manifest.recorded {
        Some(recorded) => check_job_end(manifest, recorded, report),
        None if manifest.files.keys().all(|name| name == layout::EVENTS) => {
            report.skip(Check::Recorded);
        }
        None => report.add(Defect::NoJobEndSignature.in_file(layout::MANIFEST)),
    }

    signers.dedup_by_key(|(_, signer)| signer.public_key);
    if signers.len() > 1 {
        report.notes.push(Note::TwoSigners);
    }
    if let Some(trust) = trust {
        check_trust(&signers, trust, report);
    }
}

fn check_job_end(manifest: &Manifest, recorded: &JobEndSignature, report: &mut Report) {
    let events = manifest.events;
    report.compare(events.count, recorded.count, || at(Defect::JobEndDisagrees, "recorded.count"));
    report.compare(events.root, recorded.root, || at(Defect::JobEndDisagrees, "recorded.root"));
    if let Some(&log) = manifest.files.get(layout::EVENTS) {
        let text = manifest.recorded_text(recorded, log);
        verify(text, &recorded.signer, &recorded.signature, Defect::BadJobEndSignature, report);
        report.finish(Check::Recorded);
    }
}

fn verify(
    text: Result<String, ManifestError>,
    signer: &SignerInfo,
    signature: &Signature,
    defect: Defect,
    report: &mut Report,
) {
    match text {
        Ok(text) if signer.public_key.verifies(text.as_bytes(), signature) => {}
        Ok(_) => report.add(defect.in_file(layout::MANIFEST)),
        Err(error) => report.add(defect.in_file(layout::MANIFEST).because(error)),
    }
}

fn check_trust(signers: &[(&str, &SignerInfo)], trust: &Trust, report: &mut Report) {
    for &(field, signer) in signers {
        let key = signer.public_key.id();
        if !trust.contains(&key) {
            report.add(at(Defect::UntrustedKey, field).comparing("a trusted key", key));
        }
    }
    // Naming a trusted key is worth nothing without its signature.
    let proofs = [Check::Signer, Check::Signature, Check::Recorded];
    if proofs.into_iter().all(|check| report.outcome(check) != Some(false)) {
        report.finish(Check::Trust);
    }
}

fn at(defect: Defect, field: &str) -> Finding {
    defect.in_file(layout::MANIFEST).because(field)
}
