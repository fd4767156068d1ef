//! A server on loopback, which is killed when it is dropped.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result};

use super::harness::Bench;

/// How many threads can [`ask`](Server::ask) at once and keep their connections.
pub(crate) const CLIENTS: usize = 8;

pub(crate) struct Server {
    process: Child,
    url: String,
    authorization: String,
    client: ureq::Agent,
}

impl Server {
    /// `kurahi evidence serve`, with a token of this scope.
    pub(crate) fn start(bench: &Bench, home: &Path, scope: &str) -> Result<Self> {
        let token =
            bench.kurahi(home, &["evidence", "token", "create", "--scope", scope]).output()?;
        let mut serve = bench.kurahi(home, &["evidence", "serve", "--listen", "0"]);
        let mut server = Self::of(serve.stdout(Stdio::piped()).spawn()?, String::new());
        let output = BufReader::new(server.process.stdout.take().context("no output")?);
        server.url = output.lines().next().context("the server printed no URL")??;
        server.authorization = format!("Bearer {}", String::from_utf8(token.stdout)?.trim());
        Ok(server)
    }

    pub(crate) fn of(process: Child, url: String) -> Self {
        Self { process, url, authorization: String::new(), client: Self::client() }
    }

    pub(crate) fn client() -> ureq::Agent {
        let config = ureq::Agent::config_builder().proxy(None);
        config.max_idle_connections_per_host(CLIENTS).build().new_agent()
    }

    /// Reads the whole answer, and fails unless it is a success.
    pub(crate) fn ask(&self, path: &str) -> Result<u64> {
        let (url, authorization) = (format!("{}{path}", self.url), &self.authorization);
        let answer = if path.ends_with("/export") {
            self.client.post(url).header("authorization", authorization).send_empty()?
        } else {
            self.client.get(url).header("authorization", authorization).call()?
        };
        Ok(io::copy(&mut answer.into_body().into_reader(), &mut io::sink())?)
    }

    /// Gives the answer, and fails unless it is a success.
    pub(crate) fn post(
        &self,
        client: &ureq::Agent,
        path: &str,
        kind: &str,
        body: &[u8],
    ) -> Result<Vec<u8>> {
        let request = client.post(format!("{}{path}", self.url)).content_type(kind);
        let request = request.header("authorization", &self.authorization);
        Ok(request.send(body)?.into_body().read_to_vec()?)
    }

    pub(crate) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.process.try_wait()?.is_some())
    }

    /// The most memory that it has held so far, as Linux reports it.
    pub(crate) fn peak_mebibytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        Ok(kibibytes.context("no peak is reported")?.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
