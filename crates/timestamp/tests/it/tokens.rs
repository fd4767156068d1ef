use evidence_bundle_format::Timestamp;
use evidence_timestamp::{Authorities, CertificateError, TokenError};

use crate::{DATA, fixture};

fn trusting(file: &[u8]) -> Result<Authorities, CertificateError> {
    let mut authorities = Authorities::default();
    authorities.add(file).map(|()| authorities)
}

fn verify(token: &str, trusted: &str) -> Result<Timestamp, TokenError> {
    let authorities = trusting(&fixture(&format!("{trusted}.pem"))).unwrap();
    authorities.verify(DATA, &fixture(&format!("{token}.tsr")))
}

#[test]
fn rsa_and_ecdsa_tokens_lead_to_their_root() {
    for token in ["rsa", "rsa-sha512", "p256", "p384"] {
        assert!(verify(token, "root").is_ok(), "{token}: {:?}", verify(token, "root"));
        assert!(matches!(verify(token, "alone"), Err(TokenError::Untrusted(_))), "{token}");
    }
    assert_eq!(verify("future", "root").unwrap().month()[..4], *"2040");
}

#[test]
fn the_authoritys_own_certificate_may_be_trusted_in_place_of_a_root() {
    for (token, trusted) in [("p256", "p256"), ("bare", "p256"), ("alone", "alone")] {
        assert!(verify(token, trusted).is_ok(), "{token}");
    }
    assert_eq!(verify("bare", "root"), Err(TokenError::NoCertificate));
    // Trusting an authority to tell the time is not trusting it to name others.
    assert!(matches!(verify("under-leaf", "p256"), Err(TokenError::Untrusted(_))));
}

#[test]
fn certificates_must_be_for_timestamping_and_valid_at_the_stamped_time() {
    assert_eq!(verify("server", "root"), Err(TokenError::KeyUsage));
    assert_eq!(verify("lax", "root"), Err(TokenError::KeyUsage));
    assert!(matches!(verify("expired", "root"), Err(TokenError::Validity(_))));
    assert!(matches!(verify("orphan", "brief-root"), Err(TokenError::Untrusted(_))));
}

#[test]
fn other_data_weak_hashes_and_refusals_are_named() {
    let authorities = trusting(&fixture("root.pem")).unwrap();
    assert_eq!(authorities.verify(b"other", &fixture("rsa.tsr")), Err(TokenError::Imprint));
    assert!(matches!(verify("sha1", "root"), Err(TokenError::Hash(_))));
    assert!(matches!(verify("refused", "root"), Err(TokenError::Refused(2, _))));
}

#[test]
fn no_changed_bit_moves_the_time_and_no_cut_token_passes() {
    let (authorities, token) = (trusting(&fixture("root.pem")).unwrap(), fixture("p256.tsr"));
    let time = authorities.verify(DATA, &token).unwrap();
    let mut bad_signatures = 0;
    for at in 0..token.len() {
        let mut changed = token.clone();
        changed[at] ^= 1;
        // A few bytes of the envelope are neither signed nor used.
        let result = authorities.verify(DATA, &changed);
        assert!(result.is_err() || result == Ok(time), "byte {at}");
        bad_signatures += usize::from(result == Err(TokenError::Signature));
        assert!(authorities.verify(DATA, &token[..at]).is_err());
    }
    assert!(bad_signatures > 64);
}

#[test]
fn certificate_files_are_read_as_people_save_them() {
    let pem = |name| String::from_utf8(fixture(name)).unwrap();
    let both = format!("\u{feff}{}\nA note\n{}", pem("root.pem"), pem("alone.pem"));
    let authorities = trusting(both.replace('\n', "\r\n").as_bytes()).unwrap();
    for token in ["rsa.tsr", "alone.tsr"] {
        assert!(authorities.verify(DATA, &fixture(token)).is_ok());
    }
    for file in [&b""[..], &fixture("rsa.tsr"), &fixture("root.pem")[..200]] {
        assert_eq!(trusting(file).unwrap_err(), CertificateError);
    }
}

#[test]
fn the_stated_accuracy_is_added_to_the_stamped_time() {
    // `openssl ts -reply -text` reads 12:46:11.155, give or take 1.005 s.
    assert_eq!(verify("p256", "root").unwrap().to_string(), "2027-01-02T12:46:12.160Z");
}

#[test]
fn every_curve_goes_with_every_hash_and_policies_may_be_critical() {
    let authorities = trusting(&fixture("wide-root.pem")).unwrap();
    for curve in ["p256", "p384", "p521"] {
        for hash in ["sha256", "sha384", "sha512"] {
            let name = format!("{curve}-{hash}");
            assert_eq!(verify(&name, "wide-root").err(), None, "{name}");
            assert!(matches!(verify(&name, "root"), Err(TokenError::Untrusted(_))), "{name}");
            let mut token = fixture(&format!("{name}.tsr"));
            *token.last_mut().unwrap() ^= 1;
            assert_eq!(authorities.verify(DATA, &token), Err(TokenError::Signature), "{name}");
        }
    }
}

#[test]
fn an_issuer_with_a_critical_policy_cannot_be_changed() {
    let mut token = fixture("p384-sha512.tsr");
    let policy = b"\x30\x07\x30\x05\x06\x03\x2a\x03\x04";
    let at = token.windows(policy.len()).rposition(|bytes| bytes == policy).unwrap();
    token[at + policy.len() - 1] ^= 1;
    let result = trusting(&fixture("wide-root.pem")).unwrap().verify(DATA, &token);
    assert!(matches!(result, Err(TokenError::Untrusted(_))), "{result:?}");
}

#[test]
fn a_refusal_names_the_algorithm() {
    for (token, named) in [
        ("sha1", "sha1"),
        ("k256", "1.3.132.0.10"),
        ("rsa1024", "RSA of 1024 bits"),
        ("by-sha1", "1.2.840.10045.4.1"),
        ("by-k256", "1.3.132.0.10"),
        ("unknown", "UnsupportedCriticalExtension"),
    ] {
        let refusal = verify(token, "wide-root").unwrap_err().to_string();
        assert!(refusal.contains(named), "{token}: {refusal}");
    }
}
