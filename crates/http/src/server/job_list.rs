//! The jobs that a search found. Every recorded text here goes through [`text`].

use evidence_bundle_format::{mask, printable};
use evidence_index::{ListedJob, Listing};
use evidence_page::served_step;
use evidence_replay::words::{count, number};
use maud::{Markup, html};

use crate::pages::list_href;

const MOST_FILES: usize = 3;
const OPEN_MATCHES: usize = 3;
const DEEPEST: usize = 3;
const TEXT_BYTES: usize = 600;

/// `given` are the search's parameters.
pub(super) fn section(listing: &Listing, given: &[(&str, &str)]) -> Markup {
    let filters = || given.iter().copied().filter(|(name, _)| *name != "cursor");
    let is_filtered = filters().any(|(name, _)| name != "limit");
    let is_first = filters().count() == given.len();
    let (jobs, doubtful) = (count(listing.jobs.len() as u64, "job"), &listing.may_hide_a_match);
    html! {
        p #count {
            b { @match (is_first, listing.next.is_some(), listing.jobs.is_empty()) {
                (true, _, true) if is_filtered => "No job matches",
                (true, _, true) => "No job has been recorded yet",
                (true, false, _) => { (jobs) @if is_filtered { " found" } },
                (true, true, _) => { "The newest " (jobs) @if is_filtered { " found" } },
                (false, ..) => { (jobs) " from further back" },
            } }
            @if is_filtered { a href="/" { "Clear the filters" } }
        }
        @for note in &listing.notes { p.notice.caution { (text(note)) } }
        @if !listing.jobs.is_empty() {
            ol #jobs .card.jobs { @for (depth, job) in listing.nested() { (row(depth, job)) } }
        }
        nav.pager aria-label="Pages of jobs" {
            @if !is_first { a href=(list_href(filters())) { "← Newest jobs" } }
            @if let Some(next) = listing.next.as_ref().map(ToString::to_string) {
                a rel="next" href=(list_href(filters().chain([("cursor", next.as_str())]))) { "Older jobs →" }
            }
        }
        @if !doubtful.is_empty() {
            details #doubtful open[listing.jobs.is_empty()] {
                summary {
                    @if listing.more_may_hide_a_match { "More than " }
                    (count(doubtful.len() as u64, "other job")) " may hide a match, since a log does not show everything"
                }
                ol.card.jobs { @for job in doubtful { (row(0, job)) } }
            }
        }
    }
}

fn text(recorded: &str) -> Markup {
    let start = mask::clip(recorded, TEXT_BYTES);
    html! { bdi { (printable(start)) @if start.len() < recorded.len() { "…" } } }
}

fn row(depth: usize, job: &ListedJob) -> Markup {
    let tone = match job.status.as_str() {
        "succeeded" => "good",
        "running" => "model",
        "failed" | "damaged" => "error",
        _ => "caution",
    };
    let who = [("agent", &job.agent), ("user", &job.user), ("session", &job.session_key)];
    let who = who.into_iter().filter_map(|(name, value)| {
        Some((name, value.as_deref().filter(|value| !value.is_empty())?))
    });
    let files = &job.files_changed;
    html! {
        li data-depth=[(depth > 0).then_some(depth.min(DEEPEST))] {
            p.name {
                span.tag.(tone) { (text(&job.status)) }
                a.job href={ "/evidence/" (job.job_id) } { (job.job_id) }
                @for note in job.notes(depth > 0) {
                    @if Some(&note) != job.problem.as_ref() { span.tag.note.caution { (text(&note)) } }
                }
            }
            @if let Some(started) = &job.started_at { time { (text(&to_the_second(started))) } }
            p.who { @for (name, value) in who {
                // Tab stops only once for each job. A keyboard user has the form for these filters.
                span { (name) " " a href=(list_href([(name, value)])) tabindex="-1" { (text(value)) } }
            } }
            p.sums {
                span { (count(job.events, "event")) }
                span title=(printable(&job.cost_in_words)) { "cost " (text(job.cost_in_brief())) }
            }
            @if !files.is_empty() || job.may_have_changed_more {
                p.files {
                    span { "files changed: " (job.files_in_words) }
                    @for file in files.iter().take(MOST_FILES) { code { (text(file)) } }
                    @if files.len() > MOST_FILES { "…" }
                }
            }
            @if let Some(problem) = &job.problem { p.problem.error { (text(problem)) } }
            (matches(job))
        }
    }
}

/// `2027-01-02 03:04:05 UTC`. A time of another form stays as it was recorded.
fn to_the_second(time: &str) -> String {
    let seconds = time.strip_suffix('Z').and_then(|time| time.split('.').next());
    seconds.map_or_else(|| time.to_owned(), |time| format!("{} UTC", time.replacen('T', " ", 1)))
}

fn matches(job: &ListedJob) -> Markup {
    let (open, folded) = job.matches.split_at(job.matches.len().min(OPEN_MATCHES));
    let all = job.matching_steps.unwrap_or(0);
    let list = |steps: &[evidence_index::MatchingStep]| {
        html! {
            ul { @for step in steps {
                @let [before, found, after] = step.parts().map(printable);
                li {
                    a href={ "/evidence/" (job.job_id) (served_step(usize::try_from(step.step).unwrap_or(usize::MAX))) } { (text(&step.label())) }
                    code { (before) mark { (found) } (after) }
                }
            } }
        }
    };
    html! {
        @if !open.is_empty() {
            .matches {
                (list(open))
                @if !folded.is_empty() {
                    details {
                        summary {
                            (count(all, "step")) " match"
                            @if all > job.matches.len() as u64 { "; these are the first " (number(job.matches.len() as u64)) }
                        }
                        (list(folded))
                    }
                }
            }
        }
    }
}
