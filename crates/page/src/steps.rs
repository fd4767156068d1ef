//! Every event, as one line that opens to show it in full.

use evidence_bundle_format::Event;
use evidence_replay::words::{duration, number};
use evidence_replay::{Details, Headline, Replay, Topic};
use maud::{Markup, html};

use crate::parts::tone_class;

/// The browser lays out only the groups that are in sight. `steps.css` assumes this size.
const STEPS_A_GROUP: usize = 50;

/// The filters are radio buttons that the style sheet reads, so they need no script.
const FILTERS: [(&str, &str); 4] =
    [("all", "All"), ("talk", "Messages"), ("tools", "Tools"), ("trouble", "Errors and denials")];

pub(crate) fn section(replay: &Replay) -> Markup {
    let total = replay.total();
    html! {
        section #steps {
            h2 { "Steps " small { (number(total as u64)) } }
            @for (filter, label) in FILTERS {
                input #{ "show-" (filter) } type="radio" name="show" checked[filter == "all"];
                label for={ "show-" (filter) } { (label) }
            }
            .card.list tabindex="0" {
                @for first in (1..=total).step_by(STEPS_A_GROUP) {
                    .group {
                        @for step in (first..=total).take(STEPS_A_GROUP) {
                            (replay.read(step, |event| row(replay, step, event)).unwrap_or_default())
                        }
                    }
                }
            }
        }
    }
}

fn row(replay: &Replay, step: usize, event: &Event<'_>) -> Markup {
    let (headline, details) =
        (replay.headline(step).unwrap_or_else(|| Headline::of(event)), Details::of(event));
    let kind = match replay.topic(step) {
        Topic::User => "user",
        Topic::Model => "model",
        Topic::Call => "call",
        Topic::Result => "result",
        Topic::Policy | Topic::End | Topic::Other => "other",
    };
    html! {
        details #{ "step-" (step) } .(kind) .(tone_class(headline.tone)) {
            summary {
                i { (step) }
                span.tag { (headline.label) }
                span.says {
                    @if !headline.name.is_empty() { b { (headline.name) } " " }
                    bdi { (headline.text) }
                }
                i { (replay.elapsed_ms(step).map(duration).unwrap_or_default()) }
            }
            .whole {
                // A parser drops the newline that opens a `pre`, so the text's own is kept.
                @for (name, text) in &details.content { h3 { (name) } pre { "\n" (text) } }
                p { @for (name, text) in &details.bookkeeping { (name) ": " (text) "\n" } }
            }
        }
    }
}
