//! What a job's tokens cost, at the prices known when it ends.

use std::collections::BTreeMap;
use std::path::Path;

use evidence_bundle_format::Usage;
use evidence_bundle_format::schema::build;
use evidence_store::{StoreError, read_json5};
use serde::Deserialize;

use crate::redacted::Label;

const TOKENS_PER_PRICE: f64 = 1e6;

/// Tokens spent on one model.
#[derive(Debug, Clone)]
pub(crate) struct Spend {
    pub(crate) provider: Option<Label>,
    pub(crate) model: Option<Label>,
    pub(crate) usage: Usage,
}

#[derive(Debug, Deserialize)]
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
            .find(|entry| entry.provider == provider.text && entry.model == model.text)?
            .price
            .as_ref()
    }

    pub(crate) fn cost(&self, spends: &[Spend]) -> build::Cost {
        let (mut lines, mut totals, mut unpriced) = (Vec::new(), BTreeMap::new(), 0);
        for spend in spends {
            let [input, output] =
                [spend.usage.input, spend.usage.output].map(Option::unwrap_or_default);
            let price = self.price(spend);
            let amount = price.map(|price| {
                let amount =
                    (input as f64 * price.input + output as f64 * price.output) / TOKENS_PER_PRICE;
                *totals.entry(&*price.currency).or_insert(0.0) += amount;
                amount
            });
            unpriced += u64::from(price.is_none());
            let line = build::CostLine::default()
                .provider(spend.provider.clone())
                .model(spend.model.clone());
            lines.push(
                line.input(input).output(output).price(price.map(Price::written)).amount(amount),
            );
        }
        let source = self.source.as_deref().map(Label::own);
        build::Cost::default().lines(lines).totals(totals).unpriced(unpriced).source(source)
    }
}

impl Price {
    fn written(&self) -> build::Price {
        let rates = build::Price::default().input(self.input).output(self.output);
        rates.currency(Label::own(&self.currency)).as_of(self.as_of.as_deref().map(Label::own))
    }
}
