//! Each change to a file, as a diff.

use evidence_replay::{LineKind, ShownChange};
use maud::{Markup, html};

use crate::parts::{code, step_link};

pub(crate) fn section(changes: &[ShownChange]) -> Markup {
    html! {
        @if !changes.is_empty() {
            section #changes {
                h2 { "Changes" }
                @for change in changes { (diff(change)) }
            }
        }
    }
}

fn diff(change: &ShownChange) -> Markup {
    let class = |kind| match kind {
        LineKind::Position => Some("aside"),
        LineKind::Context => None,
        LineKind::Removed => Some("error"),
        LineKind::Added => Some("good"),
    };
    html! {
        .card.diff {
            p { (code(&change.path)) " " span.aside { (change.caption) ", at step " (step_link(change.step)) } }
            @if !change.lines.is_empty() {
                pre { @for (kind, line) in &change.lines { span class=[class(*kind)] { (kind.sign()) (line) "\n" } } }
            }
            @if let Some(note) = &change.note { p.aside { (note) } }
        }
    }
}
