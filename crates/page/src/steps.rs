//! The list of steps, in a bounded number of bytes.

use std::cmp::Reverse;
use std::collections::HashSet;

use evidence_replay::Details;
use evidence_replay::words::{count, number};
use maud::{Markup, PreEscaped, html};

use crate::JobPage;
use crate::medium::Medium;
use crate::rows::{Filter, Row};

/// A keyboard can leave the list at each group, and the browser lays out only the groups that are
/// in sight. `steps.css` assumes this size.
const ROWS_A_GROUP: usize = 25;

/// Some rows, each drawn as fully as there was room for.
pub(crate) struct List<'a> {
    page: &'a JobPage<'a>,
    rows: &'a [Row],
    drawn: Vec<Drawn>,
}

#[derive(Clone)]
enum Drawn {
    LeftOut,
    /// Only the row's line, of this size. It is drawn again later, so that the page is never in
    /// memory twice.
    Bare(usize),
    Whole(Box<str>),
}

impl JobPage<'_> {
    /// Shares out `bytes` among the rows. Each row first gets its one-line form, and then its
    /// details if there is room. The `wanted` step is served first, then the faults, and then the
    /// others by weight. A `linked` step gets its line early, so that the link has somewhere to
    /// land.
    pub(crate) fn list<'a>(
        &'a self,
        rows: &'a [Row],
        bytes: usize,
        wanted: Option<usize>,
        linked: &HashSet<usize>,
        details: impl Fn(usize) -> Option<Details>,
    ) -> List<'a> {
        let is_wanted = |row: Row| wanted.is_some_and(|step| row.has(step));
        // Among equals, those come first that are nearest to where the reader starts.
        let start = match self.medium {
            Medium::File => rows.len(),
            Medium::Served => rows.iter().position(|row| is_wanted(*row)).unwrap_or(0),
        };
        let order = |linked: &HashSet<usize>| {
            let mut order: Vec<_> = (0..rows.len()).collect();
            order.sort_by_cached_key(|&at| {
                let row = rows[at];
                let is_linked = row.steps().any(|step| linked.contains(&step));
                let weight = self.job.replay().weight(row.step);
                (
                    Reverse((is_wanted(row), row.fault.is_some(), is_linked, weight)),
                    at.abs_diff(start),
                )
            });
            order
        };
        let (mut drawn, mut used) = (vec![Drawn::LeftOut; rows.len()], 0);
        for at in order(linked) {
            let line = self.bare_row(rows[at]).0.len();
            // The last fifth is kept for details.
            if used + line > bytes / 5 * 4 {
                break;
            }
            (drawn[at], used) = (Drawn::Bare(line), used + line);
        }
        for at in order(&HashSet::new()) {
            let (row, Drawn::Bare(line)) = (rows[at], &drawn[at]) else { continue };
            let Some(PreEscaped(whole)) = self.whole_row(row, is_wanted(row), &details) else {
                continue;
            };
            used = used + whole.len() - line;
            if used > bytes && !is_wanted(row) {
                break;
            }
            drawn[at] = Drawn::Whole(whole.into());
        }
        List { page: self, rows, drawn }
    }
}

impl List<'_> {
    fn shown(&self) -> impl Iterator<Item = (&Row, &Drawn)> {
        self.rows.iter().zip(&self.drawn).filter(|(_, drawn)| !matches!(drawn, Drawn::LeftOut))
    }

    /// The heading and the filters. On a served page, `chosen` is the active filter. In a file, the
    /// style sheet takes that from the URL's fragment, so a link to a step shows all the steps
    /// again.
    pub(crate) fn heading(&self, chosen: Option<Filter>) -> Markup {
        let (all, steps) = (&self.page.outline.rows, self.page.job.replay().total());
        html! {
            h2 {
                "Steps " small {
                    (number(steps as u64))
                    @if all.len() < steps { ", with each result in its call’s row" }
                }
            }
            @for filter in Filter::ALL {
                @let name = filter.name();
                @let matching = all.iter().filter(|row| filter.matches(row)).count();
                @let shown = self.shown().filter(|(row, _)| filter.matches(row)).count();
                a.filter.none[matching == 0] #{ "show-" (name) }
                    href=(if chosen.is_some() { format!("?show={name}#steps") } else { format!("#show-{name}") })
                    aria-current=[(chosen == Some(filter)).then_some("true")]
                {
                    (format!("{filter:?}")) " " b {
                        @if chosen.is_none() && shown < matching { (number(shown as u64)) " of " }
                        (number(matching as u64))
                    }
                }
            }
            p.nothing { "No step matches this filter." }
        }
    }

    /// Adds the list to `out`, row by row, since it may be most of a large page.
    pub(crate) fn write(self, out: &mut String) {
        let shown: Vec<_> = self.shown().collect();
        *out += &self.omissions(shown.len()).0;
        *out += r#"<div class="card list">"#;
        let mut groups = shown.chunks(ROWS_A_GROUP).peekable();
        while let Some(group) = groups.next() {
            let skips = html! {
                a.skip href="#after-steps" { "Skip the steps" }
                @if let Some([(next, _), ..]) = groups.peek() {
                    a.skip.on href={ "#step-" (next.step) } { "Skip to step " (next.step) }
                }
            };
            out.extend([r#"<div class="group">"#, &skips.0]);
            for (row, drawn) in group {
                match drawn {
                    Drawn::Whole(whole) => *out += whole,
                    _ => *out += &self.page.bare_row(**row).0,
                }
            }
            *out += "</div>";
        }
        *out += r#"</div><div id="after-steps" tabindex="-1"></div>"#;
    }

    fn omissions(&self, shown: usize) -> Markup {
        let opening = self.drawn.iter().filter(|drawn| matches!(drawn, Drawn::Whole(_))).count();
        let rows = |rows: usize| count(rows as u64, "row");
        html! {
            @if opening < self.rows.len() {
                p #left-out .notice.caution {
                    b { "To stay light, this page leaves out the details of " (rows(shown - opening)) }
                    @if shown < self.rows.len() { b { ", and " (rows(self.rows.len() - shown)) " altogether" } }
                    @match self.page.medium {
                        Medium::Served => ". Each of those opens to a link that shows it in full.",
                        Medium::File => {
                            ". Trouble was kept first, then decisions and the user’s messages, "
                            "and then the newest steps. "
                            "The verdict and the figures cover the whole job. To see any step, run "
                            code { "kurahi evidence replay TARGET --step N" } " or "
                            code { "kurahi evidence serve" } "."
                        }
                    }
                }
            }
        }
    }
}
