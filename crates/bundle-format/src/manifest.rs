use std::collections::BTreeMap;

use evidence_canonical_json::{Document, ParseError, Text};
use evidence_hash_chain::{Digest, Hasher};
use evidence_signing::{KeyId, PublicKey, SignError, Signature, Signer};
use serde::{Deserialize, Serialize};

use crate::{JobFacts, JobId, Timestamp, layout};

/// A bundle's `manifest.json`. Reading one checks its shape and nothing else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The format's version.
    pub version: u64,
    /// The job. Signed.
    pub job_id: JobId,
    /// The agent. Not signed, but `job.start` has it.
    pub agent: Option<Text>,
    /// The session. Not signed, but `job.start` has it.
    pub session_key: Option<Text>,
    /// The kind of job. Not signed, but `job.start` has it.
    pub kind: Option<Text>,
    /// How the job ended. Signed.
    pub status: Text,
    /// When it started. Not signed, but `job.start` has it.
    pub started_at: Option<Text>,
    /// When it ended. Signed.
    pub ended_at: Text,
    /// When this manifest was made. Signed.
    pub created_at: Text,
    /// The version of the program that made it. Nothing vouches for this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway_version: Option<Text>,
    /// The log's length and last hash.
    pub events: Events,
    /// In an export, the signature that was made when the job ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<JobEndSignature>,
    /// Every other file of the bundle. Signed.
    pub files: Files,
    /// Who signed.
    pub signer: SignerInfo,
    /// The signature over [`signed_text`](Self::signed_text).
    pub signature: Signature,
}

/// A bundle's files by name.
pub type Files = BTreeMap<String, FileEntry>;

/// What a manifest says of the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Events {
    /// The number of lines. Signed.
    pub count: u64,
    /// The last line's hash. Signed.
    pub root: Digest,
    /// Whether a cap was reached. Not signed, but the log shows it.
    pub truncated: bool,
}

/// The job-end signature, as an export carries it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobEndSignature {
    /// When it was made.
    pub created_at: Text,
    /// The last hash that it covers.
    pub root: Digest,
    /// The number of lines that it covers.
    pub count: u64,
    /// Who signed.
    pub signer: SignerInfo,
    /// The signature over [`Manifest::recorded_text`].
    pub signature: Signature,
}

/// A file's digest and size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    /// The digest of its bytes.
    pub sha256: Digest,
    /// The number of its bytes.
    pub size: u64,
}

impl FileEntry {
    /// The entry for a file with these contents.
    pub fn of(bytes: &[u8]) -> Self {
        Self { sha256: Digest::of(bytes), size: bytes.len() as u64 }
    }
}

impl From<&Hasher> for FileEntry {
    fn from(hasher: &Hasher) -> Self {
        Self { sha256: hasher.digest(), size: hasher.size() }
    }
}

/// A signing key, as a manifest names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignerInfo {
    /// The algorithm, which must be [`SignerInfo::ALG`].
    pub alg: String,
    /// The key's id, which must be the digest of the key.
    pub key_id: KeyId,
    /// The key.
    pub public_key: PublicKey,
}

impl SignerInfo {
    /// The format's only algorithm.
    pub const ALG: &str = "ed25519";
}

impl From<PublicKey> for SignerInfo {
    fn from(public_key: PublicKey) -> Self {
        Self { alg: Self::ALG.to_owned(), key_id: public_key.id(), public_key }
    }
}

/// A field of the manifest is missing, or is not what it must be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {path} to be {expected}, found {found}")]
#[non_exhaustive]
pub struct FieldError {
    /// The field, such as `signer.keyId`.
    pub path: String,
    /// Its line, from 1, unless it is missing.
    pub line: Option<u64>,
    /// What it must be.
    pub expected: &'static str,
    /// The start of what it is.
    pub found: String,
}

/// A manifest could not be read, written or signed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// It is not strict JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// A field is missing or wrong.
    #[error(transparent)]
    Field(#[from] FieldError),
    /// It could not be written as JSON.
    #[error(transparent)]
    Write(#[from] serde_json::Error),
    /// A signed field holds a newline, so the signed text could be split in two ways.
    #[error("`{0}` holds a newline")]
    Newline(&'static str),
    /// The signer failed.
    #[error(transparent)]
    Sign(#[from] SignError),
}

impl Manifest {
    /// The version that this crate reads and writes.
    pub const VERSION: u64 = 1;

    /// The text of `manifest.json`.
    pub fn to_json(&self) -> Result<String, ManifestError> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// Signs a job as it ends. Its log has these `facts`, and is the file `log`.
    pub fn for_ended_job(
        job_id: JobId,
        facts: JobFacts,

        log: FileEntry,
        now: Timestamp,
        signer: &dyn Signer,
    ) -> Result<Self, ManifestError> {
        let events =
            Events { count: facts.count, root: facts.root(), truncated: facts.gaps.is_truncated() };
        let unsigned = Self {
            version: Self::VERSION,
            job_id,
            agent: facts.agent,
            session_key: facts.session_key,
            kind: facts.kind,
            status: facts.status.unwrap_or_default(),
            started_at: facts.started_at,
            ended_at: facts.ended_at.unwrap_or_else(|| now.to_string().into()),
            created_at: now.to_string().into(),
            gateway_version: None,
            events,
            recorded: None,
            files: log_alone(log),
            signer: signer.public_key().into(),
            signature: [0; 64].into(),
        };
        unsigned.signed_by(signer)
    }

    /// Turns a job-end manifest into an export's, which keeps that signature and signs `files`.
    pub fn for_export(
        self,
        files: Files,
        now: Timestamp,
        signer: &dyn Signer,
    ) -> Result<Self, ManifestError> {
        let recorded = self.recorded.unwrap_or(JobEndSignature {
            created_at: self.created_at,
            root: self.events.root,
            count: self.events.count,
            signer: self.signer,
            signature: self.signature,
        });
        let (created_at, recorded) = (now.to_string().into(), Some(recorded));
        Self { created_at, recorded, files, signer: signer.public_key().into(), ..self }
            .signed_by(signer)
    }

    fn signed_by(mut self, signer: &dyn Signer) -> Result<Self, ManifestError> {
        self.signature = signer.sign(self.signed_text()?.as_bytes())?;
        Ok(self)
    }

    /// The text that `signature` covers.
    pub fn signed_text(&self) -> Result<String, ManifestError> {
        self.text(&self.created_at, self.events.count, self.events.root, &self.files)
    }

    /// The text that the job-end signature covers, for a log that is the file `log`.
    pub fn recorded_text(
        &self,
        recorded: &JobEndSignature,
        log: FileEntry,
    ) -> Result<String, ManifestError> {
        self.text(&recorded.created_at, recorded.count, recorded.root, &log_alone(log))
    }

    fn text(
        &self,
        created_at: &Text,
        count: u64,
        root: Digest,
        files: &Files,
    ) -> Result<String, ManifestError> {
        let Self { version, job_id, status, ended_at, .. } = self;
        for (name, text) in [("status", status), ("endedAt", ended_at), ("createdAt", created_at)] {
            if text.contains('\n') {
                return Err(ManifestError::Newline(name));
            }
        }
        let files = Digest::of_value(Document::of(files)?.root());
        Ok(format!(
            "kolo-evidence-manifest\n{version}\n{job_id}\n{status}\n{ended_at}\n{created_at}\n{count}\n{root}\n{files}"
        ))
    }
}

fn log_alone(log: FileEntry) -> Files {
    Files::from([(layout::EVENTS.to_owned(), log)])
}
