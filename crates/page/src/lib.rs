//! A job as one self-contained, read-only web page, with its verdict first.
//!
//! The page has no script and loads nothing, and its [`content_security_policy`] allows its own
//! style sheet and no more. Recorded text is escaped, and its control characters are spelt out.
//! It stays under 25 MB, and says what it leaves out. A server keeps a [`Served`] instead, which
//! gives every step, a page at a time.
//!
//! ```
//! use evidence_replay::Inspection;
//! use evidence_verify::{Source, Verifier};
//!
//! let job = Inspection::of(&Verifier::default(), Source::Zip(b"not a zip"));
//! assert!(evidence_page::render(&job).contains("FAIL"));
//! ```

mod destination;
mod diffs;
mod faults;
mod job_page;
mod medium;
mod overview;
mod parts;
mod rows;
mod served;
mod shell;
mod step;
mod steps;
mod tables;
mod timeline;
mod verdict;

use evidence_replay::Inspection;

pub use destination::check_destination;
use job_page::{JobPage, Outline};
use medium::Medium;
pub use medium::served_step;
pub use rows::Filter;
pub use served::{Served, Wanted};
pub use shell::Shell;

/// The whole page. It shows the job's [diffs](Inspection::diffs) if `evidence-diff` has added them.
pub fn render(job: &Inspection) -> String {
    Shell::default().document(&job_page::title(job), body(job), Medium::File)
}

/// The policy that [`render`] puts in the page, for a server to send as a header too.
pub fn content_security_policy() -> String {
    Shell::default().policy(Medium::File)
}

/// The page's `<main>` element alone, for use inside a [`Shell`].
pub fn body(job: &Inspection) -> String {
    JobPage { job, outline: &Outline::of(job), medium: Medium::File }.whole_body()
}
