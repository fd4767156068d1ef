//! The pieces that several sections share.

use evidence_bundle_format::{printable, printable_lines};
use evidence_replay::Tone;
use maud::{Markup, html};

/// Recorded text on one line, kept from reordering its neighbours.
pub(crate) fn text(recorded: &str) -> Markup {
    html! { bdi { (printable(recorded)) } }
}

/// Recorded text on one line, in a fixed-width face.
pub(crate) fn code(recorded: &str) -> Markup {
    html! { code { (printable(recorded)) } }
}

/// Recorded prose, with its line breaks.
pub(crate) fn quote(recorded: &str) -> Markup {
    html! { blockquote dir="auto" { (printable_lines(recorded.trim())) } }
}

pub(crate) fn step_link(step: usize) -> Markup {
    html! { a href={ "#step-" (step) } { (step) } }
}

pub(crate) fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Routine => "routine",
        Tone::Caution => "caution",
        Tone::Error => "error",
        Tone::Denial => "denial",
    }
}

/// A table, unless it has no rows. A heading that ends in `:` has its column set to the right.
pub(crate) fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [Markup; COLUMNS]>,
) -> Markup {
    let mut rows = rows.into_iter().peekable();
    let figures = headings.map(|heading| heading.ends_with(':').then_some("figure"));
    html! {
        @if rows.peek().is_some() {
            .card.table tabindex="0" { table {
                thead { tr {
                    @for (heading, class) in headings.iter().zip(figures) {
                        th class=[class] { (heading.trim_end_matches(':')) }
                    }
                } }
                tbody { @for row in rows { tr {
                    @for (cell, class) in row.iter().zip(figures) { td class=[class] { (cell) } }
                } } }
            } }
        }
    }
}
