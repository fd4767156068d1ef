use evidence_signing::Signer;
use evidence_tlog::{ConsistencyProof, InclusionProof, SignedCheckpoint, SyntaxError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{inclusion, key, leaves, signed};

#[test]
fn each_signer_of_a_note_is_recognised_and_strangers_are_ignored() {
    let note = signed(3).cosign(&key(2)).unwrap().cosign(&key(1)).unwrap().to_string();
    assert_eq!(note.lines().count(), 6);
    let note: SignedCheckpoint = (note + "— witness.example AAAAAAAA\n").parse().unwrap();
    let signers = [1, 2, 3].map(|seed| note.is_signed_by(&key(seed).public_key()));
    assert_eq!(signers, [true, true, false]);
}

#[test]
fn a_converted_checkpoint_is_refused_by_name_and_blank_space_is_harmless() {
    let note = signed(3).to_string();
    let parse = |text: String| text.parse::<SignedCheckpoint>();
    assert_eq!(parse(note.replace('\n', "\r\n")), Err(SyntaxError::CarriageReturn));
    assert_eq!(parse(format!("\u{feff}{note}")), Err(SyntaxError::ByteOrderMark));
    assert_eq!(parse(note.trim_end().into()), Ok(signed(3)));
    assert_eq!(parse(format!("\n{note}\n\n")), Ok(signed(3)));
    assert!(parse(note.replace("\n3\n", "\n03\n")).is_err());
    assert!(parse(format!("{}\n", *signed(3))).is_err());
    assert!(parse(note + &"— other AAAAAAAA\n".repeat(100)).is_err());
}

#[test]
fn proofs_read_back_as_written() {
    let proof = inclusion(2, 7);
    assert!(proof.to_string().starts_with("c2sp.org/tlog-proof@v1\nextra bm90ZQ==\nindex 2\n"));
    for proof in [InclusionProof { extra: None, ..inclusion(0, 1) }, proof] {
        assert_eq!(proof.to_string().parse(), Ok(proof));
    }
    let proof = ConsistencyProof { old: 3, new: 7, path: leaves(4) };
    assert_eq!(format!("\u{feff}{proof}\n").replace('\n', " \r\n").parse(), Ok(proof));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_changed_character_leaves_a_proof_standing(at: prop::sample::Index, with in "[!-~\n—]") {
        let good = InclusionProof { extra: None, ..inclusion(2, 7) }.to_string();
        let (at, was) = *at.get(&good.trim_end().char_indices().collect::<Vec<_>>());
        let text = [&good[..at], &with, &good[at + was.len_utf8()..]].concat();
        let holds = text.parse::<InclusionProof>().is_ok_and(|proof| {
            proof.includes(b"2") && proof.checkpoint.is_signed_by(&key(1).public_key())
        });
        prop_assert_eq!(holds, text == good);
    }
}
