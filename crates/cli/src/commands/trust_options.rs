//! What an auditor brings to a check: keys, checkpoints and timestamp authorities.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use evidence_ledger::{read_checkpoint, read_consistency_proof};
use evidence_timestamp::Authorities;
use evidence_verify::{Anchors, KeyId, PublicKey, Trust, TrustedKey};

#[derive(Debug, clap::Args)]
pub(crate) struct TrustOptions {
    /// Fail unless every signer is among the trusted keys; may be repeated
    #[arg(long, value_name = "KEYID", value_parser = key_id)]
    trust_key: Vec<KeyId>,
    /// Trust the keys in this file, such as `key trust` prints: one id a line, `#` before a comment
    #[arg(long, value_name = "FILE")]
    trust_file: Vec<PathBuf>,
    /// Trust this public key, as `key show` prints it; checkpoints need more than a key's id
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    public_key: Vec<PublicKey>,
}

pub(super) fn key_id(text: &str) -> Result<KeyId, &'static str> {
    KeyId::from_user_input(text).or(Err("expected a whole key id, which is 64 hex digits"))
}

impl TrustOptions {
    /// The trusted keys, if any option named some.
    pub(crate) fn read(self) -> Result<Option<Trust>> {
        let ids = self.trust_key.into_iter().map(TrustedKey::from);
        let mut trust: Trust = ids.chain(self.public_key.into_iter().map(Into::into)).collect();
        for path in self.trust_file {
            let name = || format!("the trust file {}", path.display());
            trust.merge(Trust::from_file(&path).with_context(name)?);
        }
        Ok((trust != Trust::default()).then_some(trust))
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct AnchorOptions {
    /// Fail unless the job is in the same audit history as this checkpoint; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// The operator's `audit prove`, where that checkpoint and the bundle's differ in size
    #[arg(long, value_name = "FILE", requires = "checkpoint")]
    consistency_proof: Vec<PathBuf>,
    /// Fail unless a timestamp by this authority dates the job: its certificate, or its CA's
    #[arg(long, value_name = "FILE")]
    tsa_cert: Vec<PathBuf>,
}

/// Reads each of several files, up to the first that fails.
pub(super) fn read_all<T, E>(
    paths: &[PathBuf],
    read: impl Fn(&std::path::Path) -> Result<T, E>,
) -> Result<Vec<T>, E> {
    paths.iter().map(|path| read(path)).collect()
}

impl AnchorOptions {
    pub(crate) fn read(self) -> Result<Anchors> {
        let mut authorities = Authorities::default();
        for path in &self.tsa_cert {
            let name = || format!("the certificate file {}", path.display());
            authorities.add(&fs::read(path).with_context(name)?).with_context(name)?;
        }
        Ok(Anchors {
            checkpoints: read_all(&self.checkpoint, read_checkpoint)?,
            consistency_proofs: read_all(&self.consistency_proof, read_consistency_proof)?,
            timestamps: (!self.tsa_cert.is_empty()).then(|| Arc::new(authorities) as _),
        })
    }
}
