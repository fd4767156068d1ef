//! Catches a deleted job, and a history rewritten by the key's own holder.
//!
//! A [`Ledger`] keeps a Merkle tree over a store's audit log. It signs checkpoints of that tree,
//! has them timestamped, and proves that a job's end is under one. It also checks the store's jobs
//! against what the audit log says of them.
//!
//! ```
//! use evidence_ledger::Ledger;
//! use evidence_store::{NewEntry, Store};
//!
//! let home = tempfile::tempdir()?;
//! let store = Store::at(home.path());
//! let ledger = Ledger::new(store.clone());
//! store.audit().append(&NewEntry::new("policy.reload", "ok"))?;
//! let kept = ledger.checkpoint(&store.key()?)?.checkpoint;
//!
//! store.audit().append(&NewEntry::new("policy.reload", "denied"))?;
//! assert!(ledger.check_history(&[kept.clone()], None)?.ok);
//! std::fs::remove_dir_all(home.path().join("audit"))?;
//! assert!(!ledger.check_history(&[kept], None)?.ok);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The tree's files
//!
//! They are in `evidence-state/tree/`. They are not a cache: once a gateway has removed a month of
//! its audit log, nothing else links the checkpoints before and after.
//!
//! - `hashes` has the tree's hashes, 64 bytes for each entry.
//! - `checkpoints.jsonl` has every checkpoint, and where its last line is.
//! - `job-ends.jsonl` has a copy of each job's end entry, so that a job which outlives its month
//!   can still be proved. A copy counts only if it hashes to its leaf.
//! - `timestamps.jsonl` has each timestamped checkpoint with its token.
//!
//! The first checkpoint reads the whole log, and later ones only its new lines. A recovery keeps
//! the earlier files in `evidence-state/trees-before-recovery/`.

mod backup;
mod error;
mod excerpt;
mod growth;
mod hashes;
mod head;
mod held;
mod history;
mod inventory;
mod job_ends;
mod job_proof;
mod journal;
mod keys;
mod ledger;
mod placement;
mod recovery;
mod stamps;
mod trust_file;

pub use backup::Backup;
pub use error::LedgerError;
pub use evidence_bundle_format::audit::{AuditedJob, LogId, Loss, NamedJob, Standing};
pub use held::{read_checkpoint, read_consistency_proof};
pub use history::{HeldVerdict, History, TreeSummary};
pub use inventory::{CheckedJob, StoreReport};
pub use job_proof::JobProof;
pub use keys::{RetiredKey, Rotation};
pub use ledger::{Checkpointed, Ledger};
pub use recovery::Recovery;
pub use trust_file::TrustFile;
