//! Lets `webpki` read certificates whose `certificatePolicies` is critical, which it refuses.
//!
//! We demand no policy, and for such a reader RFC 5280 accepts any. So `webpki` is shown a copy in
//! which that one extension is not critical, and the issuer's signature is checked on the original.

use std::collections::BTreeMap;

use der::oid::db::rfc5280::ID_CE_CERTIFICATE_POLICIES;
use der::{Any, Decode, Encode};
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
};
use x509_cert::Certificate;

use crate::algorithms::Scheme;

/// The signed part of each original, by that of its copy.
#[derive(Debug, Default)]
pub(crate) struct Originals(BTreeMap<Vec<u8>, Vec<u8>>);

impl Originals {
    /// The certificate as `webpki` is to see it.
    pub(crate) fn readable<'a>(&mut self, der: &CertificateDer<'a>) -> CertificateDer<'a> {
        self.copy(der).map_or_else(|| der.clone(), Into::into)
    }

    fn copy(&mut self, der: &[u8]) -> Option<Vec<u8>> {
        let mut copy = Certificate::from_der(der).ok()?;
        let mut extensions = copy.tbs_certificate.extensions.iter_mut().flatten();
        extensions.find(|it| it.critical && it.extn_id == ID_CE_CERTIFICATE_POLICIES)?.critical =
            false;
        let signed = Vec::<Any>::from_der(der).ok()?.first()?.to_der().ok()?;
        self.0.insert(copy.tbs_certificate.to_der().ok()?, signed);
        copy.to_der().ok()
    }
}

/// A signature scheme that, asked about a copy, checks its original.
#[derive(Debug)]
pub(crate) struct OnOriginals<'a>(pub(crate) Scheme, pub(crate) &'a Originals);

impl SignatureVerificationAlgorithm for OnOriginals<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let Self(scheme, Originals(originals)) = self;
        scheme.verify_signature(
            key,
            originals.get(message).map_or(message, Vec::as_slice),
            signature,
        )
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}
