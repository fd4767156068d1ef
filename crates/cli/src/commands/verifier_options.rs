//! What an auditor brings to a check: keys, checkpoints, timestamp authorities and limits.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use evidence_bundle_format::Timestamp;
use evidence_ledger::{read_checkpoint, read_consistency_proof};
use evidence_timestamp::Authorities;
use evidence_verify::{Anchors, KeyId, Limits, PublicKey, Trust, TrustedKey, Verifier};

const KEYS: &str = "Keys to trust";
const HISTORY: &str = "Checkpoints and timestamps";
const LIMITS: &str = "Limits on what is read";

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
struct LimitOptions {
    /// The largest size of a bundle's manifest, and of its list of snapshots
    #[arg(long, value_name = "N", default_value_t = Limits::default().manifest_bytes)]
    #[arg(help_heading = LIMITS)]
    max_manifest_bytes: u64,
    /// The largest size of one event or audit entry
    #[arg(long, value_name = "N", default_value_t = Limits::default().line_bytes)]
    #[arg(help_heading = LIMITS)]
    max_line_bytes: u64,
    /// How deep JSON may nest
    #[arg(long, value_name = "N", default_value_t = Limits::default().nesting)]
    #[arg(help_heading = LIMITS)]
    max_nesting: usize,
    /// How many JSON values one line or file may hold
    #[arg(long, value_name = "N", default_value_t = Limits::default().values)]
    #[arg(help_heading = LIMITS)]
    max_values: usize,
    /// How many files and folders a bundle may hold
    #[arg(long, value_name = "N", default_value_t = Limits::default().entries)]
    #[arg(help_heading = LIMITS)]
    max_entries: usize,
    /// The largest size of an unpacked bundle. Unless you set it, snapshots get extra room
    #[arg(long, value_name = "N", default_value_t = Limits::default().total_bytes)]
    #[arg(help_heading = LIMITS)]
    max_total_bytes: u64,
    /// Stop checking a bundle after this many problems
    #[arg(long, value_name = "N", default_value_t = Limits::default().findings)]
    #[arg(help_heading = LIMITS)]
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
    /// Trust the key with this id; may be repeated. Once any key is trusted, other signers fail
    #[arg(long, value_name = "KEYID", value_parser = key_id, help_heading = KEYS)]
    trust_key: Vec<KeyId>,
    /// Trust the keys in this file, as `key trust` prints it. It has one key on each line, and `#`
    /// starts a comment
    #[arg(long, value_name = "FILE", help_heading = KEYS)]
    trust_file: Vec<PathBuf>,
    /// Trust this public key, as `key show` prints it. An id is not enough to check a checkpoint
    #[arg(long, value_name = "KEY", allow_hyphen_values = true, help_heading = KEYS)]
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
    /// Fail unless the audit log agrees with this checkpoint, which you kept earlier; may be repeated
    #[arg(long, value_name = "FILE", help_heading = HISTORY)]
    checkpoint: Vec<PathBuf>,
    /// Accept that old audit entries have been removed, if the oldest one left is no later than DATE
    #[arg(long, value_name = "DATE", requires = "checkpoint", value_parser = date)]
    #[arg(help_heading = HISTORY)]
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
    /// The proof that `audit prove` wrote. It is needed if your checkpoint and the bundle's differ
    /// in size
    #[arg(long, value_name = "FILE", requires = "checkpoint", help_heading = HISTORY)]
    consistency_proof: Vec<PathBuf>,
    /// Fail unless the job has a timestamp from this authority. Give its certificate, or its CA's
    #[arg(long, value_name = "FILE", help_heading = HISTORY)]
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
