//! Verifies an evidence bundle, offline and without any recorder code.
//!
//! A [`Verifier`] reads a [`Source`] (a zip, a folder or bytes in memory) once, in bounded memory,
//! and gives a [`Verdict`]. Whatever is wrong, an unreadable file included, is a [`Finding`] in
//! that verdict. On `wasm32-unknown-unknown` the sources in memory work without threads or files.
//!
//! A pack, which holds the jobs of a whole period, is a [`fleet::Collection`].
//!
//! Only a PASS gives a [`Verified`]. Recorded text is untrusted even then, so print it through
//! [`printable`]. This crate is the only dependency that you need: the types that a reader meets
//! are at its top, and the crates below it, such as [`mod@format`], are re-exported whole.
//!
//! ```
//! use evidence_verify::{Defect, Source, Verifier};
//!
//! let verdict = Verifier::default().verify(Source::Zip(b"PK\x03\x04 and no more"));
//! assert!(!verdict.passed());
//! assert_eq!(verdict.findings()[0].defect, Defect::ZipCutShort);
//! println!("{verdict}");
//! ```
//!
//! The verifier reads zips itself, because a general reader forgives what must be refused, such as
//! a name that occurs twice. Callers see the events during the pass that verifies them, so what is
//! shown is what was verified.

mod anchors;
mod batch;
mod checks;
mod compare;
mod confirm;
mod container;
mod defect;
mod finding;
pub mod fleet;
mod limits;
mod note;
mod resave;
mod run;
mod stream;
mod trust;
mod trusted_key;
mod verdict;
mod verifier;

pub use anchors::{Anchors, Inclusion, TimestampCheck};
pub use batch::{in_parallel, in_parallel_on};
pub use compare::{ComparisonError, compare_checkpoints};
pub use confirm::{Confirmation, Exhibit, Likeness, Match, Subject};
pub use container::Part;
pub use defect::{Check, Defect};
pub use evidence_bundle_format::{
    Body, Decision, Event, EventKind, Events, FileEntry, Files, Gaps, InvalidJobId,
    InvalidTimestamp, JobEndSignature, JobFacts, JobId, Manifest, SignerInfo, SnapshotFile,
    Timestamp, Usage, printable, printable_lines, schema,
};
pub use evidence_canonical_json::{Kind, Text, Value};
pub use evidence_hash_chain::{Digest, InvalidDigest};
pub use evidence_signing::{EncodingError, KeyId, PublicKey, Signature};
pub use evidence_tlog::{
    Checkpoint, ConsistencyProof, Inconsistency, SignedCheckpoint, SyntaxError,
};
pub use finding::Finding;
pub use limits::Limits;
pub use note::Note;
pub use resave::Resave;
pub use trust::{Trust, TrustError};
pub use trusted_key::{InvalidTrustedKey, TrustedKey};
pub use verdict::{Completeness, Integrity, Origin, Verdict, Verified};
pub use verifier::{Source, Verifier};
pub use {
    evidence_bundle_format as format, evidence_canonical_json as json,
    evidence_hash_chain as chain, evidence_signing as signing, evidence_tlog as tlog,
};
