use evidence_bundle_format::EventKind;
use evidence_canonical_json::{Text, Value};

use crate::words;

/// What `job.end` says beyond the status.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Ending {
    /// The host's own summary of the job.
    pub summary: Option<Text>,
    /// The files that the job declared as its results.
    pub outputs: Vec<Output>,
    /// The cost of each model that has tokens or a price.
    pub cost_lines: Vec<CostLine>,
    /// The cost of the priced models, by currency.
    pub cost_totals: Vec<(Text, f64)>,
    /// The price catalogue.
    pub cost_source: Option<Text>,
    pub(crate) gaps: Vec<String>,
}

/// A declared result of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The name that it was declared under.
    pub name: Text,
    /// Where it was.
    pub path: Text,
    /// Its digest, unless it was missing.
    pub sha256: Option<Text>,
    /// Its size in bytes, unless it was missing.
    pub size: Option<u64>,
}

/// The tokens and cost of one model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CostLine {
    /// The provider and the model, as `provider/model`.
    pub model: String,
    /// Tokens sent.
    pub input: u64,
    /// Tokens written.
    pub output: u64,
    /// The currency and the amount, if the model had a price.
    pub amount: Option<(Text, f64)>,
}

impl Ending {
    pub(crate) fn read(end: Value<'_>) -> Self {
        let cost = end.field("cost");
        let used = |line: &CostLine| line.input > 0 || line.output > 0 || line.amount.is_some();
        let total = |(currency, sum): (Value, Value)| currency.as_text().zip(sum.as_f64());
        Self {
            summary: end.field("summary").as_text().filter(|summary| !summary.is_empty()),
            outputs: end.field("outputs").members().map(Output::read).collect(),
            cost_lines: cost.field("lines").items().map(CostLine::read).filter(used).collect(),
            cost_totals: cost.field("totals").members().filter_map(total).collect(),
            cost_source: cost.field("source").as_text(),
            gaps: gaps(end),
        }
    }

    /// The total in words, `0.25 USD, and 1 model without a price`, if any model had a price.
    pub(crate) fn cost(&self) -> Option<String> {
        let totals = self.cost_totals.iter().map(|(currency, sum)| words::money(*sum, currency));
        let total = totals.reduce(|all, next| format!("{all} + {next}"))?;
        Some(match self.cost_lines.iter().filter(|line| line.amount.is_none()).count() as u64 {
            0 => total,
            unpriced => format!("{total}, and {} without a price", words::count(unpriced, "model")),
        })
    }
}

impl Output {
    fn read((name, file): (Value<'_>, Value<'_>)) -> Self {
        Self {
            name: name.as_text().unwrap_or_default(),
            path: file.field("path").as_text().unwrap_or_default(),
            sha256: file.field("sha256").as_text(),
            size: file.field("size").as_u64(),
        }
    }
}

impl CostLine {
    fn read(line: Value<'_>) -> Self {
        let currency = line.field("price").field("currency").as_text().unwrap_or_default();
        Self {
            model: model_name(line).unwrap_or_else(|| "unknown".to_owned()),
            input: line.field("input").as_u64().unwrap_or(0),
            output: line.field("output").as_u64().unwrap_or(0),
            amount: line.field("amount").as_f64().map(|amount| (currency, amount)),
        }
    }

    /// The amount in words.
    pub fn cost(&self) -> String {
        let priced = |(currency, amount): &(Text, f64)| words::money(*amount, currency);
        self.amount.as_ref().map_or_else(|| "no price".to_owned(), priced)
    }
}

/// `provider/model`, or whichever of them an object has.
pub(crate) fn model_name(data: Value<'_>) -> Option<String> {
    let parts = ["provider", "model"].into_iter().filter_map(|name| data.field(name).as_str());
    parts.map(String::from).reduce(|provider, model| format!("{provider}/{model}"))
}

/// What the end admits is missing from the log. No recorded text goes into these sentences.
fn gaps(end: Value<'_>) -> Vec<String> {
    let counted = |value: Value, noun| Some(words::count(value.as_u64().filter(|n| *n > 0)?, noun));
    let interrupted = "The job was interrupted and closed afterwards, so its last steps may be \
        missing and its end time is that of the closing.";
    [
        dropped(end.field("dropped")).map(|events| format!("Left out after the cap: {events}.")),
        end.field("interrupted").is_true().then(|| interrupted.to_owned()),
        counted(end.field("torn").field("size"), "byte")
            .map(|bytes| format!("A half-written last line of {bytes} was set aside.")),
        counted(end.field("badLines"), "line")
            .map(|lines| format!("The recorder could not read {lines} of its input.")),
        counted(end.field("lostEvents"), "event")
            .map(|events| format!("The recorder could not write {events}.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn dropped(dropped: Value<'_>) -> Option<String> {
    let by_kind = dropped.field("events").members().filter_map(|(kind, count)| {
        Some((count.as_u64()?, EventKind::named(&kind.as_str()?).name()))
    });
    let events = words::nonzero(by_kind)?;
    Some(match dropped.field("denials").as_u64() {
        None | Some(0) => events,
        Some(denials) => format!("{events}; among them {}", words::count(denials, "denial")),
    })
}
