//! The recorder on a real folder, with the real verifier as its judge.
#![cfg(test)]

mod crashes;
mod events;
mod gaps;
mod home;
mod memory;
mod privacy;
mod retention;
mod schema;
mod scripts;
mod settings;
