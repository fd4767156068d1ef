//! Making private keys, and their PEM forms.

use ed25519_dalek::SigningKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    self, DecodePrivateKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};

use crate::PrivateKey;

/// A private key could not be made, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The operating system gave no random bytes.
    #[error("no randomness for a new key: {0}")]
    Random(getrandom::Error),
    /// The text is not what it should be.
    #[error("not an Ed25519 key in PKCS#8 PEM: {0}")]
    Pem(pkcs8::Error),
}

impl PrivateKey {
    /// A new random key.
    pub fn generate() -> Result<Self, KeyError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(KeyError::Random)?;
        Ok(Self::from_seed(&seed))
    }

    /// Reads a PKCS#8 PEM.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        SigningKey::from_pkcs8_pem(pem).map(Self).map_err(KeyError::Pem)
    }

    /// The secret key as PKCS#8 version 1. Node 20 cannot read version 2, the library's default.
    pub fn to_pem(&self) -> Result<String, KeyError> {
        let secret = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        Ok(secret.to_pkcs8_pem(LineEnding::LF).map_err(KeyError::Pem)?.to_string())
    }

    /// The public key as SPKI PEM.
    pub fn public_pem(&self) -> Result<String, KeyError> {
        let pem = self.0.verifying_key().to_public_key_pem(LineEnding::LF);
        pem.map_err(|error| KeyError::Pem(error.into()))
    }
}
