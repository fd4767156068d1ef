//! What a token shows by itself, before anyone is trusted.

use cms::signed_data::SignerInfo;
use der::asn1::{ObjectIdentifier, OctetString};
use der::oid::db::{rfc5280, rfc5911, rfc5912};
use der::{Any, Decode, Encode, Tag, Tagged};
use evidence_bundle_format::Timestamp;
use ring::digest::{self, Algorithm, digest};
use rustls::pki_types::CertificateDer;
use webpki::EndEntityCert;
use x509_cert::Certificate;
use x509_cert::ext::pkix::ExtendedKeyUsage;

use crate::algorithms;
use crate::asn1::{self, Accuracy, SignedData, SigningCertificate, TimeStampResp, TstInfo};
use crate::policies::Originals;

/// Far above any real token, and low enough that decoding one is quick.
pub(crate) const MAX_BYTES: u64 = 64 * 1024;

/// A timestamp does not show what it should.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// It cannot be decoded.
    #[error("not an RFC 3161 response: {0}")]
    Encoding(#[from] der::Error),
    /// It breaks this rule of RFC 3161.
    #[error("not an RFC 3161 response: expected {0}")]
    Expected(&'static str),
    /// The authority gave this status and reason in place of a token.
    #[error("the authority refused, with status {0}: {1}")]
    Refused(u8, String),
    /// It uses this hash function.
    #[error("the hash function {} is not SHA-256, SHA-384 or SHA-512", algorithms::name(.0))]
    Hash(ObjectIdentifier),
    /// It stamps other bytes.
    #[error("the token is for other data")]
    Imprint,
    /// Its content or its signature was changed.
    #[error("the token's signature is wrong")]
    Signature,
    /// It is signed with this algorithm.
    #[error("the token is signed with {0}, which is not supported")]
    Algorithm(String),
    /// A certificate on the way to a supplied one is signed with this algorithm.
    #[error("a certificate of the authority is signed with {0}, which is not supported")]
    CertificateAlgorithm(String),
    /// The certificate that it names is neither in it nor among those supplied.
    #[error("the certificate that signed the token is neither in it nor supplied")]
    NoCertificate,
    /// Its signer is not a timestamp authority.
    #[error("the signer's certificate is not for timestamping alone")]
    KeyUsage,
    /// Its signer's certificate was not valid at this, the stamped time.
    #[error("the signer's certificate was not valid at {0}")]
    Validity(Timestamp),
    /// Its signer is not one of the authorities supplied, nor certified by one.
    #[error("the signer's certificate does not lead to a supplied certificate ({0})")]
    Untrusted(webpki::Error),
}

/// A token that stamps the right data and was signed by the timestamping certificate it names.
pub(crate) struct Token {
    pub(crate) time: Timestamp,
    /// The latest that the true time can have been: `time` plus the stated accuracy.
    pub(crate) existed_by: Timestamp,
    pub(crate) nonce: Option<u64>,
    pub(crate) signer: CertificateDer<'static>,
    pub(crate) certificates: Vec<CertificateDer<'static>>,
}

impl Token {
    /// Reads a `TimeStampResp` for `data`. `known` certificates make up for any that it lacks.
    pub(crate) fn check(
        data: &[u8],
        response: &[u8],
        known: &[CertificateDer<'static>],
    ) -> Result<Self, TokenError> {
        let signed = granted(response)?;
        let content =
            signed.content.econtent.filter(|_| signed.content.econtent_type == asn1::TST_INFO);
        let content: OctetString = content.ok_or(TokenError::Expected("a TSTInfo"))?.decode_as()?;
        let info = TstInfo::from_der(content.as_bytes())?;
        if info.version != 1 || info.extensions.iter().flatten().any(|added| added.critical) {
            return Err(TokenError::Expected("version 1, without critical extensions"));
        }
        let imprint = &info.message_imprint;
        let function = hash_function(imprint.hash_algorithm.oid)?;
        if digest(function, data).as_ref() != imprint.hashed_message.as_bytes() {
            return Err(TokenError::Imprint);
        }

        let [signer_info] = signed.signer_infos.0.as_slice() else {
            return Err(TokenError::Expected("one signature"));
        };
        let mut certificates = known.to_vec();
        for certificate in signed.certificates.iter().flatten() {
            certificates.push(certificate.to_der()?.into());
        }
        let signer = named_certificate(signer_info, &certificates)?.clone();
        check_signature(signer_info, content.as_bytes(), &signer)?;
        let time = gen_time(&info.gen_time).ok_or(TokenError::Expected("a time in UTC"))?;
        check_purpose(&Certificate::from_der(&signer)?, time)?;
        let nonce = info.nonce.and_then(|nonce| u64::from_der(&nonce.to_der().ok()?).ok());
        let existed_by = time.plus_millis(info.accuracy.as_ref().map_or(0, Accuracy::in_millis));
        Ok(Self { time, existed_by, nonce, signer, certificates })
    }
}

/// The time that [`Authorities::verify`](crate::Authorities::verify) gives to whoever trusts this
/// response's signer. Anyone can have made it.
pub fn claimed_time(data: &[u8], response: &[u8]) -> Result<Timestamp, TokenError> {
    Ok(Token::check(data, response, &[])?.existed_by)
}

fn granted(response: &[u8]) -> Result<SignedData, TokenError> {
    if response.len() as u64 > MAX_BYTES {
        return Err(TokenError::Expected("at most 64 KiB"));
    }
    let TimeStampResp { status, token } = TimeStampResp::from_der(response)?;
    // 0 is "granted", and 1 "granted with modifications".
    if status.status > 1 {
        let reason = status.status_string.unwrap_or_default().join("; ");
        return Err(TokenError::Refused(status.status, reason));
    }
    let token = token.filter(|token| token.content_type == rfc5911::ID_SIGNED_DATA);
    Ok(token.ok_or(TokenError::Expected("signed data"))?.content.decode_as()?)
}

fn hash_function(id: ObjectIdentifier) -> Result<&'static Algorithm, TokenError> {
    match id {
        rfc5912::ID_SHA_256 => Ok(&digest::SHA256),
        rfc5912::ID_SHA_384 => Ok(&digest::SHA384),
        rfc5912::ID_SHA_512 => Ok(&digest::SHA512),
        other => Err(TokenError::Hash(other)),
    }
}

/// The value of a signed attribute, if there is exactly one.
fn attribute(signer: &SignerInfo, id: ObjectIdentifier) -> Option<&Any> {
    let named = signer.signed_attrs.as_ref()?.iter().filter(|attribute| attribute.oid == id);
    let mut values = named.flat_map(|attribute| attribute.values.iter());
    values.next().filter(|_| values.next().is_none())
}

/// The certificate whose hash is among the signed attributes.
fn named_certificate<'a>(
    signer: &SignerInfo,
    certificates: &'a [CertificateDer<'static>],
) -> Result<&'a CertificateDer<'static>, TokenError> {
    let unnamed = || TokenError::Expected("a signed attribute that names the certificate");
    let second = attribute(signer, asn1::SIGNING_CERTIFICATE_V2).map(|id| (id, &digest::SHA256));
    // SHA-1 only picks the certificate here. The signature and the chain are checked without it.
    let first = attribute(signer, asn1::SIGNING_CERTIFICATE)
        .map(|id| (id, &digest::SHA1_FOR_LEGACY_USE_ONLY));
    let (named, default) = second.or(first).ok_or_else(unnamed)?;
    let named = named.decode_as::<SigningCertificate>()?.certs;
    let id = named.first().ok_or_else(unnamed)?;
    let function =
        id.hash_algorithm.as_ref().map_or(Ok(default), |hash| hash_function(hash.oid))?;
    let mut candidates = certificates.iter();
    let found = candidates.find(|der| digest(function, der).as_ref() == id.cert_hash.as_bytes());
    found.ok_or(TokenError::NoCertificate)
}

