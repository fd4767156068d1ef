use std::ffi::OsString;
use std::io::{stdin, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use evidence_mcp_proxy::{Connection, Options, Problem, proxy};

use super::program;
use crate::context::{Context, Outcome};
use crate::output;

/// Run a stdio MCP server, and record the calls that pass through to it
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence mcp -- npx -y @modelcontextprotocol/server-filesystem /srv/project
  kurahi evidence mcp --home /var/lib/evidence --agent atlas --strict -- ./server

The exit code is the server's.")]
pub(crate) struct Args {
    /// The job's agent [default: the client's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The job's session key [default: agent:AGENT:main]
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// The folder in which relative paths start. Without it, files with such paths get no snapshot
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Refuse a call that cannot be recorded
    #[arg(long)]
    strict: bool,
    /// The size of the longest message that can be recorded
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().max_line_bytes)]
    max_line_bytes: usize,
    /// How long to wait for each reply that is still due once standard input has closed
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().reply_wait.as_secs())]
    reply_wait: u64,
    /// The server and its arguments
    #[arg(value_name = "COMMAND", last = true, required = true)]
    server: Vec<OsString>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { agent, session, workspace, strict, max_line_bytes, reply_wait, server } = self;
        let mut server = program::command(&server)?;
        let workspace = workspace.map(std::path::absolute).transpose()?;
        if let Some(folder) = workspace.as_ref().filter(|folder| !folder.is_dir()) {
            output::warn(format!("the workspace {} is not a folder", folder.display()));
        }

        let so = if strict { "every call is refused" } else { "nothing is recorded" };
        let recorder =
            context.recorder().inspect_err(|error| output::warn(format!("{so}: {error:#}")));
        if recorder.as_ref().is_ok_and(|recorder| !recorder.settings().enabled) {
            output::warn(format!("{so}: the setting `evidence.enabled` is false"));
        }
        let reply_wait = Duration::from_secs(reply_wait);
        let options = Options { agent, session, workspace, strict, max_line_bytes, reply_wait };
        let connection = Connection::new(recorder.ok(), options, warn);

        // An error is printed here, since `--json` would put it on the protocol's standard output.
        Ok(match proxy(connection, &mut server, stdin(), stdout()) {
            Ok(code) => Outcome::Exit(code),
            Err(error) => {
                output::error(format!("cannot run `{}`: {error}", server.get_program().display()));
                Outcome::Failure
            }
        })
    }
}

fn warn(problem: &Problem) {
    match problem {
        Problem::NotRecording => {}
        Problem::LineTooLong(_) => {
            output::warn(format!("recording failed: {problem}; raise --max-line-bytes"));
        }
        _ => output::warn(format!("recording failed: {problem}")),
    }
}
