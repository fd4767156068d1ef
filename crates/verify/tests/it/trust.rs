use evidence_verify::{Check, KeyId, Origin, Trust, Verifier};

use crate::suite::Files;

fn signer() -> KeyId {
    Files::honest().verify(&Verifier::default()).manifest().unwrap().signer.key_id
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Trust, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Trust::from_file(file.path()).map_err(|error| error.to_string())
}

fn trusting(trust: Trust) -> Verifier {
    Verifier { trust: Some(trust), ..Verifier::default() }
}

#[test]
fn a_trust_file_may_be_saved_in_any_usual_way() {
    let id = signer().to_string();
    for text in [
        id.clone(),
        format!("\u{feff}{}\r\n\r\n", id.to_uppercase()),
        format!("# Production\r\t{id}  # gateway 1\r"),
        format!("{}\n\u{feff}{id}\n", "0".repeat(64)),
    ] {
        let verdict = Files::honest().verify(&trusting(read(&text).unwrap()));
        assert_eq!(verdict.origin(), Origin::Trusted, "{text:?}");
    }
}

#[test]
fn a_bad_trust_file_is_refused_with_its_cause() {
    let id = signer().to_string();
    assert!(read(format!("# keys\r\n{}\r\n", &id[1..])).unwrap_err().starts_with("line 2"));
    assert!(read(format!("{id} revoked")).unwrap_err().starts_with("line 1"));
    assert!(read(format!("# {id}\n")).unwrap_err().contains("no key"));
}

#[test]
fn trusting_nobody_is_not_the_same_as_not_checking() {
    let verdict = Files::honest().verify(&trusting(Trust::default()));
    assert_eq!((verdict.passed(), verdict.origin()), (false, Origin::Untrusted));
}

#[test]
fn naming_a_trusted_key_without_its_signature_earns_no_trust() {
    let verifier = trusting([signer()].into_iter().collect());
    let verdict = Files::of("fail/created-at-changed.zip").verify(&verifier);
    assert_eq!((verdict.check(Check::Trust), verdict.origin()), (Some(false), Origin::Unknown));
}
