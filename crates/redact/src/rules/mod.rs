//! The built-in rules, in three layers:
//!
//! 1. [`tokens`]: values that their provider marks with a prefix.
//! 2. Syntax that holds a secret: [`urls`], [`commands`], key [`blocks`] and other [`phrases`].
//! 3. [`pairs`] of a telling [`names`] and a plausible [`values`], in any config format.
//!
//! One pass over the text looks for [`triggers`], and a rule runs only where one of its own is.

mod bare;
mod blocks;
pub(crate) mod commands;
mod joints;
pub(crate) mod names;
pub(crate) mod nested;
mod pairs;
mod phrases;
mod quotes;
mod tokens;
mod triggers;
mod urls;
pub(crate) mod values;

use std::ops::Range;

use crate::mask::Secret;
use crate::view::View;
use names::Hint;
use triggers::Rule;

/// One search of one text.
struct Scan<'a> {
    view: &'a View<'a>,
    text: &'a [u8],
    found: Vec<Secret>,
}

impl Scan<'_> {
    fn mask(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.found.push(Secret::guessable(range));
        }
    }

    /// Masks what is secret in a literal value whose name gave `hint`.
    fn mask_value(&mut self, value: Range<usize>, hint: Hint) {
        values::secrets_in(&self.text[value.clone()], hint, |secret| {
            self.mask(value.start + secret.start..value.start + secret.end);
        });
    }
}

/// Every secret that the built-in rules find, in no order and perhaps overlapping.
pub(crate) fn find(view: &View<'_>) -> Vec<Secret> {
    let mut scan = Scan { view, text: view.text(), found: Vec::new() };
    // Each rule says how far it has read and is not run again before there, so time is linear.
    let mut read = Vec::new();
    triggers::each(view.text(), |rule, trigger| {
        let slot = rule.slot();
        read.resize(Rule::SLOTS, 0);

        if trigger.start >= read[slot] {
            read[slot] = match rule {
                Rule::Token(index) => tokens::read(&mut scan, index, trigger),
                Rule::Phrase(index) => phrases::read(&mut scan, index, trigger.start, read[slot]),
                Rule::Url => urls::read(&mut scan, trigger),
                Rule::Command => commands::read(&mut scan, trigger),
                Rule::Block => blocks::read(&mut scan, trigger, read[slot]),
                Rule::Manifest => nested::read_manifest(&mut scan, trigger, read[slot]),
                Rule::Name => pairs::read_name(&mut scan, trigger),
                Rule::ForeignName => pairs::read(&mut scan, trigger),
            };
        }
    });
    scan.found
}
