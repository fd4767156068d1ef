//! Checks, generators and benchmarks for this repository: `cargo xtask --help`.

mod bench;
mod conformance;
mod dist;
mod interop;
mod redaction;
mod soak;
mod verifier_deps;
mod web_verifier;
mod workspace;

use anyhow::Result;
use clap::Parser;

/// Checks, generators and benchmarks for this repository
#[derive(Debug, Parser)]
enum Task {
    Bench(bench::Args),
    Dist(dist::Args),
    Interop(interop::Args),
    Conformance(conformance::Args),
    Redaction(redaction::Args),
    Soak(soak::Args),
    VerifierDeps(verifier_deps::Args),
    WebVerifier(web_verifier::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(task) => task.run(),
        Task::Dist(task) => task.run(),
        Task::Interop(task) => task.run(),
        Task::Conformance(task) => task.run(),
        Task::Redaction(task) => task.run(),
        Task::Soak(task) => task.run(),
        Task::VerifierDeps(task) => task.run(),
        Task::WebVerifier(task) => task.run(),
    }
}
