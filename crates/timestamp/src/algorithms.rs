//! The signatures that are accepted, and the names of those that are not.

use der::oid::ObjectIdentifier;
use der::oid::db::{DB, rfc5912};
use der::{Any, Decode, Reader, SliceReader, Tag, TagNumber, Tagged};
use p384::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest::{self, Algorithm, digest};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use webpki::ring as built_in;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

pub(crate) type Scheme = &'static dyn SignatureVerificationAlgorithm;

/// Takes the key, the message's digest and the signature.
type Verify = fn(&[u8], &[u8], &[u8]) -> Result<(), p384::ecdsa::Error>;

/// ECDSA with a pair of curve and hash that `ring` lacks.
#[derive(Debug)]
struct Ecdsa {
    curve: AlgorithmIdentifier,
    id: AlgorithmIdentifier,
    hash: &'static Algorithm,
    verify: Verify,
}

macro_rules! ecdsa {
    ($library:ident, $curve:ident, $id:ident, $hash:ident) => {
        &Ecdsa {
            curve: alg_id::$curve,
            id: alg_id::$id,
            hash: &digest::$hash,
            verify: |key, hash, signature| {
                let signature = $library::ecdsa::Signature::from_der(signature)?;
                $library::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                    .verify_prehash(hash, &signature)
            },
        }
    };
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        (self.verify)(key, digest(self.hash, message).as_ref(), signature).or(Err(InvalidSignature))
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

static P256_SHA512: Scheme = ecdsa!(p256, ECDSA_P256, ECDSA_SHA512, SHA512);
static P384_SHA512: Scheme = ecdsa!(p384, ECDSA_P384, ECDSA_SHA512, SHA512);
static P521_SHA256: Scheme = ecdsa!(p521, ECDSA_P521, ECDSA_SHA256, SHA256);
static P521_SHA384: Scheme = ecdsa!(p521, ECDSA_P521, ECDSA_SHA384, SHA384);
static P521_SHA512: Scheme = ecdsa!(p521, ECDSA_P521, ECDSA_SHA512, SHA512);

/// The signatures with which one certificate may vouch for another.
pub(crate) fn for_certificates() -> impl Iterator<Item = Scheme> {
    let added = [P256_SHA512, P384_SHA512, P521_SHA256, P521_SHA384, P521_SHA512];
    webpki::ALL_VERIFICATION_ALGS.iter().copied().chain(added)
}

/// The signatures of a token that go with a hash function. A key fits only some of them.
pub(crate) fn for_tokens(hash: ObjectIdentifier) -> Vec<Scheme> {
    match hash {
        rfc5912::ID_SHA_256 => vec![
            built_in::RSA_PKCS1_2048_8192_SHA256,
            built_in::RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
            built_in::ECDSA_P256_SHA256,
            built_in::ECDSA_P384_SHA256,
            P521_SHA256,
        ],
        rfc5912::ID_SHA_384 => vec![
            built_in::RSA_PKCS1_2048_8192_SHA384,
            built_in::RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
            built_in::ECDSA_P256_SHA384,
            built_in::ECDSA_P384_SHA384,
            P521_SHA384,
        ],
        rfc5912::ID_SHA_512 => vec![
            built_in::RSA_PKCS1_2048_8192_SHA512,
            built_in::RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
            P256_SHA512,
            P384_SHA512,
            P521_SHA512,
        ],
        _ => Vec::new(),
    }
}

/// An algorithm's number, with its name if that is known.
pub(crate) fn name(id: &ObjectIdentifier) -> String {
    // The library's table lacks these.
    let known = match id.to_string().as_str() {
        "1.2.840.10045.4.1" => Some("ecdsa-with-SHA1"),
        "1.3.132.0.10" => Some("secp256k1"),
        "1.3.36.3.3.2.8.1.1.7" => Some("brainpoolP256r1"),
        "1.3.36.3.3.2.8.1.1.11" => Some("brainpoolP384r1"),
        "1.3.36.3.3.2.8.1.1.13" => Some("brainpoolP512r1"),
        _ => DB.by_oid(id),
    };
    known.map_or_else(|| id.to_string(), |name| format!("{name} ({id})"))
}

/// Names an `AlgorithmIdentifier` by its contents: by its curve if it has one.
pub(crate) fn name_encoded(contents: &[u8]) -> String {
    let mut reader = SliceReader::new(contents).ok();
    let ids = std::iter::from_fn(|| reader.as_mut()?.decode::<ObjectIdentifier>().ok());
    ids.last().map_or_else(|| "an unknown algorithm".to_owned(), |id| name(&id))
}

/// What kind of key this is, if no token may be signed with it.
pub(crate) fn refused_key(key: &SubjectPublicKeyInfoOwned) -> Option<String> {
    let AlgorithmIdentifierOwned { oid, parameters } = &key.algorithm;
    match (*oid, parameters.as_ref().and_then(|curve| curve.decode_as().ok())) {
        (
            rfc5912::ID_EC_PUBLIC_KEY,
            Some(rfc5912::SECP_256_R_1 | rfc5912::SECP_384_R_1 | rfc5912::SECP_521_R_1),
        ) => None,
        (rfc5912::ID_EC_PUBLIC_KEY, Some(curve)) => {
            Some(format!("ECDSA on the curve {}", name(&curve)))
        }
        (rfc5912::RSA_ENCRYPTION, _) => {
            let numbers =
                Vec::<der::asn1::Uint>::from_der(key.subject_public_key.raw_bytes()).ok()?;
            let modulus = numbers.first()?.as_bytes();
            let bits = modulus.len() * 8 - modulus.first()?.leading_zeros() as usize;
            (!(2048..=8192).contains(&bits)).then(|| format!("RSA of {bits} bits"))
        }
        _ => Some(format!("a key of the kind {}", name(oid))),
    }
}

/// Describes an RSA-PSS signature whose salt is not as long as its hash, as `ring` demands.
pub(crate) fn refused_salt(
    signature: &AlgorithmIdentifierOwned,
    hash_bytes: usize,
) -> Option<String> {
    const SALT: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N2 };
    const DEFAULT_SALT: u16 = 20;
    let parameters =
        signature.parameters.as_ref().filter(|_| signature.oid == rfc5912::ID_RSASSA_PSS)?;
    let fields: Vec<Any> = parameters.decode_as().ok()?;
    let salt = fields.iter().find(|field| field.tag() == SALT);
    let salt = salt.map_or(Ok(DEFAULT_SALT), |salt| u16::from_der(salt.value())).ok()?;
    (usize::from(salt) != hash_bytes).then(|| format!("RSA-PSS with a salt of {salt} bytes"))
}
