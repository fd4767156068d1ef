//! The table of every check, and of everything that each can find wrong with a bundle.

use serde::Serialize;

/// What a check holds the bundle against.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// The bundle alone. Such checks decide its integrity.
    Bundle,
    /// Something that the auditor supplied.
    Auditor,
}

/// Declares each check as `Name(basis, JSON field, title) { its defects }`.
macro_rules! checks {
    ($($(#[$doc:meta])* $check:ident($basis:ident, $field:literal, $title:literal) {
        $($variant:ident: $message:literal $(=> $advice:literal)?,)*
    })*) => {
        /// One of the format's eight checks, that of the proof, or one against what the auditor
        /// supplied. It displays as its title.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Check {
            $($(#[$doc])* #[display($title)] $check,)*
        }

        impl Check {
            /// Every check. Each must pass, or not apply, for a PASS.
            pub const ALL: &[Self] = &[$(Self::$check,)*];

            pub(crate) fn basis(self) -> Basis {
                match self { $(Self::$check => Basis::$basis,)* }
            }

            /// Its name in a verdict's JSON.
            pub(crate) fn field(self) -> &'static str {
                match self { $(Self::$check => $field,)* }
            }
        }

        /// A kind of fault. It serializes as its name in kebab case, which is stable.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Defect {
            $($(#[doc = $message] #[display($message)] $variant,)*)*
        }

        impl Defect {
            /// Every defect.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The check that it fails.
            pub fn check(self) -> Check {
                match self {
                    $($(Self::$variant)|* => Check::$check,)*
                }
            }

            /// What to do about it, where it usually has an innocent cause.
            pub fn advice(self) -> Option<&'static str> {
                match self {
                    $($(Self::$variant => [$($advice)?].first().copied(),)*)*
                }
            }
        }
    };
}

