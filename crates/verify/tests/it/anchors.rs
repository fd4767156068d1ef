//! What the auditor supplies: held checkpoints, timestamp authorities and the ends of keys.

use std::error::Error;
use std::sync::Arc;

use evidence_signing::{PrivateKey, Signer};
use evidence_tlog::{Checkpoint, InclusionProof, Tree, leaf_hash};
use evidence_verify::{
    Anchors, ConsistencyProof, Defect, Digest, Integrity, SignedCheckpoint, Timestamp,
    TimestampCheck, Trust, TrustedKey, Verdict, Verifier,
};

use crate::suite::{Files, defects};

fn key(seed: u8) -> PrivateKey {
    PrivateKey::from_seed(&[seed; 32])
}

fn verify(bundle: &str, trust: Option<&str>, anchors: Anchors) -> Verdict {
    let trust = trust.map(|text| text.parse().unwrap());
    Files::of(&format!("pass/{bundle}.zip")).verify(&Verifier {
        trust,
        anchors,
        ..Verifier::default()
    })
}

/// The suite's audit log and two more entries. The job's end is leaf 2 of a checkpoint of 5.
fn log() -> [Digest; 7] {
    let proof = Files::of("pass/proof.zip").0.remove("audit-proof/job-end.tlog-proof").unwrap();
    let proof: InclusionProof = String::from_utf8(proof).unwrap().parse().unwrap();
    [&b"0"[..], b"1", &proof.extra.unwrap(), b"3", b"4", b"5", b"6"].map(leaf_hash)
}

fn holding(log: [Digest; 7], size: u64, signer: u8) -> Anchors {
    let checkpoint = Checkpoint { origin: "suite".into(), size, root: log.root(size).unwrap() };
    let checkpoints: Vec<SignedCheckpoint> = vec![checkpoint.sign(&key(signer)).unwrap()];
    let (old, new) = (size.min(5), size.max(5));
    let proof = ConsistencyProof { old, new, path: log.consistency_path(old, new).unwrap() };
    Anchors { checkpoints, consistency_proofs: vec![proof], ..Anchors::default() }
}

#[test]
fn a_bundle_is_tied_to_a_held_checkpoint_of_any_size_and_to_no_other_history() {
    let mut forked = log();
    forked[0] = leaf_hash("another first entry");
    for size in 1..=7 {
        let tied = verify("proof", None, holding(log(), size, 1));
        assert!(tied.passed(), "{tied}");
        assert_eq!(tied.inclusion().unwrap().under_held_checkpoint, Some(size > 2));

        let contradicted = verify("proof", None, holding(forked, size, 1));
        assert_eq!(defects(&contradicted), [Defect::OtherHistory]);
        assert_eq!(contradicted.integrity(), Integrity::Intact);
        assert_eq!(contradicted.inclusion().unwrap().under_held_checkpoint, None);
    }
    let unlinked = Anchors { consistency_proofs: Vec::new(), ..holding(log(), 7, 1) };
    assert_eq!(defects(&verify("proof", None, unlinked)), [Defect::Untied]);
    assert_eq!(defects(&verify("honest", None, holding(log(), 5, 1))), [Defect::NoProof]);
}

#[test]
fn a_held_checkpoint_by_a_later_key_needs_that_key() {
    let verdict = |trust| verify("proof", trust, holding(log(), 7, 2));
    assert_eq!(defects(&verdict(None)), [Defect::UnknownCheckpointKey]);
    let [first, second] = [1, 2].map(|seed| TrustedKey::from(key(seed).public_key()));
    assert!(verdict(Some(&format!("{first}\n{second}"))).passed());
}

/// Vouches for one time, or for none. Real tokens are checked in `evidence-timestamp`.
#[derive(Debug)]
struct Authority(&'static str);

impl TimestampCheck for Authority {
    fn existed_by(&self, data: &[u8], _: &[u8]) -> Result<Timestamp, Box<dyn Error>> {
        str::from_utf8(data)?.parse::<SignedCheckpoint>()?;
        Ok(self.0.parse()?)
    }
}

fn stamped(time: &'static str) -> Anchors {
    Anchors { timestamps: Some(Arc::new(Authority(time))), ..Anchors::default() }
}

#[test]
fn a_timestamp_that_is_asked_for_must_be_there_and_verify() {
    let time = "2027-02-01T00:00:00.000Z";
    let verdict = verify("proof-stamped", None, stamped(time));
    assert!(verdict.passed() && verdict.reason().ends_with(&format!("existed by {time}")));
    assert_eq!(defects(&verify("proof-stamped", None, stamped("never"))), [Defect::BadTimestamp]);
    for bundle in ["proof", "honest"] {
        assert_eq!(defects(&verify(bundle, None, stamped(time))), [Defect::NoTimestamp]);
    }
    let unchecked = verify("proof-stamped", None, Anchors::default());
    assert_eq!(unchecked.inclusion().unwrap().existed_by, None);
}

#[test]
fn a_keys_end_is_judged_by_the_timestamp_and_never_by_the_bundles_clock() {
    // The bundle says that it was made on 1 January.
    let id = key(1).public_key().id();
    let ended = format!("{id}\n{id} ends=2027-03-01\n{id} ends=2028-01-01T00:00:00+09:00");
    let found = |bundle, trust: &str, anchors| defects(&verify(bundle, Some(trust), anchors));
    let early = || stamped("2027-02-28T23:59:59.999Z");
    assert_eq!(found("proof-stamped", &ended, early()), []);
    assert_eq!(found("proof-stamped", &ended, stamped("2027-03-01T00:00:00Z")), [Defect::EndedKey]);
    assert_eq!(found("proof-stamped", &ended, Anchors::default()), [Defect::UndatedKey]);
    assert_eq!(found("honest", &ended, Anchors::default()), [Defect::UndatedKey]);

    // Someone else had the log stamped in good time, and got hold of the key later.
    let bundle = "proof-stamped-under-another-key";
    assert_eq!(found(bundle, &ended, early()), [Defect::UntrustedStamp]);
    let with_second = format!("{ended}\n{}", TrustedKey::from(key(2).public_key()));
    assert_eq!(found(bundle, &with_second, early()), []);
    assert_eq!(
        found(bundle, &(with_second + " ends=2027-02-01"), early()),
        [Defect::UntrustedStamp]
    );
}

#[test]
fn a_mistyped_field_in_a_trust_file_is_never_passed_over() {
    let (id, other) = (key(1).public_key().id(), key(2).public_key());
    let fields = [
        "end=2027-03-01",
        "ends=01/03/2027",
        "ends=",
        "2027-03-01",
        &format!("key={other}"),
        "ends=2027-03-01 ends=2028-03-01",
    ];
    for field in fields {
        let error = format!("# keys\n{id} {field}").parse::<Trust>().unwrap_err();
        assert!(error.to_string().starts_with("line 2: "), "{field}");
    }
}
