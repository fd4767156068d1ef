use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::value_parser;
use evidence_http::{Api, Limits, Receiver, Tokens};
use serde_json::json;
use tokio::net::TcpListener;

use super::record;
use super::verifier_options::VerifierOptions;
use crate::context::{self, Context, Outcome};
use crate::output;

/// Run a server that records over HTTP and shows jobs in a browser
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence serve
  kurahi evidence serve --listen 127.0.0.1:0 --json

The first line of output is the server's URL. Every request needs a token from `token create`.
Stop the server with Ctrl-C or SIGTERM.")]
pub(crate) struct Args {
    /// Where to listen: HOST:PORT, or only a port for loopback. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8790", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    options: VerifierOptions,
    #[command(flatten)]
    limits: RecordingLimits,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Limits on recording")]
struct RecordingLimits {
    /// Close a job or a trace as interrupted after this long without a step
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().idle.as_secs(), value_parser = value_parser!(u64).range(1..))]
    idle_timeout: u64,
    /// The largest size of a request's body as it is sent
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().body_bytes)]
    max_body_bytes: usize,
    /// The largest size of a request's body once it is decompressed
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().inflated_bytes)]
    max_inflated_bytes: usize,
    /// How many jobs may be open at once, and how many traces
    #[arg(long, value_name = "N", default_value_t = Limits::default().open_jobs)]
    max_open_jobs: usize,
    /// How many requests one token may make in a second
    #[arg(long, value_name = "N", default_value_t = Limits::default().requests_a_second, value_parser = value_parser!(u32).range(1..))]
    max_rate: u32,
}

impl From<RecordingLimits> for Limits {
    fn from(limits: RecordingLimits) -> Self {
        Self {
            body_bytes: limits.max_body_bytes,
            inflated_bytes: limits.max_inflated_bytes,
            open_jobs: limits.max_open_jobs,
            requests_a_second: limits.max_rate,
            idle: Duration::from_secs(limits.idle_timeout),
        }
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // IPv4 sorts first, so it is chosen where a name has both kinds of address.
    let least = text.to_socket_addrs().ok().and_then(Iterator::min);
    least.context("expected an address such as 127.0.0.1:8790")
}

fn is_exposed(address: SocketAddr) -> bool {
    !address.ip().to_canonical().is_loopback()
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let (store, listen) = (context.store()?, self.listen);
        let (verifier, recorded) = (self.options.verifier()?, store.clone());
        record::allow_many_jobs();
        let receiver = Receiver::lazy(&store, self.limits.into(), move || {
            context::recorder_of(recorded.clone())
        });
        let site = Api::new(store.clone()).verifier(verifier).recording(receiver).standalone();
        evidence_http::block_on(async {
            // Before the URL is printed, so that whoever has read it can stop the server cleanly.
            let stop = evidence_http::stop_signal()?;
            let listener = TcpListener::bind(listen)
                .await
                .with_context(|| format!("cannot listen on {listen}; try another --listen"))?;
            let url = format!("http://{}", listener.local_addr()?);
            context.print(&json!({ "url": url }), || url.clone())?;
            if is_exposed(listen) {
                output::warn(
                    "other machines can reach this address, and tokens and evidence travel \
                     unencrypted; put a TLS proxy in front of it",
                );
            }
            if Tokens::of(store).list().is_ok_and(|tokens| tokens.is_empty()) {
                output::warn(
                    "there is no token yet: run `kurahi evidence token create --scope attach`",
                );
            }
            evidence_http::serve(listener, site, stop).await;
            Ok(Outcome::Success)
        })?
    }
}

#[cfg(test)]
mod tests {
    use super::{address, is_exposed};

    #[test]
    fn only_loopback_goes_without_a_warning() {
        let warns = |text| is_exposed(address(text).unwrap());
        assert!(["0.0.0.0:80", "[::]:80", "192.0.2.1:80"].into_iter().all(warns));
        assert!(
            !["80", "127.0.0.2:80", "[::1]:80", "[::ffff:127.0.0.1]:80"].into_iter().any(warns)
        );
    }
}
