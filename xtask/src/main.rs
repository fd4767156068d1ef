//! Checks, generators and benchmarks for this repository: `cargo xtask --help`.

mod bench;
mod workspace;

use anyhow::Result;
use clap::Parser;

/// Checks, generators and benchmarks for this repository
#[derive(Debug, Parser)]
enum Task {
    Bench(bench::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(task) => task.run(),
    }
}
