//! What a tool can do with this crate as its only dependency. No other crate of ours is named here.

use evidence_verify::format::{FieldError, ManifestError, ShapeError};
use evidence_verify::json::{Document, ParseError};
use evidence_verify::{
    Check, Digest, EncodingError, Event, Events, FileEntry, Integrity, InvalidDigest, InvalidJobId,
    InvalidTimestamp, JobEndSignature, JobId, KeyId, Kind, Manifest, PublicKey, Signature,
    SignedCheckpoint, SignerInfo, SyntaxError, Text, Timestamp, Verified, Verifier, printable,
};

use crate::suite::{Files, LOG};

#[test]
fn each_part_of_a_verified_bundle_can_be_named() {
    let (files, mut kinds) = (Files::honest(), Vec::<Kind>::new());
    let verdict = files.verify_with(&Verifier::default(), |event| kinds.push(event.data.kind()));
    let bundle: Verified<'_> = verdict.verified().unwrap();
    let manifest: &Manifest = bundle.manifest();

    let (id, agent): (&JobId, &Option<Text>) = (&manifest.job_id, &manifest.agent);
    assert!(files.log().contains(id.as_str()));
    assert_eq!(printable(agent.as_ref().unwrap()), "demo");
    let Events { count, root, .. } = manifest.events;
    assert_eq!(kinds, vec![Kind::Object; count.try_into().unwrap()]);
    assert_eq!(manifest.files[LOG], FileEntry::of(files.log().as_bytes()));
    assert!(
        matches!(manifest.recorded, Some(JobEndSignature { root: signed, .. }) if signed == root)
    );
    let (SignerInfo { public_key, .. }, signature): (_, &Signature) =
        (&manifest.signer, &manifest.signature);
    assert!(public_key.verifies(manifest.signed_text().unwrap().as_bytes(), signature));
    assert_eq!(bundle.verdict().word(), "PASS");
}

#[test]
fn each_error_can_be_named() {
    let _: InvalidJobId = "".parse::<JobId>().unwrap_err();
    let _: InvalidDigest = "".parse::<Digest>().unwrap_err();
    let _: InvalidTimestamp = "".parse::<Timestamp>().unwrap_err();
    let _: EncodingError = "".parse::<PublicKey>().unwrap_err();
    let _: SyntaxError = "".parse::<SignedCheckpoint>().unwrap_err();
    let _: ShapeError = Event::read(Document::parse("{}").unwrap().root()).unwrap_err();
    assert!(matches!(Manifest::parse(b"{"), Err(ManifestError::Json(ParseError { .. }))));
    assert!(matches!(Manifest::parse(b"{}"), Err(ManifestError::Field(FieldError { .. }))));
}

#[test]
fn recorded_text_can_be_printed_safely() {
    assert!(!printable("a\x1b[2J\nb").contains(['\x1b', '\n']));
}

#[test]
fn an_intact_bundle_of_an_untrusted_signer_is_not_verified() {
    let stranger: KeyId = "0".repeat(64).parse().unwrap();
    let trust = Some([stranger].into_iter().collect());
    let verdict = Files::honest().verify(&Verifier { trust, ..Verifier::default() });
    assert!(verdict.intact_manifest().is_some());
    assert!(verdict.verified().is_none());
}

#[test]
fn an_alarm_fails_a_bundle_and_a_running_job_but_leaves_their_checks() {
    let (files, verifier) = (Files::honest(), Verifier::default());
    for mut verdict in
        [files.verify(&verifier), verifier.verify_log(files.log().as_bytes(), |_| {})]
    {
        assert!(verdict.is_sound());
        verdict.raise_alarm("it was replaced");
        assert!(!verdict.is_sound() && verdict.verified().is_none());
        assert_eq!(verdict.to_string(), "FAIL: it was replaced");
        assert_eq!(verdict.check(Check::Chain), Some(true));
        assert_ne!(verdict.integrity(), Integrity::Broken);
        let json = serde_json::to_value(&verdict).unwrap();
        assert_eq!((&json["ok"], &json["problems"][0]), (&false.into(), &"it was replaced".into()));
    }
}
