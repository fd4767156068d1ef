//! The verifier, used as a program that links it would use it.
#![cfg(test)]

mod alone;
mod anchors;
mod bare_log;
mod conformance;
mod limits;
mod packs;
mod suite;
mod tampering;
mod trust;
mod verdicts;
