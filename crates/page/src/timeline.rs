//! The picture of a job: a lane for each speaker and tool, with a mark for each turn and call.
//!
//! It runs in order of steps and not of time, since clocks may run backwards and one long wait
//! would squeeze everything else out of sight.

use std::collections::BTreeMap;

use evidence_bundle_format::printable;
use evidence_replay::words::{duration, number};
use evidence_replay::{Headline, Replay, Tone, ToolTotals, Topic};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{clipped, tone_class};

/// The tools beyond this many share one lane.
const MOST_TOOL_LANES: usize = 7;
/// A lane is at most this many marks wide. In a longer job, a mark stands for several steps.
const MOST_COLUMNS: usize = 240;
/// Beyond this many columns, marks are too narrow for gaps and symbols.
const MOST_ROOMY_COLUMNS: usize = 100;
const NAME_BYTES: usize = 100;

struct Lane {
    name: String,
    class: &'static str,
    /// The first mark of each tone in each column. The gravest tone comes last, and so on top.
    marks: BTreeMap<(Tone, usize), Mark>,
}

#[derive(Clone, Copy)]
struct Mark {
    first: usize,
    last: usize,
    /// The step that it links to.
    shown: usize,
}

/// Where steps fall across the picture.
#[derive(Clone, Copy)]
struct Scale {
    steps: usize,
    columns: usize,
}

pub(crate) fn section(replay: &Replay, medium: Medium) -> Markup {
    let scale = Scale { steps: replay.total(), columns: replay.total().min(MOST_COLUMNS) };
    let mut lanes = lanes(replay, scale);
    lanes.retain(|lane| !lane.marks.is_empty());
    let has = |tone| lanes.iter().any(|lane| lane.marks.keys().any(|(marked, _)| *marked == tone));
    let legend = [(Tone::Error, "error"), (Tone::Denial, "denial"), (Tone::Caution, "not known")];
    html! {
        section #timeline {
            h2 { "Timeline" }
            ul.legend {
                @for (tone, name) in legend.into_iter().filter(|(tone, _)| has(*tone)) {
                    li.(tone_class(tone)) { b { (symbol(tone)) } (name) }
                }
            }
            .card.lanes.dense[scale.columns > MOST_ROOMY_COLUMNS] {
                @for lane in &lanes {
                    span title=(lane.name) { (lane.name) }
                    svg.(lane.class) role="img" aria-label={ "The steps of " (lane.name) } {
                        @for ((tone, _), mark) in &lane.marks { (draw(replay, scale, *tone, *mark, medium)) }
                    }
                }
                span {}
                (axis(replay, scale))
            }
        }
    }
}

fn lanes(replay: &Replay, scale: Scale) -> Vec<Lane> {
    let lane = |name: &str, class| Lane {
        name: clipped(&printable(name), NAME_BYTES).into(),
        class,
        marks: [].into(),
    };
    let [mut user, mut model, mut policy, mut end] =
        [("User", "user"), ("Model", "model"), ("Policy", "other"), ("End", "other")]
            .map(|(name, class)| lane(name, class));
    for step in 1..=replay.total() {
        let lane = match replay.topic(step) {
            Topic::User => &mut user,
            Topic::Model => &mut model,
            Topic::Policy => &mut policy,
            Topic::End => &mut end,
            Topic::Call | Topic::Result | Topic::Other => continue,
        };
        lane.add(scale, replay.tone(step), Mark { first: step, last: step, shown: step });
    }

    let calls = &replay.account().calls;
    let totals = ToolTotals::of(calls);
    let named = if totals.len() > MOST_TOOL_LANES { MOST_TOOL_LANES - 1 } else { totals.len() };
    let names: Vec<_> = totals[..named].iter().map(|tool| tool.name).collect();
    let mut tools: Vec<_> =
        names.iter().chain(&["Other tools"]).map(|name| lane(name, "call")).collect();
    for call in calls {
        let (tone, first, result) = (call.outcome.into(), call.step, call.answered_at());
        let last = result.unwrap_or(first);
        let shown = if tone == Tone::Routine { first } else { last };
        let lane = names.iter().position(|name| *name == call.name).unwrap_or(named);
        tools[lane].add(scale, tone, Mark { first, last, shown });
    }
    tools[..named].sort_by_key(|lane| lane.marks.values().map(|mark| mark.first).min());
    [user, model].into_iter().chain(tools).chain([policy, end]).collect()
}

impl Lane {
    fn add(&mut self, scale: Scale, tone: Tone, mark: Mark) {
        self.marks.entry((tone, scale.column(mark.first))).or_insert(mark);
    }
}

impl Scale {
    fn column(self, step: usize) -> usize {
        usize::try_from((step as u64 - 1) * self.columns as u64 / self.steps as u64).unwrap_or(0)
    }

    fn percent(self, columns: f64) -> String {
        format!("{:.2}%", columns * 100.0 / self.columns as f64)
    }
}

/// Colour alone would not tell the marks apart, in print or to every eye.
fn symbol(tone: Tone) -> &'static str {
    match tone {
        Tone::Routine => "",
        Tone::Caution => "?",
        Tone::Error => "✕",
        Tone::Denial => "!",
    }
}

fn draw(replay: &Replay, scale: Scale, tone: Tone, mark: Mark, medium: Medium) -> Markup {
    let left = scale.column(mark.first) as f64;
    let width = scale.column(mark.last) as f64 + 1.0 - left;
    let (top, height) = if tone == Tone::Routine { (7, 12) } else { (2, 22) };
    let middle = scale.percent(left + width / 2.0);
    html! {
        // The list of steps has the same links in a form that a keyboard can use.
        a.(tone_class(tone)) href=(medium.step_href(mark.shown)) tabindex="-1" {
            @if let Some(Headline { label, name, text, .. }) = replay.headline(mark.shown) {
                title { "Step " (mark.shown) ", " (label) ": " (clipped(&format!("{name} {text}"), NAME_BYTES)) }
            }
            rect x=(scale.percent(left)) width=(scale.percent(width)) y=(top) height=(height) {}
            @if tone != Tone::Routine {
                text x=(middle) y="17" { (symbol(tone)) }
            }
        }
    }
}

fn axis(replay: &Replay, scale: Scale) -> Markup {
    let mut ticks: Vec<_> = (0..=3).map(|third| 1 + (scale.steps - 1) * third / 3).collect();
    ticks.dedup();
    html! {
        svg.axis aria-hidden="true" {
            @for step in ticks {
                @let (column, anchor) = match step {
                    1 => (0.0, "start"),
                    _ if step == scale.steps => (scale.columns as f64, "end"),
                    _ => (scale.column(step) as f64 + 0.5, "middle"),
                };
                @let x = scale.percent(column);
                text x=(x) y="16" text-anchor=(anchor) {
                    @if step == 1 { "step " } (number(step as u64))
                }
                text x=(x) y="30" text-anchor=(anchor) {
                    (replay.elapsed_ms(step).map(duration).unwrap_or_default())
                }
            }
        }
    }
}
