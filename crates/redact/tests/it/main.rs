//! Tests of the redactor through its public interface.
#![cfg(test)]

mod cases;
mod code;
mod job;
mod json;
mod rules;
mod text;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
