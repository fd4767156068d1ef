//! What a job did to files: as a [`Patch`] that `git apply -R` undoes, as masked diffs for people,
//! and as the files' earlier contents.
//!
//! All of it comes from [`Changes`], which needs a sound record, and takes only contents that match
//! the digests in it.
//!
//! ```no_run
//! use evidence_diff::Changes;
//! use evidence_replay::Inspection;
//! use evidence_verify::{Source, Verifier};
//!
//! let (verifier, bundle) = (Verifier::default(), Source::Path("job.zip".as_ref()));
//! let job = Inspection::of(&verifier, bundle);
//! let changes = Changes::in_bundle(&job, &verifier, bundle)?;
//! print!("{}", changes.patch(&[])?.text);
//! let before = changes.earlier("src/main.rs")?;
//! # Ok::<(), evidence_diff::DiffError>(())
//! ```

mod changes;
mod error;
mod git;
mod hunks;
mod masking;
mod patch;
mod shown;

pub use changes::Changes;
pub use error::{DiffError, Obstacle};
pub use patch::{Patch, Remark};
pub use shown::{with_bundle_diffs, with_stored_diffs};
