//! What a job's tokens cost, at the prices known when it ends.

use std::collections::BTreeMap;
use std::path::Path;

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{Gaps, Usage};
use evidence_canonical_json::Text;
use evidence_store::{StoreError, read_json5};
use serde::Deserialize;

use crate::redacted::Label;

const TOKENS_PER_PRICE: f64 = 1e6;

/// The tokens of one turn.
#[derive(Debug, Clone)]
pub(crate) struct Spend {
    pub(crate) provider: Option<Label>,
    pub(crate) model: Option<Label>,
    pub(crate) usage: Usage,
}

impl Spend {
    /// No tokens yet, of a model that an event names.
    pub(crate) fn recalled(provider: Option<Text>, model: Option<Text>) -> Self {
        let [provider, model] = [provider, model].map(|name| name.as_deref().map(Label::own));
        Self { provider, model, usage: Usage::default() }
    }
}

/// All the turns of one model.
#[derive(Debug)]
pub(crate) struct ModelTotal {
    spend: Spend,
    unmetered_turns: u64,
}

impl From<Spend> for ModelTotal {
    fn from(first: Spend) -> Self {
        let usage = first.usage;
        let mut total =
            Self { spend: Spend { usage: Usage::default(), ..first }, unmetered_turns: 0 };
        total.add(usage);
        total
    }
}

impl ModelTotal {
    pub(crate) fn add(&mut self, turn: Usage) {
        self.spend.usage = self.spend.usage.plus(turn.with_total());
        self.unmetered_turns += u64::from(!turn.is_metered());
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    currency: String,
    as_of: Option<String>,
}

/// The form of ISO 4217. Costs are added up by this text, so `usd` or `$` would split a total.
fn is_currency(code: &str) -> bool {
    code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_uppercase())
}

#[derive(Debug, Deserialize)]
struct PricedModel {
    provider: String,
    model: String,
    price: Option<Price>,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Catalogue {
    version: f64,
    models: Vec<PricedModel>,
    #[serde(skip)]
    source: Option<String>,
}

impl Catalogue {
    pub(crate) fn read(path: &Path) -> Result<Self, StoreError> {
        let catalogue: Self = read_json5(path)?;
        let invalid = |problem| Err(StoreError::Invalid { path: path.to_owned(), problem });
        if catalogue.version != 1.0 {
            return invalid("version: expected 1".to_owned());
        }
        let is_sound = |price: &Price| {
            price.rates().iter().flatten().all(|rate| (0.0..=f64::MAX).contains(rate))
        };
        if let Some(index) =
            catalogue.models.iter().position(|model| !model.price.as_ref().is_none_or(is_sound))
        {
            return invalid(format!("models[{index}].price: expected rates of 0 or more"));
        }
        let is_misnamed = |price: &Price| !is_currency(&price.currency);
        if let Some(index) =
            catalogue.models.iter().position(|model| model.price.as_ref().is_some_and(is_misnamed))
        {
            return invalid(format!(
                "models[{index}].price.currency: expected a code of three capital letters, such as USD"
            ));
        }
        Ok(Self {
            source: path.file_stem().map(|stem| stem.to_string_lossy().into_owned()),
            ..catalogue
        })
    }

    fn price(&self, spend: &Spend) -> Option<&Price> {
        let (provider, model) = (spend.provider.as_ref()?, spend.model.as_ref()?);
        self.models
            .iter()
            .find(|entry| entry.provider == provider.text && entry.model == model.text)?
            .price
            .as_ref()
    }

    /// A step that was lost may have been a turn, so with `gaps` the cost is not complete.
    pub(crate) fn cost(&self, models: &[ModelTotal], gaps: Gaps) -> build::Cost {
        let (mut lines, mut totals) = (Vec::new(), BTreeMap::new());
        let (mut unpriced, mut complete) = (0, !gaps.has_lost_steps());
        for ModelTotal { spend, unmetered_turns } in models {
            let (usage, price) = (spend.usage, self.price(spend));
            let (amount, priced_tokens) = price.and_then(|price| price.of(usage)).unzip();
            if let Some((price, amount)) = price.zip(amount) {
                *totals.entry(&*price.currency).or_insert(0.0) += amount;
            }
            unpriced += u64::from(price.is_none());
            complete &=
                *unmetered_turns == 0 && priced_tokens.unwrap_or(0) == usage.total.unwrap_or(0);
            let line = build::CostLine::default()
                .provider(spend.provider.clone())
                .model(spend.model.clone())
                .input(usage.input.unwrap_or(0))
                .output(usage.output.unwrap_or(0))
                .cache_read(IfSome(usage.cache_read))
                .cache_write(IfSome(usage.cache_write))
                .total(IfSome(usage.total))
                .unmetered_turns(IfSome::any(*unmetered_turns));
            lines.push(line.price(price.map(Price::written)).amount(amount));
        }
        let cost = build::Cost::default().lines(lines).totals(totals).unpriced(unpriced);
        cost.complete(complete).source(self.source.as_deref().map(Label::own))
    }
}

impl Price {
    /// In the order of [`Usage::counts`].
    fn rates(&self) -> [Option<f64>; 4] {
        [Some(self.input), Some(self.output), self.cache_read, self.cache_write]
    }

    /// The cost of the tokens that have a rate, and their number, if any count has one.
    fn of(&self, usage: Usage) -> Option<(f64, u64)> {
        let priced =
            usage.counts().zip(self.rates()).filter_map(|((_, tokens), rate)| tokens.zip(rate));
        let costs = priced.map(|(tokens, rate)| (tokens as f64 * rate, tokens));
        let (cost, tokens) = costs.reduce(|a, b| (a.0 + b.0, a.1.saturating_add(b.1)))?;
        Some((cost / TOKENS_PER_PRICE, tokens))
    }

    fn written(&self) -> build::Price {
        build::Price::default()
            .input(self.input)
            .output(self.output)
            .cache_read(IfSome(self.cache_read))
            .cache_write(IfSome(self.cache_write))
            .currency(Label::own(&self.currency))
            .as_of(self.as_of.as_deref().map(Label::own))
    }
}
