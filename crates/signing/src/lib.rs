//! Ed25519 for evidence bundles: [`PublicKey`], [`KeyId`] and [`Signature`], each with one strict
//! text form, and the [`Signer`] trait for a key that may be held elsewhere, such as in an HSM.
//!
//! ```
//! use evidence_signing::{PrivateKey, Signer};
//!
//! let key = PrivateKey::from_seed(&[7; 32]);
//! let signature = key.sign(b"what happened")?;
//! assert!(key.public_key().verifies(b"what happened", &signature));
//! assert!(!key.public_key().verifies(b"something else", &signature));
//! # Ok::<(), evidence_signing::SignError>(())
//! ```

#[cfg(feature = "private-key")]
mod key_material;
mod public;
mod signer;

#[cfg(feature = "private-key")]
pub use key_material::KeyError;
pub use public::{EncodingError, KeyId, PublicKey, Signature};
pub use signer::{PrivateKey, SignError, Signer};
