//! A job as one self-contained, read-only web page, with its verdict first.
//!
//! The page has no script and loads nothing, and its [`content_security_policy`] allows its own
//! style sheet and no more. Recorded text is escaped, and its control characters are spelt out.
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
mod overview;
mod parts;
mod shell;
mod steps;
mod tables;
mod timeline;
mod verdict;

use evidence_bundle_format::printable;
use evidence_replay::Inspection;
use maud::html;

pub use destination::check_destination;
pub use shell::Shell;

/// The whole page. It shows the job's [diffs](Inspection::diffs) if `evidence-diff` has added them.
pub fn render(job: &Inspection) -> String {
    let id = job.replay().account().summary.job_id.as_deref().unwrap_or("unknown");
    let title = format!("{}: job {}", job.verdict().word(), printable(id));
    Shell::default().around(&title, &body(job))
}

/// The policy that [`render`] puts in the page, for a server to send as a header too.
pub fn content_security_policy() -> String {
    Shell::default().content_security_policy()
}

/// The page's `<main>` element alone, for use inside a [`Shell`].
pub fn body(job: &Inspection) -> String {
    let (replay, account) = (job.replay(), job.replay().account());
    let main = html! {
        main {
            (verdict::banner(job))
            @if replay.total() > 0 {
                @if !job.is_sound() { p.notice.error { (Inspection::WARNING) } }
                (overview::heading(job))
                (timeline::section(replay))
                (overview::exchange(account))
                (steps::section(replay))
                (tables::files(account))
                (diffs::section(job.diffs()))
                (tables::decisions(account))
                (tables::tools(account))
                (tables::cost(account))
            }
            (verdict::small_print())
        }
    };
    main.into_string()
}
