//! Checks jobs against an auditor's rules. It needs no store, and builds for WebAssembly.
//!
//! A [`Policy`] is read from JSON5. A [`Judge`] follows one job's events beside its account and
//! gives a [`Judgement`]. A [`Compliance`] gathers the judgements of verified jobs, and what is
//! known of the jobs that have no log.
//!
//! ```
//! use evidence_policy::{Compliance, Judge, Policy};
//! use evidence_replay::Account;
//! use evidence_verify::{Source, Verifier};
//!
//! let policy = Policy::from_bytes(b"{rules: [{name: 'no wipes', args: 'rm -rf /', never: true}]}")?;
//! let (mut account, mut judge) = (Account::default(), Judge::new(&policy));
//! let zip = Source::Path("../../testdata/conformance/pass/honest.zip".as_ref());
//! let verdict = Verifier::default().verify_with(zip, |event| {
//!     account.observe(event);
//!     judge.observe(event, &account);
//! });
//! let mut compliance = Compliance::new(&policy);
//! match verdict.verified() {
//!     Some(verified) => compliance.add(verified.manifest().job_id.as_str(), judge.finish(&account)),
//!     None => compliance.add_unread("honest.zip", "it failed verification"),
//! }
//! assert!(compliance.passed());
//! assert_eq!(compliance.notes(), [r#"rule "no wipes" matched nothing"#]);
//! # Ok::<(), evidence_policy::PolicyError>(())
//! ```

mod arguments;
mod compliance;
mod file_pattern;
mod finding;
mod fit;
mod judge;
mod judgement;
mod policy;
mod rule;

pub use compliance::{Compliance, Record, Removal};
pub use finding::{Finding, Severity};
pub use judge::Judge;
pub use judgement::Judgement;
pub use policy::{Policy, PolicyError};
