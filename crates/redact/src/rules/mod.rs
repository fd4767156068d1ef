//! The built-in rules, in four layers:
//!
//! 1. [`tokens`]: values that their provider marks with a prefix.
//! 2. Syntax that holds a secret: [`urls`], [`commands`], key [`blocks`] and other [`phrases`].
//! 3. [`pairs`] of names that suggest a secret and plausible values, in any config format,
//!    and [`tables`] with such a name over a column.
//! 4. Long [`random`] words with an unknown prefix, or with a keyword before them.
//!
//! One pass over the text looks for [`triggers`], and a rule runs only where one of its own is.

mod bare;
mod blocks;
pub(crate) mod commands;
mod joints;
mod literal;
pub(crate) mod nested;
mod other_names;
mod pairs;
mod patches;
mod phrases;
mod placed;
mod random;
mod scan;
mod statement;
mod tables;
mod tokens;
mod triggers;
mod urls;
mod vendors;

use crate::lines::in_word;
use crate::secret::Secret;
use crate::view::View;
use scan::Scan;
use triggers::Rule;

/// No provider's token is shorter.
const MIN_TOKEN_BYTES: usize = 16;

/// Which rules to use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    All,
    /// All but the last layer, which would take ids for secrets.
    Id,
    /// Only those that leave no doubt: providers' tokens and private keys.
    Sure,
}

/// Whether a text is one word that no rule could match, as most keys and names are.
pub(crate) fn is_too_short(text: &[u8]) -> bool {
    text.len() < MIN_TOKEN_BYTES && text.iter().all(in_word)
}

/// Every secret that the built-in rules find, in no order and perhaps overlapping.
pub(crate) fn find(view: &View<'_>, scope: Scope) -> Vec<Secret> {
    let mut scan = Scan { view, text: view.text(), found: Vec::new(), tables_read: 0 };
    // Each rule says how far it has read and is not run again before there, so time is linear.
    let mut progress: Vec<(Rule, usize)> = Vec::new();
    triggers::each(view.text(), |rule, trigger| {
        if scope == Scope::Sure && !matches!(rule, Rule::Token(_) | Rule::Block) {
            return;
        }
        let slot = progress.iter().position(|(seen, _)| *seen == rule).unwrap_or_else(|| {
            progress.push((rule, 0));
            progress.len() - 1
        });
        let read = &mut progress[slot].1;
        if trigger.start >= *read {
            *read = match rule {
                Rule::Token(row) => tokens::read(&mut scan, row, trigger),
                Rule::Phrase(row) => phrases::read(&mut scan, row, trigger.start, *read),
                Rule::Url => urls::read(&mut scan, trigger),
                Rule::Command => commands::read(&mut scan, trigger),
                Rule::Block => blocks::read(&mut scan, trigger, *read),
                Rule::Manifest => nested::read_manifest(&mut scan, trigger, *read),
                Rule::Patch => patches::read(&mut scan, trigger.start),
                Rule::Name => pairs::read(&mut scan, trigger),
            };
        }
    });
    if scope == Scope::All {
        random::find(&mut scan);
    }
    scan.found
}

#[cfg(test)]
mod tests {
    use super::tokens::Body::{self, Dotted, Hex, Upper};
    use super::{Scope, View, find, tokens::TOKENS};
    use crate::judge::names;

    fn made_up(body: Body, length: usize) -> String {
        let (part, dots) = match body {
            Hex | Upper => ("1A2B3C", 0),
            Dotted(dots) => ("a1B2c3", dots),
            _ => ("a1B2c3", 0),
        };
        vec![part.chars().cycle().take(length).collect::<String>(); dots + 1].join(".")
    }

    #[test]
    fn every_name_has_a_trigger() {
        for word in names::all() {
            for name in [format!("app_{word}"), format!("APP_{word}").to_uppercase()] {
                let text = format!("{name}={}", "a1B2z3".repeat(4));
                assert!(!find(&View::unescaped(text.as_bytes()), Scope::All).is_empty(), "{name}");
            }
        }
    }

    #[test]
    fn every_mark_is_found_and_masked_whole() {
        let set = regex::Regex::new(r"\[(.).*?\]").unwrap();
        for token in TOKENS {
            for mark in token.marks.split('|').map(|mark| set.replace_all(mark, "$1")) {
                let before = token.before.map(|(body, length)| made_up(body, length));
                let after = made_up(token.body, token.after);
                let text = format!("see {}{mark}{after} now", before.unwrap_or_default());
                assert!(text.len() - 8 >= super::MIN_TOKEN_BYTES, "{mark}");
                let found = &find(&View::unescaped(text.as_bytes()), Scope::All)[0];
                assert_eq!((&found.range, found.kind), (&(4..text.len() - 4), Some(token.kind)));
            }
        }
    }
}
