//! Many jobs at once: which of them count, what they add up to, and how they stand against a policy.
//!
//! A [`Reading`] takes what is needed from one job in the pass that verifies it. A [`Survey`]
//! gathers the readings of bundles, packs, archives and stores, counts each run once and names the
//! jobs that it cannot count. It gives a policy's outcome, or a [`Report`]. None of this needs a
//! store, so it builds for WebAssembly.
//!
//! ```
//! use evidence_report::{Reading, Report, Survey};
//! use evidence_verify::fleet::Collection;
//! use evidence_verify::{Timestamp, Verifier};
//!
//! let (verifier, mut survey) = (Verifier::default(), Survey::default());
//! let folder = Collection::at("../../testdata/conformance/pass".as_ref(), &verifier.limits).unwrap();
//! let read = |verifier: &_, bundle: evidence_verify::Source<'_>| Reading::of(verifier, bundle, None, |_| {});
//! let checked = folder.check(&verifier, read, |bundle, _| survey.add_bundle(bundle));
//! survey.add_fleet("the examples", &checked);
//! assert!(Report::of(survey, None, Timestamp::now()).csv().starts_with("jobId,agent,"));
//! ```

mod chart;
mod figures;
mod page;
mod reading;
mod report;
mod spreadsheet;
mod survey;

pub use figures::{Cost, Figures, JobRow};
pub use reading::{Choice, Reading};
pub use report::Report;
pub use survey::{Checked, Survey, Uncounted};
