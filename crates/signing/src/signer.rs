use std::sync::Arc;

use ed25519_dalek::{Signer as _, SigningKey};

use crate::{PublicKey, Signature};

/// Signs with one Ed25519 key.
pub trait Signer: Send + Sync {
    /// The key that verifies this signer's signatures.
    fn public_key(&self) -> PublicKey;

    /// Signs `message` itself, not a hash of it.
    fn sign(&self, message: &[u8]) -> Result<Signature, SignError>;
}

impl<S: Signer + ?Sized> Signer for Arc<S> {
    fn public_key(&self) -> PublicKey {
        S::public_key(self)
    }

    fn sign(&self, message: &[u8]) -> Result<Signature, SignError> {
        S::sign(self, message)
    }
}

/// A [`Signer`] could not sign, for the reason inside.
#[derive(Debug, thiserror::Error)]
#[error("could not sign: {0}")]
pub struct SignError(pub Box<dyn std::error::Error + Send + Sync>);

/// A private key in this process's memory. It is wiped when dropped, and never printed.
#[derive(Debug, Clone)]
pub struct PrivateKey(pub(crate) SigningKey);

impl PrivateKey {
    /// The key with this secret seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }
}

impl Signer for PrivateKey {
    fn public_key(&self) -> PublicKey {
        self.0.verifying_key().to_bytes().into()
    }

    fn sign(&self, message: &[u8]) -> Result<Signature, SignError> {
        Ok(self.0.sign(message).to_bytes().into())
    }
}
