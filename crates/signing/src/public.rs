use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use derive_more::{Display, From, FromStr};
use ed25519_dalek::VerifyingKey;
use evidence_hash_chain::{Digest, InvalidDigest, serde_as_text};

/// A text is not the one encoding of a key or a signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected unpadded base64url of {bytes} bytes")]
pub struct EncodingError {
    bytes: usize,
}

macro_rules! base64url_bytes {
    ($(#[$doc:meta])* $name:ident, $length:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, From)]
        #[display("{}", URL_SAFE_NO_PAD.encode(_0))]
        pub struct $name([u8; $length]);

        impl $name {
            /// The raw bytes.
            pub fn as_bytes(&self) -> &[u8; $length] {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = EncodingError;

            fn from_str(text: &str) -> Result<Self, EncodingError> {
                let bytes = URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| bytes.try_into().ok());
                bytes.map(Self).ok_or(EncodingError { bytes: $length })
            }
        }

        serde_as_text!($name);
    };
}

base64url_bytes!(
    /// A raw Ed25519 public key, written as unpadded base64url.
    PublicKey,
    32
);
base64url_bytes!(
    /// A raw Ed25519 signature, written as unpadded base64url.
    Signature,
    64
);

impl PublicKey {
    /// The key's id.
    pub fn id(&self) -> KeyId {
        KeyId(Digest::of(self.0))
    }

    /// Whether this key signed `message`. Weak keys and malleable signatures never verify.
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &signature))
            .is_ok()
    }
}

/// The digest of a raw public key: what people compare to know who signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, FromStr)]
pub struct KeyId(Digest);

impl KeyId {
    /// Reads an id as a person may give it: in any letter case, perhaps with space around it.
    pub fn from_user_input(text: &str) -> Result<Self, InvalidDigest> {
        text.trim().to_ascii_lowercase().parse()
    }
}

serde_as_text!(KeyId);
