//! Made-up traces, recorded into a real store and read back through the verifier.
#![cfg(test)]

mod arrival;
mod dialects;
mod rig;
