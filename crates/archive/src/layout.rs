//! The names of an archive's objects.

use std::fmt;

use evidence_bundle_format::{JobId, Manifest, Timestamp};
use evidence_signing::KeyId;
use object_store::path::Path as Key;

pub(crate) const JOBS: &str = "jobs";
pub(crate) const AUDIT: &str = "audit";
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const KEYS: &str = "keys";

/// A segment of the audit log ends with the line that takes it past this size.
pub(crate) const SEGMENT_BYTES: u64 = 4 << 20;
/// That, and the longest line that a verifier reads by default.
pub(crate) const MAX_SEGMENT_BYTES: u64 = SEGMENT_BYTES + (16 << 20);

/// An object's name within its gateway's folder. Numbers are padded, so that names sort by age.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Name {
    Bundle {
        day: String,
        job: JobId,
    },
    /// Whole lines of a month's audit file, from this byte on.
    Segment {
        month: String,
        offset: u64,
    },
    /// One file of the checkpoint whose last entry is `seq`.
    Checkpoint {
        seq: u64,
        file: CheckpointFile,
    },
    PublicKey(KeyId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CheckpointFile {
    /// Ties the checkpoint to the log by its last entry.
    Proof,
    Note,
    Timestamp,
}

impl CheckpointFile {
    const ALL: [Self; 3] = [Self::Proof, Self::Note, Self::Timestamp];

    fn ending(self) -> &'static str {
        match self {
            Self::Proof => "tlog-proof",
            Self::Note => "txt",
            Self::Timestamp => "tsr",
        }
    }
}

/// The folder of a job: the UTC day on which it ended.
pub(crate) fn day_of(manifest: &Manifest) -> String {
    manifest.ended_at.parse().map_or_else(|_| "undated".to_owned(), Timestamp::day)
}

impl Name {
    /// Splits a key into its gateway's folder and its name, if it is one of ours.
    pub(crate) fn of(key: &Key) -> Option<(Key, Self)> {
        let parts: Vec<_> = key.as_ref().split('/').collect();
        let name = match parts[..] {
            [.., _, JOBS, day, file] if file.ends_with(".zip") => {
                Self::Bundle { day: day.into(), job: file.strip_suffix(".zip")?.parse().ok()? }
            }
            [.., _, AUDIT, month, file] if file.ends_with(".jsonl") => {
                Self::Segment { month: month.into(), offset: file.split('.').next()?.parse().ok()? }
            }
            [.., _, CHECKPOINTS, file] => {
                let (seq, ending) = file.split_once('.')?;
                let file = CheckpointFile::ALL.into_iter().find(|file| file.ending() == ending)?;
                Self::Checkpoint { seq: seq.parse().ok()?, file }
            }
            [.., _, KEYS, file] => Self::PublicKey(file.strip_suffix(".json")?.parse().ok()?),
            _ => return None,
        };
        let folder = key.as_ref().strip_suffix(&format!("/{name}"))?;
        Some((Key::parse(folder).ok()?, name))
    }

    pub(crate) fn under(&self, gateway: &Key) -> Key {
        gateway.parts().chain(Key::from(self.to_string()).parts()).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundle { day, job } => write!(f, "{JOBS}/{day}/{job}.zip"),
            Self::Segment { month, offset } => write!(f, "{AUDIT}/{month}/{offset:012}.jsonl"),
            Self::Checkpoint { seq, file } => {
                write!(f, "{CHECKPOINTS}/{seq:012}.{}", file.ending())
            }
            Self::PublicKey(id) => write!(f, "{KEYS}/{id}.json"),
        }
    }
}
