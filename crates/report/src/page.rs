//! A report as one self-contained page, made to be printed.

use evidence_page::Shell;
use evidence_verify::printable;
use maud::{Markup, html};

use crate::chart::{self, Series};
use crate::{Figures, Report};

const ENDINGS: [Series; 3] = [
    ("call", "succeeded", |day| day.succeeded),
    ("caution", "ended otherwise", |day| day.other),
    ("error", "failed", |day| day.failed),
];
const TOKENS: [Series; 1] = [("model", "tokens", |day| day.usage.total.unwrap_or(0))];

impl Report {
    /// The whole page. It loads nothing, and its recorded text is escaped.
    pub fn page(&self) -> String {
        let title = format!(
            "Agent activity{}",
            self.period().map(|it| format!(", {it}")).unwrap_or_default()
        );
        let tokens = if self.total.usage_incomplete {
            "Tokens by day, as far as they are known"
        } else {
            "Tokens by day"
        };
        let tone = match (self.passed, self.is_trusted) {
            (true, true) => "good",
            (true, false) => "caution",
            (false, _) => "error",
        };
        let body = html! {
            main #report {
                h1 { (title) }
                p.aside {
                    "Made at " (self.created_at) ". A job counts on the UTC day on which it began."
                    @if let Some(filters) = &self.filters { " Only jobs with " code { (printable(filters)) } "." }
                }
                .notice .(tone) {
                    p #overall { b { (self.word()) } ": " (self.reason()) }
                    @for checked in &self.checked {
                        p.aside { bdi { (printable(&checked.name)) } ": " (printable(&checked.verdict)) }
                    }
                    @for note in &self.notes { p.aside { "Note: " (note) } }
                }
                (chart::by_day("Jobs by day", &self.days, &ENDINGS))
                (chart::by_day(tokens, &self.days, &TOKENS))
                (self.agents_table())
                @if !self.uncounted.is_empty() {
                    section #uncounted {
                        h2 { "Not counted" }
                        ul { @for job in &self.uncounted {
                            li { code { (printable(&job.name)) } ": " bdi { (printable(&job.reason)) } }
                        } }
                    }
                }
                footer {
                    "A figure is a lower bound where a log has a gap, a program may have changed files "
                    "unseen, or tokens were not reported or priced. A file counts once for each job that "
                    "changed it. This page is not signed, so keep the evidence with it."
                }
            }
        };
        Shell { style: include_str!("report.css"), ..Shell::default() }
            .around(&title, &body.into_string())
    }

    fn agents_table(&self) -> Markup {
        let row = |name: &str, figures: &Figures| {
            html! {
                tr {
                    td data-label="Agent" { bdi { (name) } }
                    @for (heading, cell) in Figures::HEADINGS.iter().zip(figures.in_words()) {
                        td.figure data-label=(heading) { (cell) }
                    }
                }
            }
        };
        html! {
            section {
                h2 { "By agent" }
                .card.table tabindex="0" { table {
                    thead { tr { th { "Agent" } @for heading in Figures::HEADINGS { th.figure { (heading) } } } }
                    tbody { @for (name, figures) in self.rows() { (row(&name, figures)) } }
                    tbody.total { (row("All agents", &self.total)) }
                } }
            }
        }
    }
}
