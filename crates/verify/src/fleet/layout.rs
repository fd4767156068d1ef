//! The names of an archive's objects, and what the small ones hold.

use evidence_bundle_format::{JobId, Manifest, SignerInfo, Timestamp};
use evidence_signing::{KeyId, PublicKey};
use evidence_tlog::InclusionProof;

pub(crate) const JOBS: &str = "jobs";
pub(crate) const AUDIT: &str = "audit";
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const KEYS: &str = "keys";

/// The folder that stands in a pack where an archive has a gateway's.
pub const PACK: &str = "evidence-pack";

/// A segment of the audit log ends with the line that takes it past this size.
pub const SEGMENT_BYTES: u64 = 4 << 20;
/// The most that is read of a segment. It leaves room for a very long last line.
pub const MAX_SEGMENT_BYTES: u64 = SEGMENT_BYTES + (16 << 20);

/// An object's name within its gateway's folder. Numbers are padded, so that names sort by age.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
pub enum Name {
    /// A job's export, under the day on which it ended.
    #[display("{JOBS}/{_0}/{_1}.zip")]
    Bundle(String, JobId),
    /// Whole lines of this month's audit file, from this byte on.
    #[display("{AUDIT}/{_0}/{_1:012}.jsonl")]
    Segment(String, u64),
    /// One file of the checkpoint whose last entry has this `seq`.
    #[display("{CHECKPOINTS}/{_0:012}.{}", _1.ending())]
    Checkpoint(u64, CheckpointFile),
    /// A key that signs checkpoints.
    #[display("{KEYS}/{_0}.json")]
    PublicKey(KeyId),
}

/// The files of one checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckpointFile {
    /// Ties the checkpoint to the log by its last entry.
    Proof,
    /// The checkpoint alone.
    Note,
    /// An authority's token for the note.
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

/// The objects of the checkpoint that ends with entry `seq`, in the order in which to write them.
pub fn checkpoint_objects(
    seq: u64,
    proof: &InclusionProof,
    timestamp: Option<Vec<u8>>,
) -> Vec<(Name, Vec<u8>)> {
    let contents =
        [Some(proof.to_string().into()), Some(proof.checkpoint.to_string().into()), timestamp];
    let files = CheckpointFile::ALL.into_iter().zip(contents);
    files.filter_map(|(file, bytes)| Some((Name::Checkpoint(seq, file), bytes?))).collect()
}

/// The object of a key that signs checkpoints.
pub fn key_object(key: PublicKey) -> Result<(Name, Vec<u8>), serde_json::Error> {
    let text = serde_json::to_string(&SignerInfo::from(key))? + "\n";
    Ok((Name::PublicKey(key.id()), text.into()))
}

/// The folder of a job: the UTC day on which it ended.
pub fn day_of(manifest: &Manifest) -> String {
    manifest.ended_at.parse().map_or_else(|_| "undated".to_owned(), Timestamp::day)
}

/// Whether a key names a bundle, whether or not it is in a gateway's folder.
pub fn is_bundle(key: &str) -> bool {
    key.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("zip"))
}

/// The folder of the pack that a key belongs to, if it does.
pub(crate) fn pack_of(key: &str) -> Option<&str> {
    Name::of(key).map(|(folder, _)| folder).filter(|folder| is_pack(folder))
}

pub(crate) fn is_pack(folder: &str) -> bool {
    folder.rsplit('/').next() == Some(PACK)
}

impl Name {
    /// Splits a key into its gateway's folder and its name, if it is one of ours.
    pub fn of(key: &str) -> Option<(&str, Self)> {
        let parts: Vec<_> = key.split('/').collect();
        // Such a key can be listed, but no gateway writes one.
        if parts.iter().any(|part| matches!(*part, "" | "." | ".."))
            || key.contains(|character: char| character.is_ascii_control())
        {
            return None;
        }
        let name = match parts[..] {
            [.., _, JOBS, day, file] => {
                Self::Bundle(day.into(), file.strip_suffix(".zip")?.parse().ok()?)
            }
            [.., _, AUDIT, month, file] => {
                Self::Segment(month.into(), file.strip_suffix(".jsonl")?.parse().ok()?)
            }
            [.., _, CHECKPOINTS, file] => {
                let (seq, ending) = file.split_once('.')?;
                let file = CheckpointFile::ALL.into_iter().find(|file| file.ending() == ending)?;
                Self::Checkpoint(seq.parse().ok()?, file)
            }
            [.., _, KEYS, file] => Self::PublicKey(file.strip_suffix(".json")?.parse().ok()?),
            _ => return None,
        };
        Some((key.strip_suffix(&format!("/{name}"))?, name))
    }

    /// Its key in this gateway's folder.
    pub fn under(&self, gateway: &str) -> String {
        format!("{gateway}/{self}")
    }
}
