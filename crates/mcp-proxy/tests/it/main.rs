//! A [`Connection`](evidence_mcp_proxy::Connection), shown the lines of both sides.
#![cfg(test)]

mod answers;
mod caps;
mod failures;
mod protocol;
mod results;
mod rig;

mod snapshots;
mod tasks;
