//! The pieces that several sections share.

use std::borrow::Cow;

use evidence_bundle_format::{mask, printable, printable_lines};
use evidence_replay::Tone;
use evidence_replay::words::count;
use maud::{Markup, PreEscaped, html};

use crate::medium::Medium;

const LINE_BYTES: usize = 4 << 10;
const PROSE_BYTES: usize = 32 << 10;

/// The start of a text, which says so if it is not the whole.
pub(crate) fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    match mask::clip(text, bytes) {
        start if start.len() < text.len() => format!("{start}… (cut short on this page)").into(),
        _ => text.into(),
    }
}

/// The items that fit in `bytes`, and a note of how many `noun`s do not.
pub(crate) fn within(
    bytes: usize,
    noun: &str,
    items: impl IntoIterator<Item = Markup>,
) -> (Markup, Markup) {
    let (mut kept, mut left_out) = (String::new(), 0);
    for PreEscaped(item) in items {
        if kept.len() + item.len() <= bytes {
            kept += &item;
        } else {
            left_out += 1;
        }
    }
    let note = html! {
        @if left_out > 0 {
            p.notice.caution {
                "To stay light, this page leaves out " (count(left_out, noun)) " here. For the rest, run "
                code { "kurahi evidence show --json" } ", " code { "diff" } " or " code { "replay" } "."
            }
        }
    };
    (PreEscaped(kept), note)
}

/// Recorded text on one line, kept from reordering its neighbours.
pub(crate) fn text(recorded: &str) -> Markup {
    html! { @if !recorded.is_empty() { bdi { (clipped(&printable(recorded), LINE_BYTES)) } } }
}

/// Recorded text on one line, in a fixed-width face.
pub(crate) fn code(recorded: &str) -> Markup {
    html! { code { (clipped(&printable(recorded), LINE_BYTES)) } }
}

/// Recorded prose, with its line breaks.
pub(crate) fn quote(recorded: &str) -> Markup {
    html! { blockquote dir="auto" { (clipped(&printable_lines(recorded.trim()), PROSE_BYTES)) } }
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
    medium: Medium,
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [Markup; COLUMNS]>,
) -> Markup {
    let columns = headings
        .map(|heading| (heading.trim_end_matches(':'), heading.ends_with(':').then_some("figure")));
    // On a phone, each cell stands on a line of its own, after its label.
    let row = |row: [Markup; COLUMNS]| {
        html! {
            tr { @for (cell, (name, class)) in row.iter().zip(columns) { td class=[class] data-label=(name) { (cell) } } }
        }
    };
    let (rows, note) = within(medium.table_bytes(), "row", rows.into_iter().map(row));
    html! {
        @if !rows.0.is_empty() {
            .card.table tabindex="0" { table {
                thead { tr { @for (name, class) in columns { th class=[class] { (name) } } } }
                tbody { (rows) }
            } }
        }
        (note)
    }
}
