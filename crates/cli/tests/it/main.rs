//! The `kurahi` binary, run as an operator runs it.
#![cfg(test)]

mod sandbox;
mod usage;
