//! A [`Connection`](evidence_mcp_proxy::Connection), shown the lines of both sides.
#![cfg(test)]

mod failures;
mod protocol;
mod results;
mod rig;
mod rollover;
mod snapshots;
