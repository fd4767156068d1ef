//! Bars by day, as SVG.

use std::collections::BTreeMap;

use evidence_replay::words::number;
use evidence_verify::Timestamp;
use maud::{Markup, html};

use crate::Figures;

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 130.0;
/// The room for the scale's labels on the left, and for half a date on the right.
const MARGINS: [f64; 2] = [84.0, 24.0];
const TOP: f64 = 10.0;
const MOST_DATES: i64 = 8;
/// A few days still get narrow bars.
const FEWEST_DAYS: i64 = 7;

/// One part of each bar: its class, its name and its figure.
pub(crate) type Series = (&'static str, &'static str, fn(&Figures) -> u64);

/// Stacked bars, one for each day that has jobs, at their true distances.
pub(crate) fn by_day(
    title: &str,
    days: &BTreeMap<Timestamp, Figures>,
    series: &[Series],
) -> Markup {
    let height_of =
        |day: &Figures| series.iter().map(|(.., figure)| figure(day)).fold(0, u64::saturating_add);
    let highest =
        days.iter().max_by_key(|(_, day)| height_of(day)).filter(|(_, day)| height_of(day) > 0);
    let (Some(first), Some(last), Some((peak_day, peak))) =
        (days.keys().next(), days.keys().next_back(), highest)
    else {
        return html! {};
    };
    let index = |day: &Timestamp| (day.millis() - first.millis()) / Timestamp::DAY_MILLIS;
    let (span, top) = (index(last) + 1, round_up(height_of(peak)));
    let slot = (WIDTH - MARGINS[0] - MARGINS[1]) / span.max(FEWEST_DAYS) as f64;
    let middle = |index: i64| MARGINS[0] + (index as f64 + 0.5) * slot;
    let y = |value: u64| TOP + HEIGHT * (1.0 - value as f64 / top as f64);
    let width = (slot * 0.75).clamp(1.0, 48.0);
    let dates = (0..MOST_DATES)
        .map(|n| n * ((span - 1) / MOST_DATES + 1))
        .take_while(|index| *index < span);
    let label = format!(
        "{title}, {} to {}. The most are {}, on {}.",
        first.day(),
        last.day(),
        number(height_of(peak)),
        peak_day.day()
    );
    html! {
        figure.card.chart {
            figcaption {
                b { (title) }
                @for (class, name, _) in series.iter().filter(|_| series.len() > 1) { span class=(class) { (name) } }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (TOP + HEIGHT + 22.0) } role="img" aria-label=(label) {
                @for value in [0, top / 2, top] {
                    line x1=(MARGINS[0]) x2=(WIDTH) y1=(tenths(y(value))) y2=(tenths(y(value))) {}
                    text.scale x=(MARGINS[0] - 8.0) y=(tenths(y(value) + 4.0)) { (number(value)) }
                }
                @for index in dates {
                    text x=(tenths(middle(index))) y=(TOP + HEIGHT + 17.0) { (first.plus_millis(index * Timestamp::DAY_MILLIS).day()) }
                }
                @for (day, figures) in days {
                    @for (class, name, low, high) in stack(figures, series) {
                        rect class=(class) x=(tenths(middle(index(day)) - width / 2.0)) width=(tenths(width))
                            y=(tenths(y(high))) height=(tenths((y(low) - y(high)).max(0.8))) {
                            title { (day.day()) ": " (number(high - low)) " " (name) }
                        }
                    }
                }
            }
        }
    }
}

/// The parts of one bar that are not empty, each with where it starts and ends.
fn stack(day: &Figures, series: &[Series]) -> Vec<(&'static str, &'static str, u64, u64)> {
    let parts = series.iter().scan(0, |sum: &mut u64, (class, name, figure)| {
        let low = std::mem::replace(sum, sum.saturating_add(figure(day)));
        Some((*class, *name, low, *sum))
    });
    parts.filter(|(.., low, high)| high > low).collect()
}

/// A round number, no smaller than this one, whose half is whole.
fn round_up(value: u64) -> u64 {
    let unit = 2 * 10u64.pow((value / 3).max(1).ilog10());
    value.div_ceil(unit).saturating_mul(unit)
}

fn tenths(length: f64) -> String {
    format!("{length:.1}")
}