checks! {
    /// Each line of the log follows from the one before.
    Chain(Bundle, "chainOk", "Hash chain") {
        MalformedEvent: "the line is not an event",
        WrongSeq: "`seq` does not rise by one",
        WrongPrev: "`prev` is not the hash of the line before",
        WrongHash: "`hash` is not that of the line's contents",
    }
    /// The log is one whole job, and the manifest tells the truth about it.
    Root(Bundle, "rootOk", "Root and count") {
        NoLog: "the bundle has no log, or an empty one",
        MisplacedEvent: "the event is out of place",
        NoJobEnd: "the log does not end with job.end",
        WrongJobId: "the event belongs to another job",
        WrongCount: "the number of events is not the signed one",
        WrongRoot: "the last hash is not the signed one",
        ManifestDisagrees: "the manifest differs from the log",
    }
    /// The container has one reading, and holds exactly the listed files.
    Files(Bundle, "filesOk", "Files") {
        Unreadable: "it could not be read",
        OverLimit: "a limit is exceeded" => "If the bundle really is this large, raise the limit.",
        NotAZip: "this is neither a zip nor a folder"
            => "Give the bundle's zip, or the folder that holds manifest.json.",
        ZipCutShort: "the zip is incomplete, as after a half-finished download"
            => "Download or copy it again.",
        ZipStrayBytes: "the zip holds stray bytes that no signature covers"
            => "Ask for the bundle as it was exported.",
        ZipOverlap: "entries of the zip overlap",
        ZipHeadersDisagree: "the zip's headers disagree",
        ZipDamaged: "the zip is damaged" => "Download or copy it again.",
        ZipUnsupported: "the zip uses a feature that a bundle may not"
            => "Unpack it with the tool that made it, and verify the folder.",
        UnsafeName: "the name is not a plain path inside the bundle",
        DuplicateName: "two entries unpack to the same name",
        SpecialFile: "this is a symbolic link or a special file",
        FolderWithData: "a folder entry carries data",
        NoManifest: "there is no manifest.json"
            => "A job has one only once it has ended or been sealed.",
        SeveralBundles: "this holds several bundles" => "Verify each by its own path.",
        MissingFile: "a listed file is missing",
        UnlistedFile: "the manifest does not list this file",
        MacosFile: "macOS made this file, and the manifest does not list it"
            => "Delete every .DS_Store, ._* and __MACOSX, or verify the zip as it was exported.",
        WindowsFile: "Windows made this file, and the manifest does not list it"
            => "Delete it, or verify the zip as it was exported.",
        JarFile: "`jar` made this file, and the manifest does not list it"
            => "Pack the bundle with `jar --no-manifest`, or verify the zip as it was exported.",
        FileResaved: "the file was saved again as text"
            => "An editor, Git or a text-mode transfer does this. Get a byte-for-byte copy.",
        FileSize: "the file's size is not the signed one",
        FileHash: "the file's SHA-256 is not the signed one",
    }
    /// The key id is that of the key.
    Signer(Bundle, "keyIdOk", "Key id") {
        UnknownAlgorithm: "the signature algorithm is unknown",
        WrongKeyId: "the key id is not that of the public key",
    }
    /// The manifest is well formed, and its signature verifies.
    Signature(Bundle, "signatureOk", "Signature") {
        MalformedManifest: "the manifest is malformed",
        UnknownVersion: "the format's version is unknown" => "A newer verifier may read it.",
        UnsignableName: "a listed name cannot be covered by the signature",
        BadSignature: "the signature does not verify",
    }
    /// The signature made when the job ended verifies.
    Recorded(Bundle, "recordedOk", "Job-end signature") {
        NoJobEndSignature: "this export lacks `recorded`, its job-end signature",
        JobEndDisagrees: "the job-end signature is for another log",
        BadJobEndSignature: "the job-end signature does not verify",
    }
    /// The audit entries hash, chain and agree with the log's links.
    AuditSlice(Bundle, "auditSliceOk", "Audit slice") {
        NoAuditSlice: "the log links an audit entry, but the export has no audit slice",
        MalformedAuditEntry: "the line is not an audit entry",
        WrongAuditHash: "`hash` is not that of the audit entry's contents",
        AuditOutOfOrder: "the audit entries' `seq` does not rise",
        WrongAuditPrev: "`prev` is not the hash of the audit line before",
        AuditLinkDisagrees: "an audit entry differs from the log's link to it",
    }
    /// The snapshot index agrees with the log and with the objects.
    Snapshots(Bundle, "snapshotsOk", "Snapshots") {
        NoSnapshotIndex: "the log has a snapshot, but the export has no snapshot index",
        MalformedIndex: "the snapshot index is malformed",
        IndexDisagrees: "the snapshot index differs from the log's snapshot events",
        MissingObject: "a snapshot object that the index includes is missing",
        MisnamedObject: "the snapshot object does not hash to its name",
    }
    /// The job's end is under a signed checkpoint of the audit log.
    Proof(Bundle, "proofOk", "Audit proof") {
        IncompleteProof: "the files under audit-proof/ are not all there, or not as signed",
        MalformedProof: "the proof is malformed",
        ProofOfOtherEntry: "the proof's audit entry is not the end of this job",
        NotIncluded: "the proof does not lead from the audit entry to its checkpoint",
        BadCheckpointSignature: "neither a signer of the bundle nor a trusted key signed the checkpoint",
        OtherCheckpointStamped: "the timestamped checkpoint is not that of the proof",
    }
    /// Every signer is trusted.
    Trust(Auditor, "trustedOk", "Trusted signer") {
        UndatedKey: "the signing key has an end, and no verified timestamp dates the job"
            => "If the bundle has a timestamp, give its authority's certificate.",
        EndedKey: "the job was not timestamped before the signing key's end",
        UntrustedStamp: "no key that was trusted at the time signed the timestamped checkpoint",
        UntrustedKey: "the signing key is not trusted"
            => "Ask the operator, by a channel that you trust, whether this key is theirs.",
    }
    /// That checkpoint is of the same history as those that the auditor holds.
    Checkpoint(Auditor, "checkpointOk", "Your checkpoint") {
        NoProof: "the bundle has no proof that could tie it to your checkpoint"
            => "Only an export has one, and only of a job whose end is in the audit log.",
        Untied: "the bundle is not tied to your checkpoint",
        OtherHistory: "the bundle contradicts your checkpoint",
        UnknownCheckpointKey: "no known key signed your checkpoint"
            => "If the operator has changed keys, give their trust file. If not, the checkpoint is damaged.",
    }
    /// A trusted authority has timestamped that checkpoint.
    Timestamp(Auditor, "timestampOk", "Timestamp") {
        NoTimestamp: "the bundle has no timestamp"
            => "An export has one if the operator has set a timestamp authority, and it answered.",
        BadTimestamp: "the timestamp does not verify",
    }
}
