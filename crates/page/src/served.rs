//! A job's page from a server, which gives the steps a page at a time.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::OnceLock;

use evidence_replay::words::number;
use evidence_replay::{Details, Inspection, read_line};
use maud::{Markup, html};

use crate::job_page::{JobPage, Outline, title};
use crate::medium::Medium;
use crate::rows::{Filter, Row};

const ROWS_A_PAGE: usize = 200;
const LIST_BYTES: usize = 3 << 20;

/// The steps that a reader asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// A page, from 1, of those that a filter chooses. One past the end is the last.
    Page(Filter, usize),
    /// The page that has this step, with the step open. One past the end is the last.
    Step(usize),
}

/// A job that is ready to be served. It is made once, for any number of requests.
#[derive(Debug)]
pub struct Served {
    job: Inspection,
    outline: Outline,
    above: String,
    below: String,
    first_steps: OnceLock<String>,
}

impl Served {
    /// Takes a job, of which the [headlines](evidence_replay::Keep::Headlines) are enough.
    pub fn new(job: Inspection) -> Self {
        let outline = Outline::of(&job);
        let page = JobPage { job: &job, outline: &outline, medium: Medium::Served };
        let (above, below) = (page.above().0, page.below().0);
        Self { job, outline, above, below, first_steps: OnceLock::new() }
    }

    /// The job.
    pub fn job(&self) -> &Inspection {
        &self.job
    }

    /// The page's title.
    pub fn title(&self) -> String {
        title(&self.job)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let lines = self.job.diffs().iter().flat_map(|change| &change.lines);
        let diffs: usize = lines.map(|(_, line)| line.len()).sum();
        let log = self.job.replay().bytes();
        log + log.min(LIST_BYTES) + diffs + self.above.len() + self.below.len()
    }

    /// The page's `<main>` element. `line_of` is asked for the lines that the job has not kept, and
    /// must give the very ones that were verified. If it cannot, there is no page.
    pub fn body(
        &self,
        wanted: Wanted,
        line_of: impl Fn(usize) -> Option<String>,
    ) -> Option<String> {
        let is_first = wanted == Wanted::Page(Filter::All, 1);
        let around = |steps: &str| ["<main>", &self.above, steps, &self.below, "</main>"].concat();
        if let Some(steps) = self.first_steps.get().filter(|_| is_first) {
            return Some(around(steps));
        }
        let steps = self.steps(wanted, line_of)?;
        Some(around(if is_first { self.first_steps.get_or_init(|| steps) } else { &steps }))
    }

    fn steps(&self, wanted: Wanted, line_of: impl Fn(usize) -> Option<String>) -> Option<String> {
        let (all, replay) = (&self.outline.rows, self.job.replay());
        if all.is_empty() {
            return Some(String::new());
        }
        let (filter, page, step) = match wanted {
            Wanted::Page(filter, page) => (filter, page, None),
            Wanted::Step(step) => {
                let place = all.iter().position(|row| row.has(step)).unwrap_or(all.len());
                (Filter::All, place / ROWS_A_PAGE + 1, Some(step))
            }
        };
        let matching: Vec<_> = all.iter().copied().filter(|row| filter.matches(row)).collect();
        let pages = matching.len().div_ceil(ROWS_A_PAGE).max(1);
        let page = page.clamp(1, pages);
        let rows = matching.chunks(ROWS_A_PAGE).nth(page - 1).unwrap_or_default();
        let job_page = JobPage { job: &self.job, outline: &self.outline, medium: Medium::Served };
        let is_whole = Cell::new(true);
        let list = job_page.list(rows, LIST_BYTES, step, &HashSet::new(), |step| {
            let details =
                replay.read(step, Details::of).or_else(|| read_line(&line_of(step)?, Details::of));
            is_whole.set(is_whole.get() && details.is_some());
            details
        });
        let pager = html! { @if pages > 1 { (pager(filter, page, pages, rows)) } };
        let mut out = r#"<section id="steps">"#.to_owned();
        out.extend([list.heading(Some(filter)).0.as_str(), &pager.0]);
        if let Some(step) = step.filter(|step| *step > replay.total()) {
            out += &html! { p #{ "step-" (step) } .notice.caution { "This job has no step " (step) ". These are its last steps." } }.0;
        }
        list.write(&mut out);
        is_whole.get().then(|| out + &pager.0 + "</section>")
    }
}

fn pager(filter: Filter, page: usize, pages: usize, rows: &[Row]) -> Markup {
    let link = |to: usize, name, rel: Option<&str>| {
        html! {
            @if to != page && (1..=pages).contains(&to) {
                a href={ "?show=" (filter.name()) "&page=" (to) "#steps" } rel=[rel] { (name) }
            } @else { span { (name) } }
        }
    };
    let [first, last] =
        [rows.first(), rows.last()].map(|row| number(row.map_or(0, |row| row.step as u64)));
    html! {
        nav.pager aria-label="Pages of steps" {
            (link(1, "First", None)) (link(page - 1, "Previous", Some("prev")))
            b { "Page " (number(page as u64)) " of " (number(pages as u64)) ": steps " (first) " to " (last) }
            (link(page + 1, "Next", Some("next"))) (link(pages, "Last", None))
            form action="#" { label { "Go to step " input name="step" type="number" min="1" required; } }
        }
    }
}
