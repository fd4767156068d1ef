//! Whom the auditor trusts to tell the time.

use std::error::Error;
use std::time::Duration;

use der::Decode;
use der::oid::ObjectIdentifier;
use der::oid::db::rfc5280;
use evidence_bundle_format::Timestamp;
use evidence_verify::TimestampCheck;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, UnixTime};
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::ext::pkix::BasicConstraints;
use x509_cert::{Certificate, Version};

use crate::algorithms::{self, name_encoded};
use crate::policies::{OnOriginals, Originals};
use crate::token::{Token, TokenError, is_valid_at};

static TIME_STAMPING: ObjectIdentifier = rfc5280::ID_KP_TIME_STAMPING;

/// Certificates that the auditor trusts: of timestamp authorities, or of those who certify them.
#[derive(Debug, Clone, Default)]
pub struct Authorities(Vec<CertificateDer<'static>>);

/// A file holds no certificate, or a damaged one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected X.509 certificates, as PEM text in UTF-8 or as DER")]
pub struct CertificateError;

impl Authorities {
    /// Trusts each certificate in a PEM or DER file.
    pub fn add(&mut self, file: &[u8]) -> Result<(), CertificateError> {
        let pem =
            CertificateDer::pem_slice_iter(file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file));
        let mut found = pem.collect::<Result<Vec<_>, _>>().map_err(|_| CertificateError)?;
        if found.is_empty() {
            found.push(file.to_vec().into());
        }
        if found.iter().any(|der| Certificate::from_der(der).is_err()) {
            return Err(CertificateError);
        }
        self.0.append(&mut found);
        Ok(())
    }

    /// Checks a `TimeStampResp`, and gives the time by which `data` existed: the stamped time
    /// plus the accuracy that the token states.
    ///
    /// The token must stamp `data`, and be signed by the certificate that it names. That must be
    /// for timestamping alone, and be one of these or lead to one. Each certificate must have been
    /// valid at the stamped time, so a token outlives them. Revocation is not checked.
    pub fn verify(&self, data: &[u8], response: &[u8]) -> Result<Timestamp, TokenError> {
        let token = Token::check(data, response, &self.0)?;
        if !self.0.contains(&token.signer) {
            self.check_chain(&token).map_err(|error| explain(error, &token))?;
        }
        Ok(token.existed_by)
    }

    fn check_chain(&self, token: &Token) -> Result<(), webpki::Error> {
        let issuers = self.0.iter().filter(|der| could_issue_at(der, token.time));
        let anchors = issuers.map(anchor_from_trusted_cert).collect::<Result<Vec<_>, _>>()?;
        let since_epoch = Duration::from_millis(token.time.millis().unsigned_abs());
        let mut originals = Originals::default();
        let signer = originals.readable(&token.signer);
        let others: Vec<_> = token.certificates.iter().map(|der| originals.readable(der)).collect();
        let schemes: Vec<_> =
            algorithms::for_certificates().map(|scheme| OnOriginals(scheme, &originals)).collect();
        let schemes: Vec<_> =
            schemes.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
        EndEntityCert::try_from(&signer)?.verify_for_usage(
            &schemes,
            &anchors,
            &others,
            UnixTime::since_unix_epoch(since_epoch),
            // This is asked of the issuers too. The signer's own usage has been checked strictly.
            KeyUsage::required_if_present(TIME_STAMPING.as_bytes()),
            None,
            None,
        )?;
        Ok(())
    }
}

impl TimestampCheck for Authorities {
    fn existed_by(&self, data: &[u8], response: &[u8]) -> Result<Timestamp, Box<dyn Error>> {
        Ok(self.verify(data, response)?)
    }
}

/// Names the algorithm, where that is why a chain was refused.
fn explain(error: webpki::Error, token: &Token) -> TokenError {
    let refused = match &error {
        webpki::Error::UnsupportedSignatureAlgorithmContext(it) => {
            Some(name_encoded(&it.signature_algorithm_id))
        }
        webpki::Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_)
        | webpki::Error::InvalidSignatureForPublicKey => refused_issuer_key(token),
        _ => None,
    };
    refused.map_or(TokenError::Untrusted(error), TokenError::CertificateAlgorithm)
}

/// Follows the issuers' names up from the signer, to the first whose key is of a refused kind.
fn refused_issuer_key(token: &Token) -> Option<String> {
    let fields = |der: &CertificateDer<'_>| Some(Certificate::from_der(der).ok()?.tbs_certificate);
    let known: Vec<_> = token.certificates.iter().filter_map(fields).collect();
    let signer = fields(&token.signer);
    let chain = std::iter::successors(signer.as_ref(), |last| {
        known.iter().find(|it| it.subject == last.issuer)
    });
    chain.take(known.len()).find_map(|it| algorithms::refused_key(&it.subject_public_key_info))
}

/// Whether a certificate was a valid issuer at this time. `webpki` does not ask that of anchors.
fn could_issue_at(der: &[u8], time: Timestamp) -> bool {
    Certificate::from_der(der).is_ok_and(|certificate| {
        let fields = &certificate.tbs_certificate;
        let is_issuer = match fields.get::<BasicConstraints>() {
            Ok(Some((_, constraints))) => constraints.ca,
            _ => fields.version == Version::V1,
        };
        is_issuer && is_valid_at(&certificate, time)
    })
}
