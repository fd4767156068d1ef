//! The pieces that several sections share.

use evidence_bundle_format::{printable, printable_lines};
use evidence_replay::Tone;
use maud::{Markup, html};

/// Recorded text on one line, kept from reordering its neighbours.
pub(crate) fn text(recorded: &str) -> Markup {
    html! { @if !recorded.is_empty() { bdi { (printable(recorded)) } } }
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
    let columns = headings
        .map(|heading| (heading.trim_end_matches(':'), heading.ends_with(':').then_some("figure")));
    html! {
        @if rows.peek().is_some() {
            .card.table tabindex="0" { table {
                thead { tr { @for (name, class) in columns { th class=[class] { (name) } } } }
                tbody { @for row in rows { tr {
                    // On a phone, each cell stands on a line of its own, after its label.
                    @for (cell, (name, class)) in row.iter().zip(columns) {
                        td class=[class] data-label=(name) { (cell) }
                    }
                } } }
            } }
        }
    }
}
