//! Each change to a file, as a diff.

use evidence_replay::{LineKind, ShownChange};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{code, within};

pub(crate) fn section(changes: &[ShownChange], medium: Medium) -> Markup {
    html! {
        @if !changes.is_empty() {
            section #changes {
                h2 { "Changes" }
                (all(changes, medium))
            }
        }
    }
}

pub(crate) fn all(changes: &[ShownChange], medium: Medium) -> Markup {
    let diffs = changes.iter().map(|change| diff(change, medium));
    let (diffs, note) = within(medium.diff_bytes(), "change", diffs);
    html! { (diffs) (note) }
}

fn diff(change: &ShownChange, medium: Medium) -> Markup {
    let class = |kind| match kind {
        LineKind::Position => Some("aside"),
        LineKind::Context => None,
        LineKind::Removed => Some("error"),
        LineKind::Added => Some("good"),
    };
    html! {
        .card.diff {
            p { (code(&change.path)) " " span.aside { (change.caption) ", at step " (medium.step_link(change.step)) } }
            @if !change.lines.is_empty() {
                pre { @for (kind, line) in &change.lines { span class=[class(*kind)] { (kind.sign()) (line) "\n" } } }
            }
            @if let Some(note) = &change.note { p.aside { (note) } }
        }
    }
}
