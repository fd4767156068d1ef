//! The ledger over real stores, with a clock that the tests move.
#![cfg(test)]

mod checkpoints;
mod home;
mod jobs;
mod restoring;
mod tampering;
