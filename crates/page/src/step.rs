//! One row of the list: a line that opens to show its steps in full.

use evidence_replay::words::duration;
use evidence_replay::{Details, Headline, Outcome, Tone, Topic};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{clipped, tone_class, within};
use crate::rows::Row;
use crate::{JobPage, diffs};

const NAME_BYTES: usize = 200;
const HEADLINE_BYTES: usize = 1 << 10;
const FIELD_BYTES: usize = 100 << 10;
const STEP_BYTES: usize = 1 << 20;

impl JobPage<'_> {
    /// A row without its details. In a file it does not open, and a server's opens to a link to them.
    pub(crate) fn bare_row(&self, row: Row) -> Markup {
        let result = html! { @if let Some(result) = row.result { span #{ "step-" (result) } {} } };
        html! {
            @match self.medium {
                Medium::File => div #{ "step-" (row.step) } .(classes(row)) { (result) .line { (self.line(row)) } },
                Medium::Served => details #{ "step-" (row.step) } .(classes(row)) {
                    summary.line { (self.line(row)) }
                    (result)
                    p.whole { a href=(self.medium.step_href(row.step)) { "Show step " (row.step) " in full" } }
                },
            }
        }
    }

    /// A row that opens to show its details, or `None` if some cannot be read. The ids are inside
    /// it, because a browser opens a row when a link points into it.
    pub(crate) fn whole_row(
        &self,
        row: Row,
        is_open: bool,
        details: &impl Fn(usize) -> Option<Details>,
    ) -> Option<Markup> {
        let steps: Vec<_> =
            row.steps().map(|step| Some((step, details(step)?))).collect::<Option<_>>()?;
        let outcome = self.job.replay().account().call_at(row.step).map(|call| call.outcome);
        Some(html! {
            details.(classes(row)) open[is_open] {
                summary.line autofocus[is_open] { (self.line(row)) }
                @for (step, details) in &steps { (self.whole(row, *step, details)) }
                @if let Some(outcome) = outcome.filter(|_| row.result.is_none()) {
                    p.whole.aside {
                        @match outcome {
                            Outcome::Unanswered => "The log has no result for this call. It may have taken effect.",
                            _ => "Another call has the same id, so the results have rows of their own.",
                        }
                    }
                }
            }
        })
    }

    fn line(&self, row: Row) -> Markup {
        let replay = self.job.replay();
        let Some(Headline { label, name, text, .. }) = replay.headline(row.step) else {
            return html! {};
        };
        let result = row.result.and_then(|step| replay.headline(step));
        let label = match replay.account().call_at(row.step).map(|call| call.outcome) {
            None | Some(Outcome::Succeeded) => label,
            Some(Outcome::Failed) => "failed",
            Some(Outcome::Unanswered) => "no result",
            Some(Outcome::Unknown | Outcome::Unpaired) => "unknown",
        };
        html! {
            // The opened row has the same link, where a keyboard finds it.
            a href=(self.medium.step_href(row.step)) tabindex="-1" { (row.step) }
            span.tag { (label) }
            span.says {
                @if let Some(fault) = row.fault { mark { (fault.label()) } " " }
                @if !name.is_empty() { b { (clipped(&name, NAME_BYTES)) } " " }
                bdi { (clipped(&text, HEADLINE_BYTES)) }
            }
            @if let Some(result) = result.filter(|result| !result.text.is_empty()) { samp { (result.text) } }
            i { (replay.elapsed_ms(row.step).map(duration).unwrap_or_default()) }
        }
    }

    fn whole(&self, row: Row, step: usize, details: &Details) -> Markup {
        // A parser drops the newline that opens a `pre`, so the text's own is kept.
        let content = details.content.iter().map(|(name, text)| {
            html! {
                h4 { (clipped(name, NAME_BYTES)) } pre { "\n" (clipped(text, FIELD_BYTES)) }
            }
        });
        let bookkeeping = details.bookkeeping.iter().map(|(name, text)| {
            html! {
                (clipped(name, NAME_BYTES)) ": " (clipped(text, FIELD_BYTES)) "\n"
            }
        });
        let (content, content_note) = within(STEP_BYTES, "field", content);
        let (bookkeeping, bookkeeping_note) = within(STEP_BYTES, "field", bookkeeping);
        html! {
            .whole #{ "step-" (step) } {
                h3 {
                    a href=(self.medium.step_href(step)) { "Step " (step) }
                    @if row.result.is_some() { @if step == row.step { ", the call" } @else { ", its result" } }
                }
                @if let Some(fault) = self.outline.faults.get(&step) { p.notice.error { "This step " (fault.words()) } }
                (content) (content_note)
                // A server's page may have no room for this change among the others.
                @if self.medium == Medium::Served { (diffs::all(self.job.diffs_at(step), self.medium)) }
                p.books { (bookkeeping) } (bookkeeping_note)
            }
        }
    }
}

fn classes(row: Row) -> String {
    let topic = match row.topic {
        Topic::User => "user",
        Topic::Model => "model",
        Topic::Call | Topic::Result => "call",
        Topic::Policy => "policy",
        Topic::End | Topic::Other => "other",
    };
    let fault = if row.fault.is_some() { " fault" } else { "" };
    format!("row {topic} {}{fault}", tone_class(row.fault.map_or(row.tone, |_| Tone::Error)))
}
