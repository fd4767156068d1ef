//! Independent time, by RFC 3161. [`request`] asks an authority to sign that some bytes exist now.
//! [`Authorities::verify`] checks its answer offline, against certificates that the auditor chose.
//!
//! ```
//! use evidence_timestamp::Authorities;
//!
//! let mut authorities = Authorities::default();
//! authorities.add(&std::fs::read("tests/tokens/root.pem")?)?;
//! let token = std::fs::read("tests/tokens/rsa.tsr")?;
//! println!("existed by {}", authorities.verify(b"what happened", &token)?);
//! assert!(authorities.verify(b"something else", &token).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithms;
mod asn1;
mod authorities;
mod client;
mod policies;
mod token;

pub use authorities::{Authorities, CertificateError};
pub use client::{RequestError, http_client, request};
pub use token::{TokenError, claimed_time};