/// The signature covers the attributes, and they hold the content's type and digest.
fn check_signature(
    signer: &SignerInfo,
    content: &[u8],
    certificate: &CertificateDer<'_>,
) -> Result<(), TokenError> {
    let hash = digest(hash_function(signer.digest_alg.oid)?, content);
    let has = |id, value: Any| attribute(signer, id) == Some(&value);
    let bound = has(rfc5911::ID_CONTENT_TYPE, asn1::TST_INFO.into())
        && has(rfc5911::ID_MESSAGE_DIGEST, Any::new(Tag::OctetString, hash.as_ref())?);
    let key = Certificate::from_der(certificate)?.tbs_certificate.subject_public_key_info;
    let certificate = Originals::default().readable(certificate);
    let certificate = EndEntityCert::try_from(&certificate).map_err(TokenError::Untrusted)?;
    let (message, signature) = (signer.signed_attrs.to_der()?, signer.signature.as_bytes());
    let verifies = |algorithm| certificate.verify_signature(algorithm, &message, signature).is_ok();
    let signed = algorithms::for_tokens(signer.digest_alg.oid).into_iter().any(verifies);
    (bound && signed).then_some(()).ok_or_else(|| {
        let salt = || algorithms::refused_salt(&signer.signature_algorithm, hash.as_ref().len());
        algorithms::refused_key(&key)
            .or_else(salt)
            .map_or(TokenError::Signature, TokenError::Algorithm)
    })
}

/// RFC 3161, section 2.3: timestamping is the key's one purpose, and is marked critical.
fn check_purpose(certificate: &Certificate, time: Timestamp) -> Result<(), TokenError> {
    match certificate.tbs_certificate.get::<ExtendedKeyUsage>()? {
        Some((true, purposes)) if purposes.0 == [rfc5280::ID_KP_TIME_STAMPING] => {}
        _ => return Err(TokenError::KeyUsage),
    }
    is_valid_at(certificate, time).then_some(()).ok_or(TokenError::Validity(time))
}

pub(crate) fn is_valid_at(certificate: &Certificate, time: Timestamp) -> bool {
    let validity = certificate.tbs_certificate.validity;
    let [from, until] = [validity.not_before, validity.not_after].map(|end| end.to_system_time());
    (Timestamp::from(from)..=until.into()).contains(&time)
}

/// Reads `YYYYMMDDhhmmss[.fraction]Z`.
fn gen_time(time: &Any) -> Option<Timestamp> {
    let text = str::from_utf8(time.value()).ok().filter(|text| text.ends_with('Z'))?;
    let [year, month, day, hour, minute, second] =
        [0..4, 4..6, 6..8, 8..10, 10..12, 12..text.len()].map(|part| text.get(part));
    let rfc3339 = format!("{}-{}-{}T{}:{}:{}", year?, month?, day?, hour?, minute?, second?);
    rfc3339.parse().ok().filter(|_| time.tag() == Tag::GeneralizedTime)
}
