//! What an auditor brings to a check: keys, checkpoints, timestamp authorities and limits.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use evidence_bundle_format::Timestamp;
use evidence_ledger::{read_checkpoint, read_consistency_proof};
use evidence_timestamp::Authorities;
use evidence_verify::{Anchors, KeyId, Limits, PublicKey, Trust, TrustedKey, Verifier};

/// The trusted keys and the limits, for every command that verifies.
#[derive(Debug, clap::Args)]
pub(crate) struct VerifierOptions {
    #[command(flatten)]
    trust: TrustOptions,
    #[command(flatten)]
    anchors: AnchorOptions,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitOptions {
    /// The size of the manifest and of the snapshot index
    #[arg(long, value_name = "N", default_value_t = Limits::default().manifest_bytes)]
    max_manifest_bytes: u64,
    /// The length of a line of the log or the audit slice
    #[arg(long, value_name = "N", default_value_t = Limits::default().line_bytes)]
    max_line_bytes: u64,
    /// How deep JSON may nest
    #[arg(long, value_name = "N", default_value_t = Limits::default().nesting)]
    max_nesting: usize,
    /// The number of JSON values in one line or file
    #[arg(long, value_name = "N", default_value_t = Limits::default().values)]
    max_values: usize,
    /// The number of files and folders in a bundle
    #[arg(long, value_name = "N", default_value_t = Limits::default().entries)]
    max_entries: usize,
    /// The inflated size of a whole bundle; the default alone has more room for snapshots
    #[arg(long, value_name = "N", default_value_t = Limits::default().total_bytes)]
    max_total_bytes: u64,
    /// The number of problems after which a bundle is given up
    #[arg(long, value_name = "N", default_value_t = Limits::default().findings)]
    max_findings: usize,
}

impl VerifierOptions {
    pub(crate) fn verifier(self) -> Result<Verifier> {
        let Self { trust, anchors, limits } = self;
        let limits = Limits {
            manifest_bytes: limits.max_manifest_bytes,
            line_bytes: limits.max_line_bytes,
            nesting: limits.max_nesting,
            values: limits.max_values,
            entries: limits.max_entries,
            total_bytes: limits.max_total_bytes,
            findings: limits.max_findings,
        };
        Ok(Verifier {
            trust: trust.read()?,
            anchors: anchors.read()?,
            limits,
            ..Verifier::default()
        })
    }
}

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
pub(crate) struct CheckpointOptions {
    /// Fail unless the audit history is that of this checkpoint, kept from before; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// Accept that audit entries under a checkpoint are gone, if the oldest one left is no later than DATE
    #[arg(long, value_name = "DATE", requires = "checkpoint", value_parser = date)]
    removed_before: Option<Timestamp>,
}

fn date(text: &str) -> Result<Timestamp, &'static str> {
    TrustedKey::parse_end(text).or(Err("expected a day such as 2027-02-01, or an RFC 3339 time"))
}

impl CheckpointOptions {
    pub(crate) fn read(self) -> Result<Anchors> {
        let checkpoints = read_all(&self.checkpoint, read_checkpoint)?;
        Ok(Anchors { checkpoints, removed_before: self.removed_before, ..Anchors::default() })
    }
}

#[derive(Debug, clap::Args)]
struct AnchorOptions {
    #[command(flatten)]
    held: CheckpointOptions,
    /// The operator's `audit prove`, where that checkpoint and the bundle's differ in size
    #[arg(long, value_name = "FILE", requires = "checkpoint")]
    consistency_proof: Vec<PathBuf>,
    /// Fail unless a timestamp by this authority dates the job: its certificate, or its CA's
    #[arg(long, value_name = "FILE")]
    tsa_cert: Vec<PathBuf>,
}

/// Reads each of several files, up to the first that fails.
fn read_all<T, E>(
    paths: &[PathBuf],
    read: impl Fn(&std::path::Path) -> Result<T, E>,
) -> Result<Vec<T>, E> {
    paths.iter().map(|path| read(path)).collect()
}

impl AnchorOptions {
    fn read(self) -> Result<Anchors> {
        let mut authorities = Authorities::default();
        for path in &self.tsa_cert {
            let name = || format!("the certificate file {}", path.display());
            authorities.add(&fs::read(path).with_context(name)?).with_context(name)?;
        }
        Ok(Anchors {
            consistency_proofs: read_all(&self.consistency_proof, read_consistency_proof)?,
            timestamps: (!self.tsa_cert.is_empty()).then(|| Arc::new(authorities) as _),
            ..self.held.read()?
        })
    }
}
