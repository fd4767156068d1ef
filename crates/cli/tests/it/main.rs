//! The `kurahi` binary, run as an operator runs it.
#![cfg(test)]

mod confirm;
mod inspect;
mod killing;
mod operating;
mod recording;
mod sandbox;
mod serving;
mod usage;
mod verify;
