use evidence_bundle_format::{JobId, Timestamp, printable};
use evidence_signing::KeyId;

/// Something that an auditor should know, but that does not fail the bundle. It displays as one
/// line that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Note {
    /// Neither a signature nor the log vouches for these manifest fields.
    #[display("unsigned manifest fields, which prove nothing: {}", printable(_0))]
    UnsignedFields(Box<str>),
    /// The export was signed by another key than the job's end.
    #[display("a second key signed the export, and it alone vouches for the files beside the log")]
    TwoSigners,
    /// The slice lacks audit entries that the log links, as an honest export may.
    #[display("linked audit entries absent from the slice: {count}, the first with seq {first}")]
    AuditEntriesAbsent {
        /// How many.
        count: u64,
        /// The `seq` of the first.
        first: u64,
    },
    /// The bundle has the hash but not the contents of this many files.
    #[display("files with a hash but no contents in the bundle: {_0}")]
    ContentsLeftOut(u64),
    /// The bundle has this many snapshot objects that neither the index nor an event asks for.
    #[display("snapshot objects that the index does not include: {_0}")]
    SpareObjects(u64),
    /// The run went on in this job, whose log is not at hand.
    #[display("the run goes on in linked job {_0}, which is not here")]
    LinkedJobAbsent(JobId),
    /// The end of the run does not give this linked job's root.
    #[display(
        "the run's end lacks the root of linked job {_0}, so its signature, proof and timestamp do not cover that log"
    )]
    LinkedJobUnbound(JobId),
    /// A log that is still being written ends in this many bytes of an unfinished line.
    #[display("the log ends in {_0} bytes of an unfinished line")]
    TornLine(u64),
    /// The bundle has a timestamp, but no authority was given to check it against.
    #[display("its timestamp was not checked, as no authority's certificate was given")]
    UncheckedTimestamp,
    /// This signer is trusted because the job was timestamped before this, its end.
    #[display(
        "key {_0} ends at {_1}; the log is older than that, but the files beside it are not dated"
    )]
    EndedKey(KeyId, Timestamp),
    /// There are more findings than the limit, so the verifier stopped.
    #[display("there are more problems than those listed")]
    MoreFindings,
}

impl serde::Serialize for Note {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}
