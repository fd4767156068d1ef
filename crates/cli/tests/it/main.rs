//! The `kurahi` binary, run as an operator runs it.
#![cfg(test)]

#[cfg(feature = "archive")]
mod archive;
#[cfg(feature = "archive")]
mod archive_s3;
mod auditing;
#[cfg(feature = "archive")]
mod catalogue;
mod confirm;
mod erasing;
#[cfg(unix)]
mod hooks;
mod inspect;
mod killing;
mod large;
mod linked;
mod mcp;
mod operating;
mod recording;
mod released;
mod reporting;
#[cfg(unix)]
mod running;
mod sandbox;
#[cfg(feature = "archive")]
mod seaweed;
mod sending;
#[cfg(unix)]
mod service;
mod serving;
mod store;
#[cfg(unix)]
mod threadless;
mod timestamping;
mod usage;
mod verify;
