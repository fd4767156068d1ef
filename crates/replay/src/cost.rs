//! What a job's tokens cost, and whether that is all of it.

use std::collections::BTreeMap;

use evidence_bundle_format::Usage;
use evidence_bundle_format::schema::{self, CostLine, JobStart, ModelTurn};
use evidence_canonical_json::Text;
use serde::Serialize;

use crate::words::{self, number};

/// A job's cost. It serializes as `{totals, complete}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// The cost of the tokens that were priced, by currency.
    pub totals: BTreeMap<Text, f64>,
    /// Whether that is all: no turn is missing, each had usage, and each token had a rate.
    pub complete: bool,
    #[serde(skip)]
    models: BTreeMap<Option<String>, ModelSpend>,
    #[serde(skip)]
    default_model: [Option<Text>; 2],
}

// JSON has no NaN, and no amount is computed from another that could give one.
impl Eq for Cost {}

#[derive(Debug, Clone, Default, PartialEq)]
struct ModelSpend {
    usage: Usage,
    unmetered_turns: u64,
    amount: Option<(f64, Text)>,
    /// Whether the amount covers every token.
    is_priced: bool,
    /// Whether its usage lacks the cache tokens of turns past a cap.
    is_partial: bool,
}

impl Cost {
    pub(crate) fn start(&mut self, start: JobStart<'_>) {
        self.default_model = [start.provider(), start.model()];
    }

    pub(crate) fn turn(&mut self, turn: ModelTurn<'_>) {
        let [provider, model] = self.default_model.clone();
        let name = words::model_name(turn.provider().or(provider), turn.model().or(model));
        let (spend, usage) =
            (self.models.entry(name).or_default(), turn.usage().unwrap_or_default());
        spend.usage = spend.usage.plus(usage.with_total());
        spend.unmetered_turns += u64::from(!usage.is_metered());
    }

    /// Compares the cost in `job.end` with the turns. `is_capped` says that some turns are not in
    /// the log, and `lacks_turns` that some may never have been counted.
    pub(crate) fn end(
        &mut self,
        cost: Option<schema::Cost<'_>>,
        is_capped: bool,
        lacks_turns: bool,
    ) {
        let counts_all = cost.and_then(schema::Cost::complete).is_some();
        for line in cost.into_iter().flat_map(schema::Cost::lines) {
            let name = words::model_name(line.provider(), line.model());
            // A line for a model that no turn names would count some turn's tokens twice.
            if is_capped || self.models.contains_key(&name) {
                self.models.entry(name).or_default().price(line, is_capped, counts_all);
            }
        }
        self.complete = !lacks_turns
            && cost.and_then(schema::Cost::complete).unwrap_or(!is_capped)
            && self.models.values().all(ModelSpend::is_complete);
        let totals = cost.into_iter().flat_map(schema::Cost::totals);
        self.totals = totals.filter(|(_, sum)| self.complete || *sum != 0.0).collect();
    }

    /// The tokens of all models, and the turns that gave none.
    pub(crate) fn usage(&self) -> (Usage, u64) {
        self.models.values().fold(Default::default(), |(usage, unmetered), spend| {
            (usage.plus(spend.usage), spend.unmetered_turns.saturating_add(unmetered))
        })
    }

    /// `0.25 USD`, `at least 0.25 USD (incomplete: …)` or `not known`. A currency is recorded text.
    pub fn in_words(&self) -> String {
        let totals = self.totals.iter().map(|(currency, sum)| words::money(*sum, currency));
        let any = |holds: fn(&ModelSpend) -> bool| self.models.values().any(holds);
        let why = if any(|spend| spend.unmetered_turns > 0) {
            "some turns gave no usage"
        } else if any(|spend| !spend.is_complete() && !spend.is_partial) {
            "some tokens were not priced"
        } else {
            "the log may not have every turn"
        };
        match (totals.reduce(|all, next| format!("{all} + {next}")), self.complete) {
            (Some(total), true) => total,
            (Some(total), false) => format!("at least {total} (incomplete: {why})"),
            (None, true) if self.models.is_empty() => "no model turn was recorded".to_owned(),
            (None, true) => "none".to_owned(),
            (None, false) => format!("not known ({why})"),
        }
    }

    /// For each model, in words: its name, its input, output, cache read and cache write tokens,
    /// and their cost.
    pub fn rows(&self) -> impl Iterator<Item = [String; 6]> {
        self.models.iter().map(|(name, spend)| {
            let Usage { input, output, cache_read, cache_write, .. } = spend.usage;
            let is_short = spend.unmetered_turns > 0 || spend.is_partial;
            let [input, output, read, write] =
                [input, output, cache_read, cache_write].map(|it| match it {
                    Some(tokens) => words::at_least(is_short, number(tokens)),
                    None if is_short => "not known".to_owned(),
                    None => "0".to_owned(),
                });
            let cost = match &spend.amount {
                Some((sum, currency)) if spend.is_complete() || *sum != 0.0 => {
                    words::at_least(!spend.is_complete(), words::money(*sum, currency))
                }
                _ => "not known".to_owned(),
            };
            [name.clone().unwrap_or("unknown".into()), input, output, read, write, cost]
        })
    }
}

impl ModelSpend {
    fn is_complete(&self) -> bool {
        (self.is_priced || self.usage.total == Some(0))
            && self.unmetered_turns == 0
            && !self.is_partial
    }

    fn price(&mut self, line: CostLine<'_>, is_capped: bool, counts_all: bool) {
        let stated = Usage {
            input: line.input(),
            output: line.output(),
            cache_read: line.cache_read(),
            cache_write: line.cache_write(),
            total: line.total(),
        };
        if is_capped {
            let seen = self.usage;
            let beyond = |stated: Option<u64>, seen: Option<u64>| {
                Some(stated?.saturating_sub(seen.unwrap_or(0))).filter(|more| *more > 0)
            };
            let mut pairs = stated.counts().zip(seen.counts());
            let more = Usage::from_fn(|_| pairs.next().and_then(|((_, a), (_, b))| beyond(a, b)));
            self.usage = seen.plus(more.with_total());
            self.unmetered_turns = self.unmetered_turns.max(line.unmetered_turns().unwrap_or(0));
            self.is_partial = !counts_all;
        }
        let price = line.price();
        let rated = |tokens: Option<u64>, rate: fn(schema::Price<'_>) -> Option<f64>| {
            price.and_then(rate).and(tokens).unwrap_or(0)
        };
        let priced = [
            rated(stated.input, |it| it.input()),
            rated(stated.output, |it| it.output()),
            rated(stated.cache_read, |it| it.cache_read()),
            rated(stated.cache_write, |it| it.cache_write()),
        ];
        let currency = price.and_then(|price| price.currency()).unwrap_or_default();
        self.amount = line.amount().map(|sum| (sum, currency));
        self.is_priced = self.amount.is_some()
            && priced.into_iter().fold(0, u64::saturating_add) >= self.usage.total.unwrap_or(0);
    }
}
