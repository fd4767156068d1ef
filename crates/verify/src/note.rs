use std::fmt;

use evidence_bundle_format::{Timestamp, printable};
use evidence_signing::KeyId;

/// Something that an auditor should know, but that does not fail the bundle. It displays as one
/// line that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// Neither a signature nor the log vouches for these manifest fields.
    UnsignedFields(Box<str>),
    /// The export was signed by another key than the job's end.
    TwoSigners,
    /// The slice lacks audit entries that the log links, as an honest export may.
    AuditEntriesAbsent {
        /// How many.
        count: u64,
        /// The `seq` of the first.
        first: u64,
    },
    /// The bundle has the hash but not the contents of this many pre-edit files.
    ContentsLeftOut(u64),
    /// The bundle has this many snapshot objects that the index does not include.
    SpareObjects(u64),
    /// A log that is still being written ends in this many bytes of an unfinished line.
    TornLine(u64),
    /// The bundle has a timestamp, but no authority was given to check it against.
    UncheckedTimestamp,
    /// This signer is trusted because the job was timestamped before this, its end.
    EndedKey(KeyId, Timestamp),
    /// There are more findings than the limit, so the verifier stopped.
    MoreFindings,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsignedFields(names) => {
                write!(f, "unsigned manifest fields, which prove nothing: {}", printable(names))
            }
            Self::TwoSigners => f.write_str(
                "a second key signed the export, and it alone vouches for the files beside the log",
            ),
            Self::AuditEntriesAbsent { count, first } => write!(
                f,
                "linked audit entries absent from the slice: {count}, the first with seq {first}"
            ),
            Self::ContentsLeftOut(count) => {
                write!(f, "pre-edit files with a hash but no contents in the bundle: {count}")
            }
            Self::SpareObjects(count) => {
                write!(f, "snapshot objects that the index does not include: {count}")
            }
            Self::TornLine(bytes) => {
                write!(f, "the log ends in {bytes} bytes of an unfinished line")
            }
            Self::UncheckedTimestamp => f.write_str(
                "its timestamp was not checked, as no authority's certificate was given",
            ),
            Self::EndedKey(key, end) => write!(
                f,
                "key {key} ends at {end}; the log is older than that, but the files beside it are not dated"
            ),
            Self::MoreFindings => f.write_str("there are more problems than those listed"),
        }
    }
}

impl serde::Serialize for Note {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}
