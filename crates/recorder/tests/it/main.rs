//! The recorder on a real folder, with the real verifier as its judge.
#![cfg(test)]

mod crashes;
mod events;
mod files;
mod gaps;
mod home;
mod intake;
mod leftovers;
mod linked;
mod memory;
mod outcomes;
mod privacy;
mod resuming;
mod retention;
mod schema;
mod scripts;
mod settings;
