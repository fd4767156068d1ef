//! What a job's tokens cost, at the prices known when it ends.

use std::collections::BTreeMap;
use std::path::Path;

use evidence_store::{StoreError, read_json5};
use serde::{Deserialize, Serialize};

const TOKENS_PER_PRICE: f64 = 1e6;

/// Tokens spent on one model. The names have been redacted.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Spend {
    pub(crate) provider: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) input: u64,
    pub(crate) output: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Price {
    input: f64,
    output: f64,
    currency: String,
    as_of: Option<String>,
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

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    spend: &'a Spend,
    price: Option<&'a Price>,
    amount: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Cost<'a> {
    lines: Vec<Line<'a>>,
    totals: BTreeMap<&'a str, f64>,
    unpriced: usize,
    source: Option<&'a str>,
}

impl Catalogue {
    pub(crate) fn read(path: &Path) -> Result<Self, StoreError> {
        let catalogue: Self = read_json5(path)?;
        let invalid = |problem| Err(StoreError::Invalid { path: path.to_owned(), problem });
        if catalogue.version != 1.0 {
            return invalid("version: expected 1".to_owned());
        }
        let is_sound = |price: &Price| {
            [price.input, price.output].iter().all(|rate| (0.0..=f64::MAX).contains(rate))
        };
        if let Some(index) =
            catalogue.models.iter().position(|model| !model.price.as_ref().is_none_or(is_sound))
        {
            return invalid(format!("models[{index}].price: expected rates of 0 or more"));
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
            .find(|entry| entry.provider == *provider && entry.model == *model)?
            .price
            .as_ref()
    }

    pub(crate) fn cost<'a>(&'a self, spends: &'a [Spend]) -> Cost<'a> {
        let mut cost = Cost {
            lines: Vec::new(),
            totals: BTreeMap::new(),
            unpriced: 0,
            source: self.source.as_deref(),
        };
        for spend in spends {
            let price = self.price(spend);
            let amount = price.map(|price| {
                let amount = (spend.input as f64 * price.input
                    + spend.output as f64 * price.output)
                    / TOKENS_PER_PRICE;
                *cost.totals.entry(&price.currency).or_default() += amount;
                amount
            });
            cost.unpriced += usize::from(price.is_none());
            cost.lines.push(Line { spend, price, amount });
        }
        cost
    }
}
