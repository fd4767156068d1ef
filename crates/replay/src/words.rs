//! Numbers and texts as every surface words them.

use std::borrow::Cow;

pub use evidence_bundle_format::counts::{count, number};
use evidence_bundle_format::printable;
use evidence_bundle_format::schema::Content;
use evidence_canonical_json::{Text, Value};

/// The most characters that [`brief`] keeps.
pub(crate) const BRIEF_CHARS: usize = 120;

/// `at least 12`, if the figure is only a lower bound.
pub fn at_least(is_lower_bound: bool, figure: String) -> String {
    if is_lower_bound { format!("at least {figure}") } else { figure }
}

/// `829 ms`, `7.0 s`, `3 min 5 s`, `2 h 10 min`.
pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..60 => format!("{seconds}.{} s", millis % 1000 / 100),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", number(seconds / 3600), seconds % 3600 / 60),
    }
}

/// `12.50 USD`, with more places for small amounts.
pub fn money(amount: f64, currency: &str) -> String {
    let places = match amount.abs() {
        0.0 | 1.0.. => 2,
        0.001.. => 4,
        _ => 6,
    };
    format!("{amount:.places$} {currency}")
}

/// `4 allowed, 1 denied`, without the zeros. `None` if all are zero.
pub fn nonzero<'a>(counts: impl IntoIterator<Item = (u64, &'a str)>) -> Option<String> {
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = counts.map(|(count, what)| format!("{} {what}", number(count))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// `a, b, c, d, e and 7 more`. `None` if there is nothing.
pub fn some_of(mut items: impl ExactSizeIterator<Item: ToString>) -> Option<String> {
    let first = items.by_ref().take(5).map(|item| item.to_string());
    let first = first.reduce(|all, next| format!("{all}, {next}"))?;
    Some(match items.len() {
        0 => first,
        more => format!("{first} and {} more", number(more as u64)),
    })
}

/// The labelled texts that are there, made printable.
pub(crate) fn present(
    rows: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> Vec<(&'static str, String)> {
    rows.into_iter().filter_map(|(label, text)| Some((label, printable(&text?).into()))).collect()
}

/// The start of a text, with each run of white space as one space. It is still untrusted.
pub(crate) fn brief(text: &str) -> String {
    let mut spaced = text.split_ascii_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    let start: String = spaced.by_ref().skip(1).take(BRIEF_CHARS).collect();
    if spaced.next().is_some() { start + "…" } else { start }
}

/// A string's text, and the JSON of any other value.
pub(crate) fn plain(value: Value<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or(value.source().into())
}

/// `provider/model`, or whichever of the two is known.
pub(crate) fn model_name(provider: Option<Text>, model: Option<Text>) -> Option<String> {
    let parts = provider.iter().chain(&model).map(Text::to_string);
    parts.reduce(|provider, model| format!("{provider}/{model}"))
}

pub(crate) fn tool_name(name: Option<Text>) -> String {
    name.as_deref().unwrap_or("unknown").to_owned()
}

/// A duration, rounded: a host's clock may give fractions.
#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
pub(crate) fn whole_millis(millis: Option<f64>) -> Option<u64> {
    millis.filter(|millis| *millis >= 0.0).map(|millis| millis.round() as u64)
}

/// A note for content of which the log has nothing. An empty text has a digest or a length.
pub(crate) fn not_sent(what: &str, content: Content<'_>) -> Option<String> {
    let is_known = content.digest().is_some() || content.chars().is_some();
    (content.stored().is_null() && !is_known).then(|| format!("({what} not sent)"))
}
