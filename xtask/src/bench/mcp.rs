//! The round trip from the official MCP client to the official filesystem server, with and without
//! the proxy. It needs Node and npm.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::cmd;

use super::harness::{Bench, Samples, compare, figure};
use crate::workspace;

pub(crate) fn round_trips(bench: &Bench) -> Result<()> {
    let shell = workspace::shell()?;
    shell.change_dir("crates/mcp-proxy/e2e");
    cmd!(shell, "npm ci --silent --no-audit --no-fund").quiet().run()?;
    let (kurahi, scratch) = (&bench.binary, bench.folder()?);
    for line in cmd!(shell, "node round-trip.js {kurahi} {scratch}").read()?.lines() {
        let row: Value = serde_json::from_str(line)?;
        let what = row["what"].as_str().context("a row has no name")?;
        let proxied = median(&row["proxied"]).context("a row has no times")?;
        match median(&row["direct"]) {
            Some(direct) => compare(what, proxied, "without the proxy", direct),
            None => figure(what, format!("{proxied:.1?}")),
        }
    }
    Ok(())
}

fn median(seconds: &Value) -> Option<Duration> {
    let times = seconds.as_array()?.iter().filter_map(Value::as_f64).map(Duration::from_secs_f64);
    Some(Samples::of(times.collect()).percentile(50))
}
