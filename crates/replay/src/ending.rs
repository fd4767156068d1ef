use evidence_bundle_format::{EventKind, Gaps, schema};
use evidence_canonical_json::Text;
use evidence_verify::Digest;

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
    /// What a cap left out, in words.
    dropped: Option<String>,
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
    pub sha256: Option<Digest>,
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
    pub(crate) fn read(end: schema::JobEnd<'_>) -> Self {
        let lines = end.cost().into_iter().flat_map(schema::Cost::lines).map(CostLine::read);
        let used = |line: &CostLine| line.input > 0 || line.output > 0 || line.amount.is_some();
        let output = |(name, file): (Text, schema::Output<'_>)| {
            let path = file.path().unwrap_or_default();
            Output { name, path, sha256: file.sha256(), size: file.size() }
        };
        Self {
            summary: end.summary().filter(|summary| !summary.is_empty()),
            outputs: end.outputs().into_iter().map(output).collect(),
            cost_lines: lines.filter(used).collect(),
            cost_totals: end.cost().map(schema::Cost::totals).unwrap_or_default(),
            cost_source: end.cost().and_then(schema::Cost::source),
            dropped: end.dropped().and_then(dropped),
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

impl CostLine {
    fn read(line: schema::CostLine<'_>) -> Self {
        let currency = line.price().and_then(schema::Price::currency).unwrap_or_default();
        Self {
            model: words::model_name(line.provider(), line.model()).unwrap_or("unknown".into()),
            input: line.input().unwrap_or(0),
            output: line.output().unwrap_or(0),
            amount: line.amount().map(|amount| (currency, amount)),
        }
    }

    /// The amount in words.
    pub fn cost(&self) -> String {
        let priced = |(currency, amount): &(Text, f64)| words::money(*amount, currency);
        self.amount.as_ref().map_or_else(|| "no price".to_owned(), priced)
    }
}

/// What a log admits that it lacks. No recorded text goes into these sentences.
pub(crate) fn gaps_in_words(gaps: Gaps, end: Option<&Ending>) -> Option<String> {
    let counted = |count, noun| (count > 0).then(|| words::count(count, noun));
    let interrupted = "The job was interrupted and closed afterwards, so its last steps may be \
                       missing and its end time is that of the closing.";
    let sentences = [
        gaps.truncated_at.map(|step| {
            format!("The log reached its size cap at step {step}. What the job did after that is not recorded.")
        }),
        end.and_then(|end| Some(format!("Left out after the cap: {}.", end.dropped.as_ref()?))),
        gaps.interrupted.then(|| interrupted.to_owned()),
        counted(gaps.torn_bytes, "byte")
            .map(|bytes| format!("A half-written last line of {bytes} was set aside.")),
        counted(gaps.bad_lines, "line")
            .map(|lines| format!("The recorder could not read {lines} of its input.")),
        counted(gaps.lost_events, "event")
            .map(|events| format!("The recorder could not write {events}.")),
    ];
    sentences.into_iter().flatten().reduce(|all, next| format!("{all} {next}"))
}

fn dropped(dropped: schema::Dropped<'_>) -> Option<String> {
    let by_kind = dropped.events().into_iter();
    let events =
        words::nonzero(by_kind.map(|(kind, count)| (count, EventKind::named(&kind).name())))?;
    Some(match dropped.denials() {
        None | Some(0) => events,
        Some(denials) => format!("{events}; among them {}", words::count(denials, "denial")),
    })
}
