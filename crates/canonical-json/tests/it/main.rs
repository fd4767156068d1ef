//! The canonicaliser against worked examples and a slow, literal reading of the rule.

mod examples;
mod reference;
