//! The `kurahi` binary, run as an operator runs it.
#![cfg(test)]

mod auditing;
mod confirm;
mod inspect;
mod killing;
mod operating;
mod recording;
mod sandbox;
mod serving;
mod timestamping;
mod usage;
mod verify;
